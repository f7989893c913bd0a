"""The clock was a year ahead, and is corrected."""

from datetime import UTC, date, datetime, timedelta

import pytest
from celery import Celery

from attest.accounts.auth import links, throttle
from attest.beat import Scheduler
from attest.celery import LONG_AGO, app
from attest.connectors.tasks import sync_due_sources
from attest.core.errors import Gone, TooManyRequests
from attest.core.template_tags import document_path
from attest.documents.actions import flags, reviews, snoozes, undo
from attest.documents.models import Document, Review
from attest.history import inspection
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.history.models import LogEntry
from attest.notifications import outbox
from attest.notifications.models import Message, ReviewRequest
from attest.reports import clock_check, tasks
from attest.retrieval import stored
from tests import make, packs
from tests.connectors import steps, tenants
from tests.notifications import scenes

pytestmark = pytest.mark.django_db

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
AHEAD = NOON + timedelta(days=365)
CORRECTED = NOON + timedelta(hours=1)


@pytest.fixture(autouse=True)
def move_to(time_machine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    time_machine.move_to(NOON)
    return time_machine.move_to


def sweep():
    tasks.check_clock.apply(throw=True)


def confirm(key="handbook", outcome="still_current", actor=OPERATOR):
    return reviews.review(key, outcome, actor=actor)


def pack_tables(last_day):
    contents = packs.make_pack("--from", "2026-01-01", "--to", last_day)
    packs.verify(contents)
    return {name: packs.table(contents[f"{name}.csv"]) for name in ("register", "reviews", "lapses")}


def test_a_new_review_is_recorded_and_counts_as_the_latest(move_to):
    make.imported()
    ada = make.api("reviews:write", "documents:read", user=make.person())
    body = {"document": "handbook", "outcome": "still_current"}
    move_to(AHEAD)
    confirm()
    first = ada.post("/api/v1/reviews", body, "application/json")
    move_to(CORRECTED)
    second = ada.post("/api/v1/reviews", body, "application/json")

    assert (second.status_code, second.json()["event"]) == (201, first.json()["event"] + 1)
    assert make.stored("handbook").reviewed_at.date() == NOON.date()

    confirm(actor=make.admin().acting())
    assert ada.get("/api/v1/documents").json()["documents"][0]["reviewed_by"] == "root@example.org"


def test_admins_are_told_until_one_confirms_the_clock(move_to):
    make.imported()
    admin = make.admin()
    move_to(AHEAD)
    confirm()
    move_to(CORRECTED)
    sweep()
    browser = make.signed_in(admin)

    for path in ("/", "/dashboard", "/clock"):
        page = browser.get(path).text
        assert "The history has 1 event dated 4 Mar 2027. For 1 document, a review counts" in page
    assert "set back" not in make.signed_in(make.person()).get("/").text
    assert b"review dates may be wrong" in packs.make_pack()["summary.html"]

    assert 'name="review_count" value="1"' in page
    assert "Nothing was changed" in browser.post("/clock", {"review_count": 0}, follow=True).text
    assert clock_check.list_warnings()

    browser.post("/clock", {"review_count": 1})
    length = head().length
    browser.post("/clock", {"review_count": 0})
    sweep()
    assert "set back" not in browser.get("/").text
    assert head().length == length
    assert b"review dates may be wrong" not in packs.make_pack()["summary.html"]

    move_to(AHEAD)
    confirm(outcome="needs_changes")
    move_to(CORRECTED + timedelta(hours=1))
    assert "has 1 event dated" in clock_check.list_warnings()[0]


def test_confirming_withdraws_what_vouches_for_a_day_that_has_not_come(move_to):
    before = {key: make.imported(key) for key in ("only", "twice", "redone", "then-changes", "retired")}
    move_to(AHEAD)
    for key in ("only", "twice", "redone", "then-changes"):
        confirm(key)
    move_to(AHEAD + timedelta(minutes=1))
    confirm("twice")
    confirm("retired", "retire")
    move_to(CORRECTED)
    redone = confirm("redone").document
    confirm("then-changes", "needs_changes")

    clock_check.confirm_clock(actor=OPERATOR)

    assert [make.stored(key) for key in ("only", "twice", "redone")] == [before["only"], before["twice"], redone]
    changes = make.stored("then-changes")
    assert (changes.needs_changes, changes.reviewed_at) == (True, before["then-changes"].reviewed_at)
    assert make.stored("retired").retired
    assert Review.objects.filter(withdrawn=True).count() == 5
    assert inspection.inspect(NOON.date()).problem == ""

    # The wrong day comes, and confirms nothing.
    move_to(AHEAD + timedelta(days=5))
    lapses = pack_tables("2027-03-08")["lapses"]
    assert [row["lapsed_until"] for row in lapses if row["document"] in ("only", "twice")] == ["", ""]


@pytest.mark.parametrize("is_confirmed", [False, True])
def test_reports_and_replays_place_what_was_done_by_the_order_of_the_log(move_to, is_confirmed):
    for key in ("lapsed", "redone", "retired"):
        make.imported(key)
    first = head().revision
    move_to(AHEAD)
    confirm("lapsed")
    confirm("redone")
    wrong = confirm("retired", "retire").revision
    move_to(CORRECTED)
    sweep()
    move_to(NOON + timedelta(days=3))
    confirm("redone")
    if is_confirmed:
        clock_check.confirm_clock(actor=OPERATOR)
    move_to(NOON + timedelta(days=10))

    assert stored.revision_at(NOON + timedelta(minutes=30)) == first
    assert stored.revision_at(NOON + timedelta(days=1)) == wrong

    statuses = {row["id"]: row["status"] for row in pack_tables("2026-03-05")["register"]}
    assert statuses == {"lapsed": "lapsed", "redone": "lapsed", "retired": "retired"}

    tables = pack_tables("2026-03-14")
    ends = {row["document"]: row["lapsed_until"] for row in tables["lapses"]}
    assert ends == {"lapsed": "", "redone": "2026-03-07", "retired": "2026-03-04"}
    assert [(row["document"], row["timing"]) for row in tables["reviews"]] == [("redone", "late")]


def test_deadlines_that_were_counted_from_the_wrong_day_are_counted_from_today(move_to):
    for key in ("snoozed", "changes"):
        make.imported(key)
    make.document("planned", approval_state="approved", first_due_on=date(2027, 6, 1))
    move_to(AHEAD)
    snoozes.snooze("snoozed", 10, actor=OPERATOR)
    snoozes.snooze("planned", 10, actor=OPERATOR)
    confirm("changes", "needs_changes")
    make.document("new", approval_state="approved")
    move_to(CORRECTED)

    clock_check.confirm_clock(actor=OPERATOR)

    assert make.stored("snoozed").snoozed_until == date(2026, 3, 14)
    assert make.stored("changes").fix_by == date(2026, 4, 3)
    assert (make.stored("new").first_due_on, make.stored("new").recorded_at.date()) == (date(2026, 3, 18), NOON.date())
    assert make.stored("planned").first_due_on == date(2027, 6, 1)
    assert "Dates moved" in make.signed_in(make.admin()).get(document_path("snoozed")).text


def test_a_lapse_after_a_misdated_import_is_not_taken_for_reconstructed(move_to):
    move_to(AHEAD)
    make.imported(reviewed_at=NOON - timedelta(days=20), review_interval="1 month")
    move_to(CORRECTED)
    clock_check.confirm_clock(actor=OPERATOR)
    move_to(NOON + timedelta(days=30))

    (lapse,) = pack_tables("2026-03-31")["lapses"]
    assert (lapse["lapsed_from"], lapse["reconstructed"].lower()) == ("2026-03-13", "false")


def test_digests_go_on_and_the_misdated_link_ends(move_to, mailbox, client):
    make.imported()
    move_to(AHEAD)
    scenes.run()
    old_link = scenes.link(mailbox.messages[0])
    outbox.enqueue([Message(kind="notice", to=scenes.BOB, route="email", subject="Waiting", body="Hello")])

    move_to(CORRECTED)
    for _ in range(2):
        sweep()
        scenes.run()
    assert "digests may have named the wrong documents" in clock_check.list_warnings()[0]
    clock_check.confirm_clock(actor=OPERATOR)
    scenes.run()

    assert sorted(scenes.recipients(mailbox)) == [scenes.ADA, scenes.ADA, scenes.BOB]
    assert client.get(old_link).status_code == 410
    assert client.get(scenes.link(scenes.last_to(mailbox, scenes.ADA))).status_code == 200
    assert ReviewRequest.objects.get().asked_on == NOON.date()


def test_a_machine_that_stays_ahead_does_not_send_digests_in_turn_with_the_others(move_to, mailbox):
    make.imported()
    for moment in [AHEAD, CORRECTED] * 4:
        move_to(moment)
        sweep()
        scenes.run()
    assert len(mailbox.messages) == 3
    assert clock_check.list_warnings()


def test_a_source_is_synced_again_and_misses_no_edit(move_to, settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    with tenants.Cloud() as cloud:
        move_to(AHEAD)
        steps.synced(cloud)
        move_to(CORRECTED)
        cloud.put(106, title="New")
        sweep()
        sync_due_sources()
    assert steps.documents()["106"].title == "New"


def test_limits_links_and_undo_do_not_last_a_year(move_to, monkeypatch):
    monkeypatch.setattr(flags, "MAX_DAILY_PER_OWNER", 1)
    ada = make.person()
    for key in ("first", "second"):
        make.imported(key)

    def use_up_limits(key):
        throttle.count_use("password", limit=1, window=throttle.WINDOW, refusal="No.")
        flags.flag_or_count(key, actor=ada.acting(), among=Document.objects.all())

    move_to(AHEAD)
    use_up_limits("first")
    secret = links.create_for_person(ada, actor=OPERATOR).rsplit("/", 1)[1]
    assert links.get_usable(secret)

    move_to(CORRECTED)
    use_up_limits("second")
    with pytest.raises(TooManyRequests):
        use_up_limits("second")
    with pytest.raises(Gone):
        links.get_usable(secret)
    assert undo.find_undoable(Document.objects.get(public_id="first"), ada.acting()) is None


@pytest.mark.parametrize("step", [timedelta(seconds=2), timedelta(hours=1)])
def test_a_small_step_back_raises_no_alarm_and_sends_nothing_twice(move_to, mailbox, step):
    make.imported()
    make.imported("other")
    scenes.run()
    first = confirm()

    move_to(NOON - step)
    sweep()
    scenes.run()
    second = confirm()

    assert (len(mailbox.messages), clock_check.list_warnings()) == (1, [])
    assert (second.event == first.event) == (step < timedelta(seconds=5))
    assert stored.revision_at(NOON + timedelta(minutes=1)) == head().revision


def test_a_clock_that_is_behind_for_a_while_costs_no_review(move_to):
    make.imported()
    reviewed = confirm().document
    move_to(NOON - timedelta(days=365))
    sweep()
    assert "For 1 document" in clock_check.list_warnings()[0]

    move_to(CORRECTED)
    clock_check.confirm_clock(actor=OPERATOR)
    assert (make.stored("handbook"), clock_check.list_warnings()) == (reviewed, [])
    assert not LogEntry.objects.filter(kind="withdrawal").exists()


def test_a_running_beat_goes_on(move_to, monkeypatch):
    assert app.conf.beat_scheduler == "attest.beat:Scheduler"
    own_app = Celery(broker="memory://", set_as_current=False)
    own_app.conf.beat_schedule = {"sweep": {"task": "sweep", "schedule": 30, "last_run_at": LONG_AGO}}
    own_app.conf.result_expires = None
    scheduler = Scheduler(own_app)
    sent = []
    monkeypatch.setattr(scheduler, "apply_entry", lambda entry, producer: sent.append(entry.name))

    counts = []
    for moment in (AHEAD, CORRECTED, CORRECTED + timedelta(seconds=10), CORRECTED + timedelta(seconds=40)):
        move_to(moment, tick=False)
        scheduler.tick()
        scheduler.tick()
        counts.append(len(sent))
    assert counts == [1, 2, 2, 3]
