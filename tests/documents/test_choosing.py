import html
import re

import pytest
from playwright.sync_api import expect

from attest.accounts import ownership
from attest.accounts.auth import admission
from attest.accounts.selectors import find_person
from attest.core.errors import Refused
from attest.documents.pickers.directory import resolve_owner
from attest.history.models import LogEntry
from tests import make

pytestmark = pytest.mark.django_db
ACT, ADA, TEAM = "/documents/act", "/people/person?email=ada%40example.org", "/people/team?name=%23platform"


@pytest.fixture
def root():
    return make.signed_in(make.admin())


@pytest.fixture
def ada():
    make.lapsed()
    return make.signed_in(make.person())


def options(page):
    """The field's name for each answer that the page offers."""
    found = re.findall(r'type="radio" name="(answer-\w+)" value="([^"]*)"', page.text)
    return {html.unescape(value): name for name, value in found}


def answer(page, value):
    return {options(page)[value]: value}


def suggested(client, kind, text):
    return client.get(f"/suggestions/{kind}", {"q": text}).json()["suggestions"]


def test_a_leavers_documents_go_to_a_stranger_only_after_a_question(root, ada):
    make.person("dee@example.org")
    form = {"do": "deactivate", "new_owner": "dee@exmaple.org"}
    page = root.post(ADA, form)
    assert list(options(page)) == ["dee@example.org", "dee@exmaple.org"]
    assert options(root.post(ADA, form)), "a second press is no answer"
    assert options(root.post(ADA, form | answer(page, "dee@exmaple.org") | {"new_owner": "dee@exmple.org"}))
    assert find_person("ada@example.org").is_active
    assert not admission.may_use_code("dee@exmaple.org")

    root.post(ADA, form | answer(page, "dee@example.org"))
    assert make.stored("handbook").owner == "dee@example.org"


@pytest.mark.parametrize("typed", ["Kim Park", "park, KÍM", "Kim Park <kp@example.org>"])
def test_a_document_is_handed_on_by_name(ada, typed):
    make.person("kp@example.org", name="Kim Park")
    make.lapsed("from-a-table", "kim park")
    ada.post(ACT, {"document": "handbook", "action": "not_mine", "owner": typed})
    assert make.stored("handbook").owner == "kp@example.org"


def test_namesakes_are_asked_about_and_the_comment_survives_the_question(ada):
    make.person("kim@example.org", name="Kim Park")
    make.person("kp@example.org", name="Kim Park")
    page = ada.post(ACT, {"document": "handbook", "action": "not_mine", "owner": "Kim Park", "comment": '"Hers"'})
    assert set(options(page)) == {"kim@example.org", "kp@example.org"}

    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
    carried = {name: html.unescape(value) for name, value in hidden}
    ada.post(ACT, carried | {"owner": "Kim Park"} | answer(page, "kp@example.org"))
    event = LogEntry.objects.filter(kind="not_mine").events()[0]
    assert (event.owner, event.comment) == ("kp@example.org", '"Hers"')
    with pytest.raises(Refused, match="Several people"):
        resolve_owner("kim park", None)


@pytest.mark.parametrize("typed", ["new@example.org", "#new"])
@pytest.mark.parametrize(
    ("path", "field", "form"),
    [
        ("/documents/add", "owner", {"id": "new", "version_state": "current"}),
        ("/documents/edit?id=loose", "owner", {"version_state": "current"}),
        (ACT, "owner", {"document": "loose", "action": "track"}),
        ("/triage/documents", "owner", {"shown": "loose", "row_owner": "", "all": "", "per_week": 5}),
        ("/triage/documents", "row_owner", {"shown": "loose", "all": "", "per_week": 5}),
        ("/sources/links", "owner", {"links": "https://wiki.example.org/a"}),
    ],
)
def test_every_owner_field_asks_before_it_takes_a_newcomer(root, path, field, form, typed):
    make.document("loose")
    page = root.post(path, form | {field: typed})
    assert [state.owner for state in make.everything()] == [""]
    root.post(path, form | {field: typed} | answer(page, typed))
    assert typed in [state.owner for state in make.everything()]


def test_a_member_is_not_offered_a_stranger_from_another_domain(ada):
    make.lapsed("other", "dee@example.org")
    form = {"document": "handbook", "action": "not_mine", "owner": "dee@exmaple.org"}
    page = ada.post(ACT, form)
    assert list(options(page)) == ["dee@example.org"]
    assert "Ask an admin" in page.text


def test_a_member_is_offered_only_what_they_may_see(root, ada):
    make.person("kim.hidden@example.org", name="Kim Hidden")
    make.document("secret", title="Layoff plan", owner="kim.secret@example.org")
    make.lapsed("plan", "kim.owner@example.org", title="Holiday plan")
    make.team("#kim-fans", find_person("ada@example.org"), make.person("mate@example.org", name="Kim Mate"))

    assert suggested(ada, "owners", "kim") == ["#kim-fans", "Kim Mate <mate@example.org>", "kim.owner@example.org"]
    assert len(suggested(root, "owners", "kim")) == 5
    assert "#kim-fans" not in suggested(root, "people", "kim")
    assert suggested(ada, "documents", "plan") == ["Holiday plan <plan>"]
    for form in {"action": "not_mine", "owner": "kim"}, {"action": "retire", "successors": "pla"}:
        page = ada.post(ACT, {"document": "handbook", **form})
        assert options(page)
        assert not re.search("kim.hidden|secret|Layoff", page.text)


@pytest.mark.parametrize("typed", ["new handbook", "New handbook <v2>", "v2"])
def test_a_successor_is_named_by_title(ada, typed):
    make.lapsed("v2", title="New handbook")
    make.lapsed("annex")
    ada.post(ACT, {"document": "handbook", "action": "retire", "successors": [typed, "", "annex"]})
    assert make.stored("handbook").superseded_by == ("v2", "annex")


@pytest.mark.parametrize(("state", "warning"), [("retired", "is retired"), ("draft", "is a draft")])
def test_a_retired_document_or_a_draft_is_a_successor_only_after_a_warning(ada, state, warning):
    make.lapsed("v2", approval_state=state)
    form = {"document": "handbook", "action": "retire", "successors": "v2"}
    page = ada.post(ACT, form)
    assert warning in page.text
    assert not make.stored("handbook").retired
    ada.post(ACT, form | answer(page, "v2"))
    assert make.stored("handbook").superseded_by == ("v2",)


def test_a_fellow_owner_who_has_not_signed_in_can_be_a_delegate(ada):
    make.lapsed("other", "bo.lind@example.org")
    assert "has no account" in ada.post("/account", {"do": "delegate", "email": "zed@example.org"}).text
    ada.post("/account", {"do": "delegate", "email": "Bo Lind"})
    assert ownership.delegators("bo.lind@example.org") == {"ada@example.org"}
    assert find_person("zed@example.org") is None


def test_members_are_added_by_name_and_a_list_of_newcomers_with_one_tick(root):
    make.person("kp@example.org", name="Kim Park")
    assert "Name at least one person" in root.post(TEAM, {"do": "add", "emails": ","}).text

    form = {"do": "add", "emails": ["Park, Kim", '"Example, Bob" <Bob@example.org>; cy@example.org di@example.org']}
    take_all = root.post(TEAM, form).context["members_form"].take_all
    assert not ownership.people_behind("#platform")
    assert "Added 4 members" in root.post(TEAM, form | {"answer-all": take_all}, follow=True).text
    assert "already" in root.post(TEAM, form, follow=True).text


def test_a_new_team_is_asked_about_only_beside_a_similar_one(root):
    make.lapsed(owner="#platform")
    form = {"do": "add", "emails": "root@example.org"}
    assert list(options(root.post("/people/teams", form | {"name": "Platform"}))) == ["#platform", "platform"]
    root.post("/people/teams", form | {"name": "#legal"})
    assert ownership.people_behind("#legal") == {"root@example.org"}


def test_a_connections_default_owner_is_asked_about_and_its_secret_is_not_sent_back(root):
    form = {"name": "docs", "url": "https://git.example.org/docs.git", "secret": "s3cret-word", "schedule": 60}
    page = root.post("/sources/connect?kind=git", form | {"default_owner": "new@example.org"})
    assert list(options(page)) == ["new@example.org"]
    assert "Enter it again" in page.text
    assert "s3cret-word" not in page.text


def test_a_browser_suggests_and_the_question_needs_no_javascript(visit):
    ada = make.person()
    make.team("#platform", ada, make.person("kp@example.org", name="Kim Park"))
    make.lapsed()

    page = visit(ada, "/documents/edit?id=handbook")
    page.get_by_label("Owner").fill("park")
    expect(page.locator("#suggestions option")).to_have_attribute("value", "Kim Park <kp@example.org>")

    page = visit(ada, "/documents/edit?id=handbook", java_script_enabled=False)
    page.get_by_label("Owner").fill("Kim Prak")
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Kim Park <kp@example.org>").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Details")).to_be_visible()
    assert make.stored("handbook").owner == "kp@example.org"
