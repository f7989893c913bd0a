from datetime import timedelta

import pytest

from attest.accounts.models import Person
from attest.core.clock import clock
from attest.core.errors import Conflict, Forbidden, Refused
from attest.documents import permissions, policies
from attest.documents.actions import editing, flags, handovers, snoozes
from attest.documents.actions.policy import apply_policy
from attest.documents.actions.reviews import review
from attest.documents.models import Document, Revision
from attest.documents.queue import pressing_documents
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.history.models import LogEntry
from scoring.factor import explain
from tests import make


@pytest.fixture
def ada(db):
    return make.person().acting()


def queue_of(email):
    return make.whole_queue(permissions.assigned_to(email), clock().today)


def pressing_for(email):
    return list(pressing_documents(permissions.assigned_to(email), clock().today))


def standing():
    policy = policies.current()
    return explain(make.stored("handbook"), policy, policy.profile(), clock())


def kinds():
    return list(LogEntry.objects.order_by("position").values_list("kind", flat=True))


def test_a_snooze_stops_the_asking_for_a_while_and_changes_nothing_else(ada, time_machine):
    make.lapsed()
    before = standing()
    snoozes.snooze("handbook", 30, actor=ada)
    assert (standing(), kinds(), pressing_for(ada.email)) == (before, ["snoozed"], [])
    time_machine.move_to(make.ago(-30))
    assert pressing_for(ada.email)


def test_a_new_interval_moves_the_due_date_and_is_no_review(ada):
    before = make.lapsed()
    editing.edit("handbook", actor=ada, review_interval="2 Years")
    assert (standing().status, standing().reviewed_at, kinds()) == ("current", before.reviewed_at, ["edited"])
    assert Document.objects.get().due_on == standing().due_on


def test_an_edit_that_changes_nothing_appends_nothing(ada):
    make.lapsed(title="Handbook")
    before = head()
    editing.edit("handbook", actor=ada, title="Handbook", owner="Ada@Example.org")
    assert head() == before


def test_a_flag_asks_the_owner_and_changes_no_factor(ada):
    make.lapsed(reviewed_at=make.ago(3))
    before = standing()
    flags.flag("handbook", actor=make.person("reader@example.org").acting(), comment="Step 3 fails.")
    assert (standing(), queue_of(ada.email)[0].reasons) == (before, ("Flagged by a reader",))
    review("handbook", "still_current", actor=ada)
    assert not queue_of(ada.email)


def test_what_nobody_answers_for_goes_to_the_fallback_owner(ada, settings):
    root = make.admin()
    make.team("#empty")
    for key, owner in {
        "left": "gone@example.org",
        "empty": "#empty",
        "unheard-of": "@new",
        "disowned": ada.email,
    }.items():
        make.lapsed(key, owner)
    make.lapsed("no-account", "someone@example.org")
    make.person("gone@example.org", is_active=False)
    handovers.disown("disowned", actor=ada)
    orphans = {"left", "empty", "unheard-of", "disowned"}
    assert {item.document.public_id for item in queue_of(root.email)} == orphans
    assert set(Document.objects.orphaned().values_list("public_id", flat=True)) == orphans
    assert not queue_of("gone@example.org")
    settings.FALLBACK_OWNER = "Ada@example.org"
    assert (len(queue_of(ada.email)), len(queue_of(root.email))) == (4, 0)


def test_a_hand_over_moves_documents_and_past_events_keep_the_name(ada):
    make.lapsed()
    review("handbook", "still_current", actor=ada)
    Person.objects.update(is_active=False)
    make.team("#ops", make.person("bo@example.org"))
    assert handovers.hand_over(ada.email, "#Ops", actor=OPERATOR) == 1
    assert [event.owner for event in LogEntry.objects.order_by("position").events()] == [ada.email, "#ops"]


def test_the_queue_puts_first_what_matters_most(ada):
    make.lapsed("quiet")
    make.lapsed("popular")
    make.lapsed("changed", reviewed_at=make.ago(5), version="2", reviewed_version="1")
    make.lapsed("soon", reviewed_at=make.ago(360))
    make.lapsed("fine", reviewed_at=make.ago(5))
    make.lapsed("retired", approval_state="retired")
    make.document("untracked", owner=ada.email)
    make.document("later", owner=ada.email, first_review_on=clock().today + timedelta(7))
    make.usage({"popular": 5000})
    items = queue_of(ada.email)
    assert [item.document.public_id for item in items] == ["changed", "popular", "quiet", "soon"]
    assert items[1].reasons[-1] == "Retrieved 5,000 times"


def test_nobody_can_take_over_the_key_of_another_document(ada):
    make.document("standard", url="https://wiki.example.org/standard")
    make.lapsed()
    for key, url in [("standard", ""), ("standard#c1", ""), ("mine", "http://wiki.example.org/standard/")]:
        with pytest.raises(Conflict):
            editing.add(key, actor=ada, url=url)
    with pytest.raises(Conflict):
        editing.edit("handbook", actor=ada, url="https://wiki.example.org/standard")


def test_an_owner_cannot_slip_a_draft_out_of_the_four_eyes_rule(ada):
    apply_policy('review.four_eyes = ["policy"]', actor=OPERATOR)
    editing.add("rules", actor=ada, draft=True, owner=ada.email, given_class="Policy")
    with pytest.raises(Forbidden, match="admin"):
        editing.edit("rules", actor=ada, given_class="runbook")


def test_a_document_enters_a_four_eyes_class_only_as_a_draft(ada):
    apply_policy('review.four_eyes = ["policy"]', actor=OPERATOR)
    added = editing.add("rules", actor=ada, owner=ada.email, given_class="policy")
    assert (added.approval_state, added.submitted_by) == ("draft", ada.email)
    make.lapsed()
    with pytest.raises(Refused, match="Return it to draft"):
        editing.edit("handbook", actor=ada, given_class="policy")
    review("handbook", "return_to_draft", actor=ada)
    editing.edit("handbook", actor=ada, given_class="policy")
    assert make.stored("handbook").doc_class == "policy"


def test_a_delegate_who_says_not_mine_leaves_the_document_with_its_owner(ada):
    make.lapsed(owner="bo@example.org", delegates=(ada.email, "cy@example.org"))
    assert handovers.disown("handbook", actor=ada) == "bo@example.org"
    document = make.stored("handbook")
    assert (document.owner, document.delegates) == ("bo@example.org", ("cy@example.org",))


@pytest.mark.parametrize("fields", [{"review_interval": "soon"}, {"url": "x" * 2049}, {"owner": "a@x.org, b@x.org"}])
def test_a_bad_value_is_refused_with_its_field(ada, fields):
    with pytest.raises(Refused) as refusal:
        editing.add("new", actor=ada, **fields)
    assert (refusal.value.field, Document.objects.count()) == (next(iter(fields)), 0)


def test_a_policy_moves_classes_and_due_dates_under_one_revision(db):
    make.lapsed(title="Runbook: failover")
    make.document("other", title="Lunch")
    text = 'review.class_intervals.runbook = "2 years"\n[[rules]]\ndoc_class = "runbook"\ntitle_pattern = "^runbook"'
    revision = apply_policy(text, actor=OPERATOR)
    assert [row.document for row in Revision.objects.filter(number=revision)] == ["handbook"]
    assert (standing().doc_class, standing().status) == ("runbook", "current")
    assert Document.objects.get(public_id="handbook").due_on == standing().due_on
    assert apply_policy(text, actor=OPERATOR) == revision
    with pytest.raises(Conflict):
        apply_policy("", actor=OPERATOR, based_on="an older text")


def test_only_an_admin_may_let_in_an_outsider_by_naming_them_as_owner(ada):
    make.lapsed()
    with pytest.raises(Refused, match="Ask an admin"):
        editing.add("new", actor=ada, owner="stranger@example.net")
    with pytest.raises(Refused, match="Ask an admin"):
        handovers.disown("handbook", actor=ada, new_owner="stranger@example.net")
    handovers.disown("handbook", actor=ada, new_owner="colleague@example.org")
    editing.edit("handbook", actor=make.admin().acting(), owner="stranger@example.net")
    assert make.stored("handbook").owner == "stranger@example.net"
