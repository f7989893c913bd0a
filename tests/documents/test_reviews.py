import threading
from datetime import UTC, date, datetime, timedelta

import pytest
from django.db import connection

from attest.core.clock import clock
from attest.core.errors import Conflict, Forbidden, Refused
from attest.documents import policies
from attest.documents.actions import handovers
from attest.documents.actions.policy import apply_policy
from attest.documents.actions.reviews import review
from attest.documents.actions.withdrawals import withdraw
from attest.documents.models import Document
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.history.models import LogEntry
from tests import make


@pytest.fixture
def ada(db):
    return make.person(name="Ada").acting()


def status(key="handbook"):
    return policies.current().status(make.stored(key), clock())


def logged(kind="review"):
    return LogEntry.objects.filter(kind=kind).order_by("position").events()


@pytest.mark.parametrize(
    ("state", "outcome", "expected"),
    [
        ("approved", "still_current", "current"),
        (None, "still_current", "current"),
        ("approved", "needs_changes", "needs_changes"),
        ("draft", "approve", "current"),
        ("retired", "approve", "current"),
        ("approved", "retire", "retired"),
        ("approved", "return_to_draft", "draft"),
    ],
)
def test_an_outcome_gives_its_status(ada, state, outcome, expected):
    make.lapsed(approval_state=state)
    receipt = review("handbook", outcome, actor=ada)
    assert status() == expected
    assert Document.objects.with_status(expected, clock().today).count() == 1
    assert receipt.revision == head().revision


@pytest.mark.parametrize("state", ["draft", "retired"])
def test_a_draft_or_retired_document_cannot_be_still_current(ada, state):
    make.lapsed(approval_state=state)
    with pytest.raises(Refused, match=state):
        review("handbook", "still_current", actor=ada)
    assert not logged()


def test_needs_changes_keeps_the_review_date_and_lasts_until_a_confirmation(ada):
    before = make.lapsed()
    assert review("handbook", "needs_changes", actor=ada).document.reviewed_at == before.reviewed_at
    assert not review("handbook", "still_current", actor=ada).document.needs_changes


def test_a_review_that_changes_nothing_is_an_event_that_stands_alone(ada):
    before = make.lapsed(title="Handbook", version="7")
    after = review("handbook", "still_current", actor=ada, comment="Read it all.").document
    (event,) = logged()
    assert (event.actor, event.actor_name, event.via) == ("ada@example.org", "Ada", "web")
    assert (event.title, event.version, event.comment) == ("Handbook", "7", "Read it all.")
    assert event.at == event.reviewed_at == after.reviewed_at
    assert datetime.fromisoformat(event.before["reviewed_at"]) == before.reviewed_at
    assert event.due_on < event.at.date()


def test_six_months_from_the_end_of_august_is_the_end_of_february(db):
    make.lapsed(reviewed_at=datetime(2025, 8, 31, tzinfo=UTC), review_interval="6 months")
    assert Document.objects.get().due_on == date(2026, 2, 28)


@pytest.mark.parametrize(("days", "expected"), [(85, "current"), (86, "due_soon"), (100, "due_soon"), (101, "lapsed")])
def test_the_database_and_the_scoring_code_agree_on_each_boundary(db, days, expected):
    make.lapsed(reviewed_at=make.ago(days), review_interval="100 days")
    dated = ("current", "due_soon", "lapsed")
    assert (
        [one for one in dated if Document.objects.with_status(one, clock().today).exists()] == [status()] == [expected]
    )


def test_a_document_without_a_schedule_is_never_due(db):
    make.lapsed(reviewed_at=make.ago(5000), review_interval="never")
    assert (status(), Document.objects.get().due_on) == ("current", None)


def test_a_double_click_is_one_event(ada):
    make.lapsed()
    assert review("handbook", "still_current", actor=ada) == review("handbook", "still_current", actor=ada)
    assert len(logged()) == 1


def test_the_same_review_a_day_later_is_a_new_one(ada, time_machine):
    make.lapsed()
    review("handbook", "still_current", actor=ada)
    time_machine.move_to(make.ago(-1))
    review("handbook", "still_current", actor=ada)
    assert len(logged()) == 2


def test_of_approve_and_retire_at_once_one_wins_and_the_other_is_told(transactional_db):
    seen, start, told = str(make.lapsed(approval_state="draft").last_review), threading.Barrier(2), []

    def press(actor, outcome):
        start.wait()
        try:
            review("handbook", outcome, actor=actor, seen=seen)
        except Conflict as conflict:
            told.append(str(conflict))
        connection.close()

    presses = [(make.person().acting(), "approve"), (make.admin().acting(), "retire")]
    threads = [threading.Thread(target=press, args=arguments) for arguments in presses]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    (winner,), (message,) = logged(), told
    assert f"{winner.actor} chose “{winner.outcome}”" in message


def test_a_review_of_an_outdated_version_is_refused(ada):
    make.lapsed(version="8")
    with pytest.raises(Conflict, match="has changed since you opened it"):
        review("handbook", "still_current", actor=ada, version="7")


def test_a_new_version_marks_the_document_as_changed_until_the_next_review(ada):
    make.lapsed(version="8", reviewed_version="7")
    assert make.stored("handbook").changed_since_review
    assert not review("handbook", "still_current", actor=ada).document.changed_since_review


def test_only_those_who_answer_for_a_document_may_review_it(ada):
    bo, cy, di = (make.person(f"{name}@example.org") for name in ("bo", "cy", "di"))
    make.team("#ops", cy)
    bo.delegates.add(di)
    make.lapsed("own", bo.email)
    make.lapsed("team", "#ops", delegates=(bo.email,))
    for key in ("own", "team"):
        with pytest.raises(Forbidden):
            review(key, "still_current", actor=ada)
    for key, person in [("own", bo), ("own", di), ("own", make.admin()), ("team", cy), ("team", bo)]:
        review(key, "still_current", actor=person.acting())
    assert [event.on_behalf_of for event in logged()] == [None, bo.email, bo.email, None, "#ops"]


def test_successors_are_found_by_any_key_and_cycles_are_refused(ada):
    for key in "abc":
        make.lapsed(key, url=f"https://wiki.example.org/{key}")
    assert review("a", "retire", actor=ada, superseded_by=["http://wiki.example.org/b/"]).document.superseded_by == (
        "b",
    )
    review("b", "retire", actor=ada, superseded_by=["c"])
    for successor, message in [("a", "its own successor"), ("c", "its own successor"), ("z", "no document 'z'")]:
        with pytest.raises(Refused, match=message):
            review("c", "retire", actor=ada, superseded_by=[successor])
    assert review("a", "approve", actor=ada).document.superseded_by == ()


@pytest.mark.parametrize("outcome", ["still_current", "needs_changes", "approve", "retire", "return_to_draft"])
def test_a_withdrawal_is_a_new_event_that_puts_the_earlier_facts_back(ada, outcome, time_machine):
    before = make.lapsed(version="8", reviewed_version="7", flagged=True, snoozed_until=clock().today + timedelta(9))
    receipt = review("handbook", outcome, actor=ada)
    assert withdraw("handbook", receipt.event, actor=ada).document == before == make.stored("handbook")
    assert [event.subject for event in logged("withdrawal")] == [str(logged()[0].position)]
    time_machine.move_to(make.ago(-1))
    with pytest.raises(Conflict):
        withdraw("handbook", receipt.event, actor=ada)


def test_someone_who_no_longer_answers_for_a_document_cannot_withdraw_their_review(ada):
    make.lapsed()
    receipt = review("handbook", "retire", actor=ada)
    handovers.hand_over(ada.email, "bo@example.org", actor=OPERATOR)
    with pytest.raises(Forbidden):
        withdraw("handbook", receipt.event, actor=ada)


def test_reviews_are_withdrawn_latest_first_and_not_by_strangers(ada):
    before = make.lapsed()
    first, second = (review("handbook", outcome, actor=ada).event for outcome in ("still_current", "retire"))
    with pytest.raises(Conflict):
        withdraw("handbook", first, actor=ada)
    with pytest.raises(Forbidden):
        withdraw("handbook", second, actor=make.person("eve@example.org").acting())
    withdraw("handbook", second, actor=ada)
    assert withdraw("handbook", first, actor=ada).document == before


def test_four_eyes_keep_the_submitter_from_approving(ada):
    apply_policy('review.four_eyes = ["policy"]', actor=OPERATOR)
    make.lapsed(given_class="policy")
    review("handbook", "return_to_draft", actor=ada)
    review("handbook", "return_to_draft", actor=make.admin("other@example.org").acting())
    with pytest.raises(Forbidden, match="someone other than you"):
        review("handbook", "approve", actor=ada)
    review("handbook", "retire", actor=ada)
    with pytest.raises(Forbidden, match="someone other than you"):
        review("handbook", "approve", actor=ada)
    review("handbook", "approve", actor=make.admin().acting())
    assert status() == "current"
