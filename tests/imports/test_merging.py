from datetime import date
from itertools import pairwise

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from attest.core.errors import Forbidden, TooLarge
from attest.documents import limits
from attest.documents.actions import editing, handovers, reviews, withdrawals
from attest.documents.actions.policy import apply_policy
from attest.documents.models import Document, FormerKey, Revision
from attest.documents.successors import check_no_cycle
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.imports import runner
from attest.imports.models import SourceRecord
from attest.imports.records import Listing, Record
from tests import make
from tests.importing import day, events, everything

pytestmark = pytest.mark.django_db

URL = "https://wiki.example.org/vpn"
MAY, JUNE = day("2024-05-01"), day("2024-06-01")


def bring(*records, source="sheet", complete=False, **options):
    return runner.import_records(source, Listing(records, complete=complete), actor=OPERATOR, **options)


def one(source="sheet", **fields):
    bring(Record(id="vpn", **fields), source=source)
    return make.stored("vpn")


def test_an_imported_review_means_approved_and_is_logged_as_an_import():
    document = one(reviewed_at=MAY, reviewed_by="Ada Example", owner="#platform", version="3")

    assert (document.approval_state, document.reviewed_at, document.reviewed_version) == ("approved", MAY, "3")
    (review,), (edit,), (run,) = events("review"), events("edited"), events("import")
    assert (review.via, review.reviewed_at, review.reviewed_by) == ("import", MAY, "Ada Example")
    assert (edit.after, run.subject) == ({"owner": "#platform"}, "sheet")
    assert Revision.objects.count() == 1


def test_a_second_import_leaves_no_trace():
    records = Record(id="a", reviewed_at=MAY, superseded_by=("b",)), Record(id="b", owner="#ops")
    bring(*records, complete=True)
    before = head()

    assert bring(*records, complete=True).unchanged == 2
    assert head() == before


def test_a_moved_updated_at_is_a_revision_and_no_decision():
    one(reviewed_at=MAY, updated_at=MAY)
    assert one(reviewed_at=MAY, updated_at=JUNE).updated_at == JUNE
    assert (len(events("review")), events("edited")) == (1, [])


def test_a_decision_stands_until_the_sources_own_value_changes():
    said = {"owner": "#ops", "approval_state": "approved", "review_interval": "1 year"}
    one(**said)
    editing.edit("vpn", owner="ada@example.org", review_interval="1 month", actor=OPERATOR)
    reviews.review("vpn", "retire", actor=OPERATOR)

    kept = one(**said, title="New")
    assert (kept.title, kept.owner, kept.review_interval) == ("New", "ada@example.org", "1 month")
    assert kept.retired
    assert one(**said | {"owner": "#network"}).owner == "#network"


def test_a_copy_of_a_table_under_another_name_undoes_no_decision():
    one(approval_state="approved")
    reviews.review("vpn", "retire", actor=OPERATOR)

    summary = bring(Record(id="vpn", approval_state="approved", owner="#ops"), source="sheet (1)")

    assert summary.notes == ["'vpn' keeps what was decided in Attest: approval_state."]
    assert (make.stored("vpn").approval_state, make.stored("vpn").owner) == ("retired", "#ops")


def test_a_review_before_ours_is_only_history():
    one(reviewed_at=MAY)
    ours = reviews.review("vpn", "still_current", actor=OPERATOR).document.reviewed_at
    assert one(reviewed_at=JUNE).reviewed_at == ours
    assert [event.reviewed_at for event in events("review")] == [MAY, ours, JUNE]


@pytest.mark.parametrize(("outcome", "state"), [("retire", "retired"), ("return_to_draft", "draft")])
def test_a_review_revives_nothing(outcome, state):
    one(reviewed_at=MAY)
    reviews.review("vpn", outcome, actor=OPERATOR)
    assert one(reviewed_at=JUNE).approval_state == state


def test_only_a_review_dated_after_needs_changes_clears_it():
    one(reviewed_at=MAY)
    reviews.review("vpn", "needs_changes", actor=OPERATOR)
    assert one(reviewed_at=JUNE).needs_changes
    assert not one(reviewed_at=make.ago(-0.1)).needs_changes


@pytest.mark.parametrize("source", ["sheet", "another"])
def test_a_withdrawn_review_is_not_brought_back(source):
    withdrawals.withdraw("vpn", one(reviewed_at=MAY).last_review, actor=OPERATOR)
    assert one(source, reviewed_at=MAY, title="Edited").reviewed_at is None
    assert one(source, reviewed_at=JUNE).reviewed_at == JUNE


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("typed_version", ["", "2.1"])
def test_a_table_and_a_wiki_make_one_document_whichever_came_first(order, typed_version):
    typed = {"version": typed_version, "second_hand": bool(typed_version), "url": URL + "/?utm_source=x"}
    row = Record(id="IT-7", title="vpn", owner="ada@example.org", reviewed_at=MAY, **typed)
    page = {"id": "wiki/7", "url": URL, "title": "VPN access", "default_owner": "bo@example.org"}
    for source, record in [("sheet", row), ("wiki", Record(**page, version="17"))][::order]:
        bring(record, source=source, complete=True)

    (document,) = make.everything()
    assert make.stored("IT-7") == make.stored("wiki/7") == document
    assert (document.title, document.url, document.version) == ("VPN access", URL, "17")
    assert (document.owner, document.reviewed_at, document.changed_since_review) == ("ada@example.org", MAY, False)
    bring(Record(**page, version="18"), source="wiki")
    assert make.stored("IT-7").changed_since_review


def test_a_match_by_id_goes_before_a_match_by_url():
    one("wiki", url=URL)
    bring(Record(id="copy", url=URL), Record(id="vpn", owner="#ops"))
    assert [(document.id, document.owner) for document in everything()] == [("copy", ""), ("vpn", "#ops")]


def test_a_large_import_joins_by_url_too(monkeypatch):
    monkeypatch.setattr(runner, "BATCH", 2)
    one("wiki", url=URL)
    assert bring(Record(id="a"), Record(id="b"), Record(id="c", url=URL)).added == 2


def test_an_empty_value_clears_only_what_this_source_alone_gave():
    one("wiki", title="VPN", family="vpn")
    one(family="vpn", owner="#ops", review_interval="1 year")
    document = one(silent=("review_interval",))
    assert (document.title, document.family, document.owner, document.review_interval) == ("VPN", "vpn", "", "1 year")


def test_a_state_that_the_source_takes_back_is_gone():
    one(approval_state="retired")
    assert one().approval_state is None
    assert bring(Record(id="vpn", gone=True)).forgotten == 0


def test_a_default_owner_follows_the_source_until_someone_decides():
    assert one(default_owner="#a").owner == "#a"
    assert one(default_owner="#b").owner == "#b"
    handovers.disown("vpn", actor=OPERATOR)
    assert one(default_owner="#c").owner == ""


@pytest.mark.parametrize("state", [None, "approved"])
def test_a_record_can_ask_for_a_first_review(state):
    document = one(first_review_on=date(2030, 1, 1), approval_state=state)
    assert (document.tracked, document.first_review_on) == (True, date(2030, 1, 1))


def test_a_successor_may_be_a_later_record_a_url_or_a_joined_document():
    one("wiki", url=URL)
    bring(
        Record(id="a", superseded_by=("z", "https://example.org/y")),
        Record(id="y", url="https://example.org/y"),
        Record(id="z", url=URL),
    )
    assert (make.stored("a").superseded_by, make.stored("a").approval_state) == (("vpn", "y"), "retired")


def test_an_unknown_successor_is_listed_and_picked_up_once_it_exists():
    old = Record(id="old", superseded_by=("vpn",))
    assert bring(old).problems[0].value == "vpn"
    assert (make.stored("old").retired, make.stored("old").superseded_by) == (True, ())
    one("wiki")
    assert not bring(old).problems
    assert make.stored("old").superseded_by == ("vpn",)


def test_a_cycle_is_refused_for_the_record_that_closes_it():
    summary = bring(*(Record(id=one, superseded_by=(other,)) for one, other in ("ab", "ba", "cc")))
    assert [problem.value for problem in summary.problems] == ["a", "c"]
    assert [document.retired for document in everything()] == [True, False, False]


@pytest.mark.parametrize("batch", [1, 10])
def test_a_chain_can_be_reversed_in_one_import(batch, monkeypatch):
    monkeypatch.setattr(runner, "BATCH", batch)
    for chain in ("abcd", "dcba"):
        links = [Record(id=old, superseded_by=(new,)) for old, new in pairwise(chain)]
        assert not bring(*links, Record(id=chain[-1])).problems
    assert [document.superseded_by for document in everything()] == [(), ("a",), ("b",), ("c",)]


def test_a_long_chain_takes_no_query_for_each_link(monkeypatch, django_assert_max_num_queries):
    monkeypatch.setattr(runner, "BATCH", 20)
    with django_assert_max_num_queries(100):
        bring(Record(id="0"), *(Record(id=str(number + 1), superseded_by=(str(number),)) for number in range(39)))


def test_replaces_acts_within_its_source_and_once_approved():
    bring(Record(id="other"), source="elsewhere")
    records = Record(id="old"), Record(id="new", approval_state="draft", replaces=("old", "other"))
    bring(*records)
    assert not make.stored("old").retired

    reviews.review("new", "approve", actor=OPERATOR)
    bring(*records)
    assert (make.stored("old").superseded_by, make.stored("other").retired) == (("new",), False)


def test_what_has_left_is_flagged_if_tracked_and_else_forgotten():
    tracked, stays = Record(id="tracked", reviewed_at=MAY), Record(id="stays")
    bring(tracked, Record(id="untracked", url=URL), stays)
    assert (bring(stays).gone, bring(complete=True).gone, len(everything())) == (0, 0, 3)

    summary = bring(stays, complete=True)

    assert (summary.gone, summary.forgotten, summary.unchanged) == (1, 1, 1)
    assert [(document.id, document.gone) for document in everything()] == [("stays", False), ("tracked", True)]
    assert FormerKey.objects.get().document == "untracked"
    assert bring(stays, complete=True).gone == 0
    bring(tracked)
    assert (make.stored("tracked").gone, len(events("review"))) == (False, 1)


def test_a_page_has_left_when_the_wiki_drops_it_and_not_when_a_table_does():
    one("wiki", version="1")
    one(reviewed_at=MAY)
    bring(Record(id="vpn", gone=True))
    assert not make.stored("vpn").gone
    one(reviewed_at=MAY)
    bring(Record(id="vpn", gone=True), source="wiki")
    assert make.stored("vpn").gone


def test_a_page_that_moves_keeps_its_old_address_and_a_corrected_row_does_not():
    for url in (URL, URL + "-2", URL + "-3"):
        one(url=url, version="1")
        bring(Record(id="row", url=url + "/row"))
    assert (make.stored(URL).id, make.stored(URL + "-2").url) == ("vpn", URL + "-3")
    assert make.stored("row").aliases == ()


def test_a_new_page_at_a_renamed_pages_old_path_is_another_document():
    one(reviewed_at=MAY)
    renamed = Record(id="access", former_ids=("vpn",), reviewed_at=MAY)
    assert bring(renamed, complete=True, dry_run=True).gone == 0
    bring(renamed, complete=True)
    assert bring(renamed, Record(id="vpn", title="Stub"), complete=True).problems[0].field == "id"
    assert [(one.id, one.reviewed_at) for one in everything()] == [("vpn", MAY), ("vpn~2", None)]


def test_a_spare_id_is_none_that_the_source_lists():
    one(reviewed_at=MAY)
    renamed = Record(id="access", former_ids=("vpn",), reviewed_at=MAY)
    bring(renamed)
    bring(renamed, Record(id="vpn", title="Stub"), Record(id="vpn~2", title="Copy"))
    assert [(one.id, one.title) for one in everything()] == [("vpn", ""), ("vpn~2", "Copy"), ("vpn~3", "Stub")]


def test_keys_that_two_documents_claim_are_reported():
    bring(Record(id="a", aliases=("x",)), source="elsewhere")
    summary = bring(Record(id="b", aliases=("y",), url=URL), Record(id="c", aliases=("x", "y"), url=URL))
    assert [problem.value for problem in summary.problems] == ["x", "y"]
    assert URL in summary.notes[0]
    assert make.find("y") is None


def test_a_repeated_id_and_text_that_cannot_be_stored_hold_nothing_up():
    summary = bring(
        Record(id="a", title="First", line=2),
        Record(id="a", title="Second", line=3),
        Record(id="b", title="nul\0", owner="#ops", line=4),
        Record(id="é" * 1025, line=5),
    )
    assert [(problem.line, problem.field) for problem in summary.problems] == [(3, "id"), (4, "title"), (5, "id")]
    assert [(one.id, one.title, one.owner) for one in everything()] == [("a", "First", ""), ("b", "", "#ops")]


def test_a_dry_run_says_what_would_change_and_changes_nothing():
    bring(Record(id="vpn", title="Old"), Record(id="leaves"))
    before, records = head(), (Record(id="vpn", title="New"), Record(id="new", reviewed_at=MAY))

    rehearsed = bring(*records, complete=True, dry_run=True)

    assert head() == before
    assert [(change.document, change.kind) for change in rehearsed.changes] == [
        ("new", "added"),
        ("vpn", "updated"),
        ("leaves", "forgotten"),
    ]
    assert rehearsed.changes[1].fields == {"title": ("Old", "New")}
    assert str(bring(*records, complete=True)) == str(rehearsed)


def test_an_import_past_the_limit_on_documents_brings_nothing(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENTS", 2)
    bring(Record(id="a"), Record(id="b"))
    assert bring(Record(id="a", title="Joined"), source="another").updated == 1
    with pytest.raises(TooLarge, match="limit of 2 documents"):
        bring(Record(id="a", title="Changed"), Record(id="c"))
    assert make.stored("a").title == "Joined"


@pytest.mark.parametrize("failing_write", range(4))
def test_an_import_that_stops_at_any_write_is_finished_by_the_next(failing_write, monkeypatch):
    monkeypatch.setattr(runner, "BATCH", 2)
    bring(Record(id="leaves"))
    records = [Record(id=one, reviewed_at=MAY) for one in "bcde"] + [Record(id="a", superseded_by=("e",))]
    store, writes = runner.source_records.save, iter(range(4))
    monkeypatch.setattr(
        runner.source_records, "save", lambda *claims: store(*claims) or 1 / (next(writes) - failing_write)
    )
    with pytest.raises(ZeroDivisionError):
        bring(*records, complete=True)
    assert make.find("leaves")
    assert len(events("review")) == Document.objects.filter(base_status="current").count()

    monkeypatch.undo()
    bring(*records, complete=True)
    assert ([one.id for one in everything()], len(events("review"))) == ([*"abcde"], 4)


IDS = st.sampled_from("abcd")
RECORDS = st.builds(
    Record,
    id=IDS,
    url=st.sampled_from(["", URL, URL + "/2"]),
    version=st.sampled_from(["", "1", "2"]),
    owner=st.sampled_from(["", "#ops"]),
    approval_state=st.sampled_from([None, "draft", "approved"]),
    reviewed_at=st.sampled_from([None, MAY, JUNE]),
    superseded_by=st.just(()) | st.tuples(IDS),
    former_ids=st.just(()) | st.tuples(IDS),
    silent=st.sampled_from([(), ("owner",)]),
)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("xy"), st.lists(RECORDS, max_size=4), st.booleans()), max_size=4))
def test_any_run_of_imports_leaves_a_sound_register_and_the_last_can_be_repeated(runs):
    with transaction.atomic():
        for source, records, complete in runs:
            bring(*records, source=source, complete=complete)
            documents = {document.id: document for document in everything()}
            for record, document in SourceRecord.objects.values_list("record_id", "document__public_id"):
                assert record in (document, *documents[document].aliases)
            for document in documents.values():
                assert set(document.superseded_by) <= documents.keys()
                check_no_cycle(document.id, document.superseded_by)
            before = len(events("review"))
            again = bring(*records, source=source, complete=complete)
            assert (again.added, len(events("review"))) == (0, before)
        transaction.set_rollback(True)


class TestFourEyes:
    @pytest.fixture(autouse=True)
    def ada(self, db):
        apply_policy('[review]\nfour_eyes = ["policy"]', actor=OPERATOR)
        return make.person().acting()

    def test_an_imported_draft_cannot_be_approved_by_its_owner(self, ada):
        one(approval_state="draft", doc_class="policy", owner=ada.email)
        with pytest.raises(Forbidden):
            reviews.review("vpn", "approve", actor=ada)

    def test_no_import_approves_a_draft_that_was_submitted_here(self, ada):
        one(approval_state="approved", doc_class="policy", owner=ada.email)
        reviews.review("vpn", "return_to_draft", actor=ada)
        for state in ("draft", "retired", None, "approved"):
            document = one(approval_state=state, doc_class="runbook", owner=ada.email, reviewed_at=JUNE)
            assert (document.approval_state, document.doc_class) == ("draft", "policy")
