"""Which text an imported review is signed onto, and what has changed since."""

from datetime import date

import pytest
import time_machine

from attest.core.clock import clock
from attest.documents import policies
from attest.documents.actions import reviews, withdrawals
from attest.documents.changes import Edit
from attest.documents.models import Review
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.imports.readers.history.remotes import parse_remote
from attest.imports.readers.pages.page import parse_page
from scoring.factor import explain
from tests import make
from tests.importing import attest, day, events, write
from tests.repositories import Checkout, text, words

JUNE = text("VPN", words(99), "2024-06-01")
DECEMBER = text("VPN", f"{words(59)} {words(20, 'new')}", "2024-06-01")


def version(page):
    return parse_page("", page).version


def standing(key="docs/vpn.md"):
    state = make.stored(key)
    return state.changed_since_review, state.reviewed_share


def explained(key, on):
    policy = policies.current()
    return explain(make.stored(key), policy, policy.profile(), clock(day(on)))


def test_a_first_import_signs_a_review_onto_the_text_of_the_commit_that_set_its_date(docs):
    docs.commit("2024-01-01", {"vpn.md": text("VPN", "A sketch.", "2024-01-01")})
    docs.commit("2024-06-01", {"vpn.md": JUNE})
    docs.commit("2024-07-01", {"vpn.md": JUNE.replace("word1 ", "word1\n")}, by="Kim")
    docs.commit("2024-12-01", {"vpn.md": DECEMBER}, by="Eve")
    docs.git("remote", "add", "origin", "https://ada:secret@github.com/acme/docs.git")

    docs.run_import()

    (review,) = events("review")
    assert (review.version, review.reviewed_by, review.bulk) == (version(JUNE), "ada@example.org", False)
    change = make.stored("docs/vpn.md").change_since_review
    assert standing() == (True, 0.6)
    assert (change.words_added, change.words_removed, change.edits) == (20, 40, (Edit("Eve", date(2024, 12, 1)),))
    assert change.link.startswith(f"https://github.com/acme/docs/compare/{docs.git('rev-parse', 'HEAD~2')}..")

    before = head()
    assert "1 unchanged" in docs.run_import().stdout
    assert head() == before


def test_a_confirmed_page_that_is_cut_down_or_deleted_loses_its_boost(docs):
    docs.commit("2024-06-01", {"vpn.md": JUNE, "pager.md": text("Paging", words(300), "2024-06-01"), "a.md": "A"})
    docs.run_import()
    assert explained("docs/pager.md", "2024-06-02").factor == pytest.approx(1.1, abs=0.001)

    docs.commit("2024-06-02", {"vpn.md": None, "pager.md": text("Paging", "Do not page anyone.", "2024-06-01")})
    docs.run_import()

    cut, deleted = explained("docs/pager.md", "2024-06-02"), explained("docs/vpn.md", "2024-06-02")
    assert (cut.factor, deleted.factor) == (1, 1)
    assert "changed" in cut.reason
    assert "left its source" in deleted.reason

    docs.commit("2024-09-01", {"vpn.md": JUNE})
    docs.run_import()
    assert standing() == (False, 1)


@pytest.mark.parametrize(
    ("author", "keys", "reviewer"),
    [
        ("Eve", {}, "eve@example.org"),
        ("Kim", {}, "Kim"),
        ("dependabot[bot]", {}, None),
        ("Eve", {"reviewed_by": "Bo"}, "Bo"),
    ],
)
def test_the_text_is_the_merges_and_the_reviewer_is_who_wrote_the_date(docs, author, keys, reviewer):
    docs.commit("2024-01-01", {"vpn.md": text("VPN", "A sketch.")})
    docs.git("switch", "--create", "review")
    docs.commit("2024-06-01", {"vpn.md": text("VPN", "Nearly.", "2024-06-01", **keys)}, by=author)
    docs.commit("2024-06-02", {"vpn.md": text("VPN", words(99), "2024-06-01", **keys)})
    docs.merge("2024-06-03", "review")

    docs.run_import()

    (review,) = events("review")
    assert (review.version, review.reviewed_by) == (version(JUNE), reviewer)
    assert (standing(), make.stored("docs/vpn.md").updated_at) == ((False, 1), day("2024-06-02T12:00"))


def test_an_edit_that_was_made_before_a_review_and_merged_after_it_is_a_change(docs):
    docs.commit("2024-01-01", {"vpn.md": text("VPN", "Wait.\n\na\n\nb\n\nc\n\nTell Ada.", "2024-01-01")})
    docs.git("switch", "--create", "edit")
    docs.commit("2024-05-01", {"vpn.md": docs.read("vpn.md").replace("Ada.", "Eve.")}, by="Eve")
    docs.git("switch", "main")
    docs.commit("2024-06-01", {"vpn.md": docs.read("vpn.md").replace("2024-01-01", "2024-06-01")})
    docs.merge("2024-06-03", "edit")

    docs.run_import()

    assert make.stored("docs/vpn.md").change_since_review.edits == (Edit("Eve", date(2024, 5, 1)),)


@pytest.mark.parametrize(
    "detour",
    [
        DECEMBER.replace("reviewed: 2024-06-01", "last_reviewed_on: 1 June 2024"),
        DECEMBER.replace("reviewed: 2024-06-01", "reviewed: [2024"),
        DECEMBER.replace("2024-06-01", "2024-06-10"),
        None,
    ],
    ids=["respelled", "broken", "moved on and reverted", "deleted and restored"],
)
def test_a_date_that_is_written_again_does_not_pass_to_a_later_text(docs, detour):
    docs.commit("2024-06-01", {"vpn.md": JUNE})
    docs.commit("2024-06-05", {"vpn.md": DECEMBER})
    docs.commit("2024-06-10", {"vpn.md": detour})
    docs.commit("2024-06-11", {"vpn.md": DECEMBER})

    docs.run_import()

    assert (events("review")[0].version, standing()) == (version(JUNE), (True, 0.6))
    assert make.stored("docs/vpn.md").updated_at == day("2024-06-05T12:00")


@pytest.mark.parametrize(("committed", "is_known"), [("2024-07-01", True), ("2024-07-02", False)])
def test_a_date_committed_over_thirty_days_late_names_no_text_and_no_reviewer(docs, committed, is_known):
    docs.commit(committed, {"vpn.md": JUNE})
    docs.commit("2024-12-01", {"vpn.md": DECEMBER})

    docs.run_import()

    (review,) = events("review")
    assert (review.version is not None, review.reviewed_by is not None, standing()) == (is_known, is_known, (True, 0.6))


@pytest.mark.parametrize(("dated", "is_bulk"), [(9, False), (10, True)])
def test_a_commit_that_sets_ten_dates_is_a_bulk_review(docs, dated, is_bulk):
    docs.commit("2024-01-01", {f"{number}.md": text(number, "Text.") for number in range(12)})
    pages = {f"{number}.md": text(number, "More.", "2024-06-01" if number < dated else None) for number in range(12)}
    docs.commit("2024-06-01", pages)

    docs.run_import()

    assert [review.bulk for review in events("review")] == [is_bulk] * dated


def test_a_shallow_clone_knows_no_text_until_it_is_deepened(docs, tmp_path):
    docs.commit("2024-06-01", {"vpn.md": JUNE})
    docs.commit("2024-12-01", {"vpn.md": DECEMBER})
    docs.git("clone", "--depth=1", f"file://{docs.folder}", tmp_path / "clone")
    clone = Checkout(tmp_path / "clone")

    assert "shallow clone" in clone.run_import().stderr
    assert (events("review")[0].version, standing()) == (None, (False, 1))

    clone.git("fetch", "--unshallow")
    assert "1 correction" in clone.run_import().stdout
    (review,), (correction,) = events("review"), events("correction")
    assert (correction.subject, correction.before, correction.after) == (
        str(review.position),
        {"version": None},
        {"version": version(JUNE)},
    )
    assert Review.objects.values_list("version", "reviewer").get() == (version(JUNE), "ada@example.org")
    assert standing() == (True, 0.6)

    withdrawals.withdraw("docs/vpn.md", review.position, actor=OPERATOR)
    assert (make.stored("docs/vpn.md").reviewed_version, standing()) == ("", (False, 1))


def test_a_date_that_is_not_committed_yet_gets_its_text_once_it_is(docs):
    docs.commit("2024-01-01", {"vpn.md": text("VPN", "A sketch.")})
    docs.edit({"vpn.md": JUNE})
    docs.run_import()
    assert events("review")[0].version is None

    docs.commit("2024-06-01", {})
    docs.run_import()
    assert Review.objects.get().version == version(JUNE)


def test_an_edit_that_is_not_committed_yet_is_measured(docs):
    docs.commit("2024-06-01", {"vpn.md": JUNE})
    docs.edit({"vpn.md": DECEMBER})
    docs.run_import()
    assert standing() == (True, 0.6)


def test_a_click_counts_edits_from_the_text_shown_and_its_withdrawal_brings_the_share_back(docs):
    docs.commit("2024-06-01", {"vpn.md": JUNE})
    docs.commit("2024-12-01", {"vpn.md": DECEMBER})
    docs.run_import()

    click = reviews.review("docs/vpn.md", "still_current", actor=OPERATOR).event
    assert standing() == (False, 1)
    withdrawals.withdraw("docs/vpn.md", click, actor=OPERATOR)
    assert standing() == (True, 0.6)

    reviews.review("docs/vpn.md", "still_current", actor=OPERATOR)
    docs.commit("2024-12-02", {"vpn.md": DECEMBER.replace("new0 new1 new2 new3 ", "")})
    docs.run_import()
    assert standing() == (True, 0.95)


@pytest.mark.parametrize(("page", "is_a_review"), [(JUNE, False), (DECEMBER, True)])
def test_a_click_that_was_withdrawn_does_not_come_back_through_the_page(docs, page, is_a_review):
    docs.commit("2024-06-01", {"vpn.md": JUNE})
    docs.run_import()
    with time_machine.travel(day("2024-12-01T09:00")):
        click = reviews.review("docs/vpn.md", "still_current", actor=OPERATOR).event
        withdrawals.withdraw("docs/vpn.md", click, actor=OPERATOR)

    docs.commit("2024-12-01", {"vpn.md": page.replace("06-01", "12-01")})

    assert ("1 review;" in docs.run_import().stdout) == is_a_review


def test_a_tables_date_names_only_the_version_that_its_row_gives(docs, tmp_path):
    docs.commit("2024-01-01", {"vpn.md": text("VPN", words(99))})
    docs.run_import()
    rows = "id,reviewed_at,version\ndocs/vpn.md,2024-06-01,\nHR-1,2024-06-01,B\n"
    attest("import", write(tmp_path / "register.csv", rows))
    attest("import", write(tmp_path / "past.csv", "id,reviewed_at,outcome\ndocs/vpn.md,2024-06-02,still_current\n"))
    assert {event.document: event.version for event in events("review")} == {"HR-1": "B", "docs/vpn.md": None}

    # The date reaches the page only later, beside an edit that its reviewer never saw.
    docs.commit(f"{clock().today}T23:59:59Z", {"vpn.md": DECEMBER.replace("06-01", "06-02")})
    docs.run_import()

    assert (standing(), len(events("review")), events("correction")) == ((True, 0.6), 3, [])


def test_a_table_that_came_first_learns_its_reviews_text_from_the_page(docs, tmp_path):
    attest("import", write(tmp_path / "register.csv", "id,url,reviewed_at\nIT-1,https://example.org/vpn,2024-06-01\n"))
    docs.commit("2024-06-01", {"vpn.md": JUNE})
    docs.commit("2024-12-01", {"vpn.md": DECEMBER})

    docs.run_import("--base-url", "https://example.org")

    assert (Review.objects.get().version, standing("IT-1")) == (version(JUNE), (True, 0.6))


def test_an_exported_register_does_not_sign_a_review_onto_a_text_that_has_changed(db, tmp_path):
    header = "id,version,reviewed_at,approval_state,review_interval,due_on,status,changed_since_review,reviewed_share"
    rows = [f"{name},7,2024-06-01,approved,,,lapsed,{cells}" for name, cells in (("a", "false,1"), ("b", "true,0.6"))]
    register = write(tmp_path / "register.csv", "\n".join([header, *rows, "c,7,2024-06-01,approved,,,lapsed,TRUE,"]))

    attest("import", register)

    assert [review.version for review in events("review")] == ["7", None, None]
    assert [standing(key) for key in "abc"] == [(False, 1), (True, 0.6), (True, None)]
    assert "3 unchanged" in attest("import", register).stdout


class TestWithoutHistory:
    @pytest.fixture
    def bring(self, db, tmp_path):
        def import_page(body):
            write(tmp_path / "docs/vpn.md", text("VPN", body, "2024-06-01"))
            attest("import", tmp_path / "docs")
            return standing()

        return import_page

    def test_the_reviewed_text_is_unknown(self, bring):
        bring("Text.")
        assert events("review")[0].version is None

    def test_reformatting_is_no_change_and_other_edits_have_no_share(self, bring):
        first = "Lock [it](/a)\nwhen you go.\n\n* One\n* Two"
        assert bring(first) == (False, 1)
        assert bring(first.replace("\n", "\r\n")) == (False, 1)
        assert bring(first.replace("go.", "go. ")) == (False, 1)
        assert bring(first.replace("/a", "/b")) == (True, 1)
        assert bring(first.replace("Two", "Three")) == (True, None)
        assert bring("Lock [it](/a) when you go.\n\n- One\n- Two") == (False, 1)


class TestNeedsChanges:
    @pytest.fixture(autouse=True)
    def imported(self, docs):
        docs.commit("2024-06-01", {"vpn.md": JUNE})
        with time_machine.travel(day("2024-06-02")):
            docs.run_import()

    def press(self, outcome, at):
        with time_machine.travel(day(f"2024-12-01T{at}")):
            reviews.review("docs/vpn.md", outcome, actor=OPERATOR)

    @pytest.mark.parametrize("confirmed_that_morning", [False, True])
    @pytest.mark.parametrize(("committed_at", "is_mended"), [("15:00", True), ("11:00", False)])
    def test_a_fix_with_the_days_date_ends_it_if_committed_afterwards(
        self, docs, committed_at, is_mended, confirmed_that_morning
    ):
        if confirmed_that_morning:
            self.press("still_current", "09:00")
        self.press("needs_changes", "12:00")
        docs.commit(f"2024-12-01T{committed_at}:00Z", {"vpn.md": DECEMBER.replace("06-01", "12-01")})

        docs.run_import()

        state = make.stored("docs/vpn.md")
        assert (state.needs_changes, state.fix_by is None) == (not is_mended, is_mended)
        assert not (is_mended and state.changed_since_review)

    def test_writing_back_the_mornings_review_does_not_end_it(self, docs):
        self.press("still_current", "09:00")
        self.press("needs_changes", "12:00")
        docs.commit("2024-12-01T15:00:00Z", {"vpn.md": JUNE.replace("06-01", "12-01")})
        docs.run_import()
        assert make.stored("docs/vpn.md").needs_changes

    def test_an_edit_brings_it_back_and_a_reformatting_does_not(self, docs):
        self.press("needs_changes", "12:00")
        for page, is_edited in ((JUNE.replace(" word5 ", "\nword5\n"), False), (DECEMBER, True)):
            docs.commit("2024-12-02", {"vpn.md": page})
            docs.run_import()
            assert make.stored("docs/vpn.md").edited_since_request == is_edited


@pytest.mark.parametrize(
    ("remote", "start"),
    [
        ("git@github.com:acme/docs.git", "https://github.com/acme/docs/compare/1..2#diff-"),
        ("ssh://git@gitlab.example.org:2222/it/docs", "https://gitlab.example.org/it/docs/-/compare/1...2#"),
        ("https://token@codeberg.org:8443/it/docs.git/", "https://codeberg.org:8443/it/docs/compare/1...2#diff-"),
        ("https://git.example.org/github/docs", None),
        ("/srv/github/docs", None),
        ("javascript:github.com/docs", None),
    ],
)
def test_only_a_known_host_has_a_link_to_its_comparison(remote, start):
    parsed = parse_remote(remote)
    assert parsed.build_comparison_link("1", "2", "vpn.md").startswith(start) if start else parsed is None
