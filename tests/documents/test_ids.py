"""A document's past follows it through a change of id, and never passes to the one that takes its old id."""

import random
import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

import pytest
from django.core.signing import Signer

from attest.core.clock import clock
from attest.core.template_tags import document_path
from attest.documents import revisions, storage
from attest.documents.actions import flags, reviews, withdrawals
from attest.documents.actions.ids import change_ids
from attest.documents.models import Document, Review
from attest.documents.state import DocumentState
from attest.documents.views import timeline
from attest.documents.views.badges import badge_path
from attest.documents.views.factor_chart import recent_periods
from attest.history.events import OPERATOR, Actor
from attest.history.log import head, writing
from attest.history.models import LogEntry
from attest.imports import local_decisions
from attest.policy.engagement import load_dated_pages
from attest.retrieval import replay, stored
from attest.triage.survey import get_current_survey
from tests import make
from tests.evidence import rows
from tests.notifications import scenes

pytestmark = pytest.mark.django_db
IMPORT = Actor(via="import", name="Import")


def move(**new_ids):
    with writing(IMPORT) as write:
        change_ids(write, new_ids)


def delete(public_id):
    with writing(IMPORT) as write:
        storage.delete(write, [make.stored(public_id)])


def row(public_id):
    return Document.objects.get(public_id=public_id)


def told(public_id, reader):
    return [(entry.headline, *entry.changes) for entry in timeline.build_timeline(row(public_id), reader)]


def test_ids_can_be_swapped_and_chained():
    make.documents(*(DocumentState(id=name, title=name.upper(), aliases=("d",)) for name in "abc"))
    make.document("old", superseded_by=("a", "c"))
    make.usage({"a": 7})

    move(a="b", b="a", c="d")

    states = storage.load(["a", "b", "c", "d", "old"])
    assert {state.id: state.title for state in states.values()} == {"b": "A", "a": "B", "d": "C", "old": ""}
    assert states["old"].superseded_by == ("b", "d")
    assert states["d"].aliases == ()
    assert row("d").search_text == "d\nc"
    assert make.usage_counts() == {"b": 7}
    assert {state.id: state for state in revisions.latest_states()} == states


def test_a_replay_finds_a_document_by_the_keys_that_it_had_then():
    make.document("a", url="https://example.org/first")
    make.document("b", url="https://example.org/second")
    before = head().revision
    move(a="b", b="c")

    then = replay.load_for_keys(
        ["https://example.org/first", "https://example.org/second"], before, stored.load()
    ).index

    assert then.resolve("https://example.org/first") == "a"
    assert then.resolve("https://example.org/second") == "b"


def test_the_timeline_names_the_change_and_a_successor_by_its_present_id():
    make.lapsed("old")
    make.lapsed("vpn")
    reviews.review("old", "retire", actor=OPERATOR, superseded_by=["vpn"])
    move(vpn="archive")
    make.document("vpn")
    member = make.person("bob@example.org")

    assert told("archive", member) == [("Id changed", "Id: vpn → archive")]
    assert told("old", member) == [("Retired", "Replaced by: archive")]


def test_a_withdrawal_undoes_and_restores_a_successor_whose_id_has_changed():
    make.lapsed("vpn")
    make.lapsed("retiring")
    make.lapsed("returning", approval_state="retired", superseded_by=("vpn",))
    retirement = reviews.review("retiring", "retire", actor=OPERATOR, superseded_by=["vpn"])
    approval = reviews.review("returning", "approve", actor=OPERATOR)
    move(vpn="archive")
    make.document("vpn")

    assert not withdrawals.withdraw("retiring", retirement.event, actor=OPERATOR).document.retired
    assert withdrawals.withdraw("returning", approval.event, actor=OPERATOR).document.superseded_by == ("archive",)


def test_a_click_on_the_newcomer_is_no_repeat_of_one_on_the_moved_document(time_machine):
    time_machine.move_to(make.ago(0), tick=False)
    make.lapsed("vpn")
    flags.flag("vpn", actor=OPERATOR, comment="Stale")
    move(vpn="archive")
    make.lapsed("vpn")

    flags.flag("archive", actor=OPERATOR, comment="Stale")
    flags.flag("vpn", actor=OPERATOR, comment="Stale")

    assert [row(public_id).flags.count() for public_id in ("archive", "vpn")] == [1, 1]


def test_a_badge_goes_on_showing_its_own_document(client):
    make.lapsed("vpn")
    make.document("deleted")
    issued = badge_path(row("vpn"))
    of_deleted = badge_path(row("deleted"))
    assert issued.endswith(Signer(salt="badge", sep=".").sign_object("vpn"))
    delete("deleted")
    move(vpn="deleted")
    make.document("vpn")

    assert "Lapsed" in client.get(issued).text
    assert "Untracked" in client.get(badge_path(row("vpn"))).text
    assert client.get(of_deleted).status_code == 404


def read_form(page):
    return dict(re.findall(r'type="hidden" name="(document|pk)" value="(.*?)"', page.text))


def test_a_form_that_was_opened_before_the_change_acts_on_the_moved_document():
    make.lapsed("vpn", title="VPN")
    ada = make.signed_in(make.person())
    form = read_form(ada.get(document_path("vpn")))
    move(vpn="archive")
    make.lapsed("vpn", title="Remote access")

    ada.post("/documents/act", form | {"action": "snooze"})

    assert [bool(row(public_id).snoozed_until) for public_id in ("archive", "vpn")] == [True, False]


def test_a_link_to_a_former_id_leads_to_the_moved_document():
    make.lapsed("vpn", title="VPN")
    link = f"{document_path('vpn')}&pk={row('vpn').pk}"
    ada = make.signed_in(make.person())
    move(vpn="archive")
    assert ada.get(document_path("vpn")).url == document_path("archive")

    make.lapsed("vpn", title="Remote access")
    assert "<h1>VPN</h1>" in ada.get(link).text
    assert "<h1>Remote access</h1>" in ada.get(f"{link}x").text
    assert f'once belonged to <a href="{document_path("archive")}">VPN</a>' in ada.get(document_path("vpn")).text


def test_a_former_id_tells_a_member_nothing_of_a_hidden_document():
    make.document("plan", title="Secret")
    link = f"{document_path('plan')}&pk={row('plan').pk}"
    member = make.signed_in(make.person())
    move(plan="secret")
    assert member.get(link).status_code == 404

    make.lapsed("plan")
    assert "secret" not in member.get(link).text.lower()


def test_a_digests_link_and_its_form_follow_their_documents(client, mailbox, time_machine):
    time_machine.move_to(datetime(2026, 3, 4, 12, tzinfo=UTC))
    make.lapsed("a", title="First")
    make.lapsed("b", title="Second")
    scenes.run()
    link = scenes.link(mailbox.messages[0])
    form = read_form(client.get(f"{link}&id=a"))
    move(a="b", b="c")
    make.lapsed("a", title="Newcomer")

    assert read_form(client.get(f"{link}&id=a"))["document"] == "b"
    move(b="c", c="a", a="d")
    client.post(link, form | {"action": "still_current"})

    assert [review.document.title for review in Review.objects.all()] == ["First"]


def test_a_lapse_runs_on_through_the_change_and_each_report_uses_the_present_id(time_machine):
    time_machine.move_to(datetime(2025, 1, 10, 12, tzinfo=UTC), tick=False)
    make.document("vpn", title="VPN", source="wiki")
    reviews.review("vpn", "approve", actor=OPERATOR)
    time_machine.move_to(datetime(2026, 2, 1, 12, tzinfo=UTC), tick=False)
    move(vpn="archive")
    assert {event["title"] for event in rows("history", document="vpn")} == {"VPN"}
    make.document("vpn", title="Remote access", first_review_on=date(2026, 3, 1), source="wiki")
    time_machine.move_to(datetime(2026, 3, 1, 12, tzinfo=UTC), tick=False)
    reviews.review("archive", "still_current", actor=OPERATOR)

    (lapse,) = rows("lapses")
    assert (lapse["document"], lapse["lapsed_from"], lapse["lapsed_until"]) == ("archive", "2026-01-11", "2026-03-01")
    assert rows("lapses", document="archive") == [lapse]
    assert rows("lapses", document="vpn") == []
    for report in ("reviews", "strength"):
        assert [(row["document"], row["former_id"]) for row in rows(report)] == [("archive", "vpn"), ("archive", None)]
    past = [(row["id"], row["former_id"], row["status"]) for row in rows("register", as_of=date(2026, 1, 20))]
    assert sorted(past) == [("archive", "vpn", "lapsed"), ("vpn", None, "never_reviewed")]


def test_a_fit_counts_each_documents_own_edits():
    make.document("vpn", updated_at=make.ago(300))
    make.document("vpn", updated_at=make.ago(200))
    move(vpn="archive")
    make.document("vpn", updated_at=make.ago(1))

    pages = load_dated_pages(stored.load())

    assert {public_id: len(page.edits) for public_id, page in pages.items()} == {"archive": 2, "vpn": 1}


def test_triage_offers_a_moved_document_under_its_present_id():
    make.documents(*(DocumentState(id=f"page-{number}") for number in range(400)), DocumentState(id="a"))
    get_current_survey()
    move(a="b")

    assert "b" in get_current_survey().untracked_ids["unknown"]


@dataclass
class Modelled:
    title: str
    badge: str
    ids_by_day: dict = field(default_factory=dict)
    events: list = field(default_factory=list)
    reviews: list = field(default_factory=list)


class Model:
    """The documents by their present ids. One that is deleted comes back if its id is added before it changes hands."""

    def __init__(self):
        self.documents = {}
        self.deleted = {}
        self.ever_deleted = set()

    def take_step(self, chance):
        step = chance.choice(["add", "add", "review", "delete", "move"])
        ids = chance.sample("abcde", 5)
        first = ids[0]
        start = head().length

        if step == "add" and first not in self.documents:
            returning = self.deleted.pop(first, None)
            title = returning.title if returning else f"Document {head().revision}"
            make.document(first, title=title, source="wiki")
            self.documents[first] = returning or Modelled(title, badge_path(row(first)))
        elif step == "review" and first in self.documents:
            self.documents[first].reviews.append(
                reviews.review(first, "approve", actor=OPERATOR, comment=str(start)).event
            )
        elif step == "delete" and first in self.documents and not self.documents[first].events:
            delete(first)
            self.deleted[first] = self.documents.pop(first)
            self.ever_deleted.add(self.deleted[first].title)
        elif step == "move" and first in self.documents:
            self.move(first, ids[1], chance)

        for event in LogEntry.objects.filter(position__gte=start).order_by("pk").events():
            self.documents[event.document].events.append(event.position)

    def move(self, old_id, new_id, chance):
        new_ids = {old_id: new_id}
        if new_id in self.documents:
            new_ids[new_id] = chance.choice([old_id, *sorted(set("abcde") - self.documents.keys())])
        move(**new_ids)
        self.documents = {new_ids.get(key, key): document for key, document in self.documents.items()}
        self.deleted = {key: document for key, document in self.deleted.items() if key not in self.documents}


@pytest.mark.parametrize("seed", range(6))
def test_after_any_changes_of_id_each_document_has_its_own_past_and_no_other(seed, client, time_machine):
    chance = random.Random(seed)
    model = Model()
    follower = stored.load()
    days = [date(2026, 1, 1) + timedelta(number) for number in range(40)]
    for day in days:
        time_machine.move_to(datetime.fromisoformat(f"{day}T12:00Z"), tick=False)
        model.take_step(chance)
        for public_id, document in model.documents.items():
            document.ids_by_day[day] = public_id
        stored.catch_up(follower, head().revision)
        assert follower.index.documents.keys() == model.documents.keys()
    assert follower.index.documents == stored.load().index.documents

    admin = make.admin()
    decisions = local_decisions.load(list(model.documents))
    for public_id, document in model.documents.items():
        assert [event.position for event in decisions[public_id].events] == document.events
        entries = timeline.build_timeline(row(public_id), admin)
        assert [entry.event.position for entry in reversed(entries)] == document.events
        assert [event["position"] for event in rows("history", document=public_id)] == document.events
        assert [review["event"] for review in rows("reviews", document=public_id)] == document.reviews
        assert {period.state.title for period in recent_periods(row(public_id), clock().now)} == {document.title}
        assert badge_path(row(public_id)) == document.badge
        assert ("Reviewed" in client.get(document.badge).text) == bool(document.reviews)
        assert [entry["title"] for entry in rows("register", document=public_id)] == [document.title]

    for day in days[::5]:
        expected = [
            (key, document.title, document.ids_by_day.get(day) or document.ids_by_day[min(document.ids_by_day)])
            for key, document in model.documents.items()
            if document.title not in model.ever_deleted
        ]
        register = [entry for entry in rows("register", as_of=day) if entry["title"] not in model.ever_deleted]
        found = [(entry["id"], entry["title"], entry["former_id"] or entry["id"]) for entry in register]
        assert sorted(found) == sorted(expected)
