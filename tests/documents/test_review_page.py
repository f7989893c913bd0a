import re
from datetime import UTC, datetime

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.sessions.models import Session
from msgspec.structs import replace

from attest.accounts.selectors import get_person
from attest.demo.seed import seed
from attest.documents.actions import flags, handovers, reviews
from attest.documents.changes import ChangeDetails, Passage, Span
from attest.documents.models import Review
from attest.history.events import OPERATOR
from attest.history.models import LogEntry
from tests import make
from tests.documents.scenes import ADA, confirm, edit
from tests.forms import press

pytestmark = pytest.mark.django_db
PAGE = "/queue/review?id=handbook"
COUNTS = {"share": 0.8, "words_added": 80, "words_removed": 38}
SPANS = (Span("same", "\nPage the"), Span("removed", " engineer"), Span("added", " <script>manager</script>"))
DETAILS = ChangeDetails(
    messages=("Reword <b>paging",),
    passages=(Passage("At <i>night", SPANS),),
    links_added=("javascript:alert(1)",),
    links_removed=("https://example.org/" + "long" * 40,),
)


@pytest.fixture
def ada(time_machine):
    time_machine.move_to(datetime(2026, 3, 4, 12, tzinfo=UTC))
    return make.signed_in(make.person())


def headline(client):
    return client.get(PAGE).context["review_context"].summary.headline


def place(page):
    return re.search("<h1>(.*)</h1>", page.text)[1], "".join(re.findall(r"<span>(\d+ of \d+)</span>", page.text))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (None, "Nothing has changed since you confirmed it on 4 Mar 2026."),
        ({"differs": False, "share": 1.0}, "Nothing has changed since you confirmed it on 4 Mar 2026."),
        ({"share": 1.0}, "Only link targets have changed since you confirmed it on 4 Mar 2026."),
        ({}, "It has changed since you confirmed it on 4 Mar 2026, and Attest cannot tell by how much."),
        ({"gone": True}, "It is no longer in its source."),
        (COUNTS, "80 words added and 38 removed."),
        (COUNTS | {"authors": ["Eve"] * 3}, "3 edits by Eve, 80 words added and 38 removed."),
        (COUNTS | {"authors": ["Eve", ""], "words_added": 0}, "2 edits, 38 words removed."),
        (COUNTS | {"authors": "ABCD", "words_removed": 0}, "4 edits by A, B and 2 others, 80 words added."),
    ],
)
def test_the_page_leads_with_what_has_changed(ada, change, expected):
    confirm()
    if change is not None:
        edit(**change)
    assert headline(ada) == expected
    assert expected in ada.get("/documents/view?id=handbook").text


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"approval_state": "approved"}, "It has never been reviewed."),
        ({"approval_state": "draft"}, "It is a draft that awaits approval."),
        ({"approval_state": "retired"}, "It is retired."),
        ({"reviewed_at": make.ago(400)}, "Attest does not know which text was reviewed."),
    ],
)
def test_a_document_with_no_reviewed_text_says_why(ada, fields, expected):
    make.document(owner=ADA, **fields)
    assert headline(ada) == expected


@pytest.mark.parametrize(
    ("review", "expected"),
    [
        ({"reviewer": "bo@example.org"}, "Nothing has changed since bo@example.org confirmed it on 4 Mar 2026."),
        ({"reviewer": "", "version_checked": True}, "Nothing has changed since it was confirmed on 4 Mar 2026."),
        ({"version": ""}, "Attest does not know which text was reviewed."),
        ({"via": "import"}, "Attest cannot be sure which text was reviewed."),
    ],
)
def test_it_claims_no_more_than_the_review_shows(ada, review, expected):
    confirm()
    Review.objects.update(**review)
    assert headline(ada) == expected


def test_changes_from_an_unknown_text_are_said_to_be_counted_from_a_later_one(ada):
    confirm()
    Review.objects.update(version="")
    edit(**COUNTS)
    assert "does not know which text was reviewed, so it counts changes from a later version" in ada.get(PAGE).text


def test_an_edit_that_a_table_records_without_a_new_version_is_told(ada):
    confirm()
    make.documents(replace(make.stored("handbook"), updated_at=make.ago(-1)))
    assert headline(ada) == "It has the same version as when you confirmed it on 4 Mar 2026."
    assert "last edited on 5 Mar 2026" in ada.get(PAGE).text


def test_passages_edits_and_every_open_flag_are_shown_as_text(ada):
    bo = make.person("bo@example.org")
    make.lapsed()
    flags.flag("handbook", actor=bo.acting(), comment="Answered")
    confirm(flagged=True)
    edit(details=replace(DETAILS, is_cut=True), authors=["Eve"], link="javascript:alert(2)", **COUNTS)
    for comment in ("Step <1> fails", "So does step 2"):
        flags.flag("handbook", actor=bo.acting(), comment=comment)

    page = ada.get(PAGE)
    assert ">Page the <del>engineer</del> <ins>&lt;script&gt;manager&lt;/script&gt;</ins></p>" in page.text
    for shown in (
        "At &lt;i&gt;night",
        "Reword &lt;b&gt;paging",
        "More has changed",
        "Step &lt;1&gt;",
        "step 2",
        bo.email,
    ):
        assert shown in page.text
    assert not any(hidden in page.text for hidden in ("<script>", 'href="javascript', "Answered"))
    assert "no-store" in page["Cache-Control"]


def test_a_member_who_may_not_review_sees_the_summary_and_no_passage(ada):
    confirm(by="bo@example.org")
    edit(details=DETAILS, authors=["Eve"], **COUNTS)
    refused = ada.get(PAGE)
    summary = ada.get("/documents/view?id=handbook")
    assert refused.status_code == 403
    assert "1 edit by Eve, 80 words added" in summary.text
    assert not any(text in refused.text + summary.text for text in ("engineer", "Reword", "See what changed"))


def test_without_passages_it_links_to_the_comparison_and_tells_an_admin_how_to_get_them(ada):
    confirm()
    edit(link="https://git.example.org/compare", **COUNTS)
    page = ada.get(PAGE).text
    assert 'href="https://git.example.org/compare"' in page and "--show-changes" not in page
    assert "--show-changes" in make.signed_in(make.admin()).get(PAGE).text


def test_a_round_counts_up_shows_each_document_once_and_ends_with_those_skipped(ada):
    make.lapsed("a", gone=True)
    for key in "bcd":
        make.lapsed(key)
    page = ada.get("/queue/review", follow=True)
    assert place(page) == ("a", "1 of 4")
    page = press(ada, page, "needs_changes")
    assert place(page) == ("b", "2 of 4")
    page = ada.get(page.context["next_url"])
    assert place(page) == ("c", "3 of 4")
    page = press(ada, page, "return_to_draft")
    assert place(page) == ("d", "4 of 4")
    page = press(ada, page, "not_mine")
    assert place(page) == ("1 document still to review", "")
    page = press(ada, ada.get(page.context["restart_url"]), "still_current")
    assert place(page) == ("All done. Thank you.", "")


@pytest.mark.parametrize(("action", "undo"), [("still_current", "withdraw"), ("snooze", "end_snooze")])
def test_the_last_answer_can_be_undone_from_the_next_page(ada, action, undo):
    before = make.lapsed("a")
    make.lapsed("b")
    page = press(ada, ada.get("/queue/review?id=a"), action, comment="Noted")
    assert place(press(ada, page, undo)) == ("a", "1 of 2")
    assert make.stored("a") == before
    assert LogEntry.objects.order_by("pk").events()[0].comment == "Noted"


@pytest.mark.parametrize(
    ("meanwhile", "typed", "reason"),
    [
        (lambda: edit(details=DETAILS, **COUNTS), {}, "has changed since you opened it"),
        (lambda: reviews.review("handbook", "needs_changes", actor=OPERATOR), {}, "was reviewed while you had it open"),
        (lambda: reviews.review("handbook", "retire", actor=OPERATOR), {}, "was reviewed while you had it open"),
        (lambda: handovers.disown("handbook", actor=OPERATOR, new_owner="bo@example.org"), {}, "not yours to review"),
        (lambda: flags.flag("handbook", actor=OPERATOR), {}, "was flagged while you had it open"),
        (lambda: None, {"fix_by": "2026-04-01"}, "goes only with"),
        (lambda: None, {"fix_by": "soon"}, "year-month-day"),
    ],
)
def test_a_refusal_stays_on_the_page_and_keeps_the_comment(ada, meanwhile, typed, reason):
    confirm()
    page = ada.get(PAGE)
    meanwhile()
    events = LogEntry.objects.count()
    refused = press(ada, page, "still_current", comment="Checked <all>", **typed)
    assert reason in refused.text and "Checked &lt;all&gt;" in refused.text
    assert (refused.redirect_chain, LogEntry.objects.count()) == ([], events)
    assert not any("engineer" in str(session.get_decoded()) for session in Session.objects.all())


@pytest.mark.parametrize("query", ["started=-1&of=x", f"started={10**30}&of=1", "last=%00", "end&last=nothing"])
def test_a_mangled_address_starts_a_round_afresh(ada, query):
    make.lapsed()
    assert ada.get(f"/queue/review?{query}").context["round"].ids == ["handbook"]


def test_the_page_works_by_keyboard_fits_a_phone_and_takes_no_typing_for_a_shortcut(visit):
    confirm(title="Handbook" * 12)
    edit(details=DETAILS, authors=["Eve"] * 7, **COUNTS | {"share": 0.5})
    flags.flag("handbook", actor=OPERATOR, comment="Wrong")
    make.lapsed("second")
    make.lapsed("third")
    page = visit(make.person(), viewport={"width": 340, "height": 700}, color_scheme="dark")

    def press_and_load(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    press_and_load("g")
    assert Axe().run(page).response["violations"] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.keyboard.type("wcan just snooze")
    page.keyboard.press("Escape")
    for key in "njcu":
        press_and_load(key)
    page.get_by_label("Changes due by").press("c")
    press_and_load("Enter")

    events = LogEntry.objects.order_by("pk")[2:].events()
    assert [(event.document, event.outcome or event.kind, event.comment) for event in events] == [
        ("handbook", "needs_changes", "can just snooze"),
        ("third", "still_current", None),
        ("third", "withdrawal", None),
        ("third", "needs_changes", None),
    ]


def test_the_demo_opens_on_a_changed_document_with_its_passages_edits_and_flag(settings):
    settings.DEMO = True
    seed()
    mara = make.signed_in(get_person("mara@example.org"))
    page = mara.get("/demo").text
    for shown in (
        "3 edits by Eve Okafor",
        "You confirmed it",
        "<ins>7</ins>",
        "Fewer pages at night",
        "Legal requires",
    ):
        assert shown in page
    assert place(mara.get("/queue/review", follow=True))[0] == "Restore from backup"
