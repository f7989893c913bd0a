import pytest

from attest.core.errors import Conflict
from attest.documents import policies
from attest.documents.actions import editing
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.history.models import LogEntry
from attest.triage import audit
from attest.triage.rule_edits import apply_rules
from scoring.analysis import confidence
from scoring.rules import Rule
from tests import make

RULES = Rule(doc_class="draft", space="lab"), Rule(doc_class="runbook", space="ops")


@pytest.fixture(autouse=True)
def classed(db):
    apply_rules(RULES, based_on=(), actor=OPERATOR)
    make.documents(*(DocumentState(id=f"{space}-{n}", space=space) for space in ("lab", "ops") for n in range(4)))
    audit.draw("draft")
    audit.draw("runbook")


def judge(**verdicts):
    for key, actual in verdicts.items():
        audit.judge(key.replace("_", "-"), actual, actor=OPERATOR)


def judged():
    return [case for case in audit.cases(policies.current()) if case.actual]


@pytest.mark.parametrize(
    ("right", "size", "interval"), [(20, 20, (0.8389, 1)), (0, 20, (0, 0.1611)), (81, 263, (0.2553, 0.3662))]
)
def test_the_interval_is_wilsons(right, size, interval):
    found = confidence.estimate_share(right, size)
    assert (found.low, found.high) == pytest.approx(interval, abs=1e-4)


def test_a_sample_is_random_and_leaves_out_what_was_judged():
    make.documents(*(DocumentState(id=f"page-{number:03}") for number in range(200)))
    samples = []
    for _ in range(2):
        assert audit.draw("unknown") == 20
        samples.append({case.document.id for case in audit.cases(policies.current()) if case.predicted == "unknown"})
    assert samples[0] != samples[1]
    assert len(samples[1]) == 20
    judge(lab_0="draft", ops_0="draft")
    assert audit.draw("draft") == 3


def test_a_confirmation_changes_nothing_and_a_correction_is_a_logged_edit():
    before = head()
    judge(lab_0="draft")
    assert head() == before
    for _ in "double", "click":
        judge(lab_1="Security standard")
    (event,) = LogEntry.objects.filter(document="lab-1").events()
    assert (event.kind, event.after) == ("edited", {"given_class": "security_standard"})
    with pytest.raises(Conflict, match="judged already"):
        judge(lab_1="policy")
    assert make.stored("lab-1").doc_class == "security_standard"


def test_undo_hands_the_document_back_to_the_rules_but_keeps_a_later_decision():
    judge(lab_0="policy", lab_1="policy")
    editing.edit("lab-1", given_class="pricing", actor=OPERATOR)
    for key in "lab-0", "lab-1":
        audit.undo(key, actor=OPERATOR)
    assert [make.stored(key).given_class for key in ("lab-0", "lab-1")] == ["", "pricing"]
    assert not judged()


def test_a_standard_taken_for_a_draft_comes_before_commoner_mistakes():
    judge(lab_0="meeting_notes", lab_1="meeting_notes", lab_2="security_standard", lab_3="draft")
    judge(ops_0="unknown", ops_1="unknown", ops_2="runbook")
    page = make.signed_in(make.admin()).get("/triage/audit")
    assert [(one.predicted, one.actual) for one in page.context["mistakes"]] == [
        ("draft", "security_standard"),
        ("runbook", "unknown"),
        ("draft", "meeting_notes"),
    ]
    assert audit.confusion(judged())["draft"] == {"meeting_notes": 2, "security_standard": 1, "draft": 1}
    assert "1 of 4" in page.text
    assert "5% to 70%" in page.text


def test_verdicts_count_only_while_the_rules_give_the_class_that_was_judged():
    judge(lab_0="draft", lab_1="policy", ops_0="runbook")
    apply_rules(RULES[1:], based_on=RULES, actor=OPERATOR)
    assert [case.document.id for case in judged()] == ["ops-0"]
    assert make.stored("lab-1").doc_class == "policy"


def test_the_page_asks_about_one_document_until_it_is_judged_or_skipped():
    admin, path = make.signed_in(make.admin()), "/triage/audit?class=draft"
    first = admin.get(path).context["document"]
    page = admin.post(path, {"document": first.id, "actual": "x" * 101}, follow=True)
    assert "1 to 100 printable characters" in page.text
    assert page.context["document"] == first
    page = admin.post(path, {"document": first.id, "skip": ""}, follow=True)
    assert (page.context["left"], judged()) == (3, [])
