import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from attest.accounts import ownership
from attest.accounts.actions import people, tokens
from attest.accounts.auth import links
from attest.accounts.models import Person, Team, Token
from attest.accounts.selectors import get_person
from attest.core.errors import Forbidden, Refused
from attest.documents import permissions
from attest.history.events import OPERATOR, SYSTEM, Actor
from attest.history.models import LogEntry
from tests import make

pytestmark = pytest.mark.django_db
ADA, PLATFORM = "/people/person?email=ada%40example.org", "/people/team?name=%23platform"


@pytest.fixture
def root():
    return make.signed_in(make.admin())


def last_event():
    return LogEntry.objects.order_by("-position")[:1].events()[0]


def shown_token(page):
    assert "no-store" in page["Cache-Control"]
    return re.search(r"attest_\w{48}", page.text)[0]


def status_with(secret, path="/api/v1/documents"):
    return Client().get(path, headers={"Authorization": f"Bearer {secret}"}).status_code


def test_an_admin_adds_a_person_once_and_changes_their_role(root):
    root.post("/people", {"do": "add", "email": "Ada@example.org", "role": "auditor"})
    assert (
        "has an account already"
        in root.post("/people", {"do": "add", "email": "ada@example.org", "role": "member"}).text
    )
    root.post(ADA, {"do": "profile", "role": "admin"})
    event = last_event()
    assert (event.actor, event.subject, event.before) == ("root@example.org", "ada@example.org", {"role": "auditor"})


def test_the_last_admin_stays_and_one_of_two_may_step_down(root):
    me = "/people/person?email=root@example.org"
    make.lapsed(owner="root@example.org")
    assert "only admin" in root.post(me, {"do": "profile", "role": "member"}).text
    assert "only admin" in root.post(me, {"do": "deactivate", "new_owner": "ada@example.org"}).text
    assert make.stored("handbook").owner == "root@example.org"
    make.admin("ada@example.org")
    assert root.post(me, {"do": "profile", "role": "member"}).url == "/"
    assert root.get("/people").status_code == 403


def test_deactivation_hands_over_and_ends_every_way_in_for_good(root):
    ada, bob = make.person(name="Ada"), make.person("bob@example.org")
    make.team("#platform", ada, bob, lead=ada)
    bob.delegates.add(ada)
    make.lapsed()
    session, link = make.signed_in(ada), links.create_for_person(ada, actor=OPERATOR)
    secret = tokens.create("script", ["documents:read"], ada, actor=ada.acting())
    root.post(ADA, {"do": "deactivate", "new_owner": "#Platform"})
    assert make.stored("handbook").owner == "#platform"
    assert last_event().before == {
        "teams": ["#platform"],
        "leads": ["#platform"],
        "delegates": [],
        "acts_for": [bob.email],
    }
    assert LogEntry.objects.filter(kind="token_created").events()[0].actor_name == "Ada"
    root.post(ADA, {"do": "reactivate"})
    assert Person.objects.get(pk=ada.pk).is_active
    assert (session.get("/account").status_code, Client().post(link).status_code, status_with(secret)) == (
        302,
        410,
        401,
    )
    assert ownership.people_behind("#platform") == {bob.email}


def test_a_leavers_documents_are_orphans_until_they_are_handed_over(root):
    make.person(), make.person("bob@example.org")
    make.lapsed()
    root.post(ADA, {"do": "deactivate"})
    assert permissions.assigned_to("root@example.org").orphaned().count() == 1
    root.post(ADA, {"do": "hand_over", "new_owner": "bob@example.org"})
    assert make.stored("handbook").owner == "bob@example.org"


@pytest.mark.parametrize(
    "new_owner", ["ada@example.org", "bob", "#solo", "gone@example.org", "a@example.org b@example.org"]
)
def test_documents_are_not_handed_to_nobody(root, new_owner):
    make.team("#solo", make.person())
    make.person("gone@example.org", is_active=False)
    make.lapsed()
    assert root.post(ADA, {"do": "deactivate", "new_owner": new_owner}).context["deactivate_form"].errors
    assert (get_person("ada@example.org").is_active, make.stored("handbook").owner) == (True, "ada@example.org")


def test_an_admins_sign_in_link_is_on_record(root, client):
    make.person()
    link = re.search(r"http\S+/sign-in/link/\w+", root.post(ADA, {"do": "link"}).text)[0]
    assert (last_event().kind, last_event().actor) == ("sign_in_link_made", "root@example.org")
    assert client.post(link).url == "/"


def test_empty_teams_are_listed_with_the_most_overdue_first_until_filled(root):
    for id, owner in enumerate(["#library", "#platform", "#platform", "ada@example.org", ""]):
        make.lapsed(str(id), owner)
    assert [(holding.owner, holding.overdue.count) for holding in root.get("/people/teams").context["empty_teams"]] == [
        ("#platform", 2),
        ("#library", 1),
    ]
    for name in "bob", "cy", "di":
        make.person(f"{name}@example.org")
    root.post(PLATFORM, {"do": "add", "emails": '"Example, Bob" <Bob@example.org>; cy@example.org di@example.org\r\n'})
    assert ownership.people_behind("#platform") == {"bob@example.org", "cy@example.org", "di@example.org"}
    assert [holding.owner for holding in root.get("/people/teams").context["empty_teams"]] == ["#library"]
    assert [holding.owner for holding in root.get("/people").context["without_account"]] == ["ada@example.org"]


def test_one_bad_address_adds_nobody_to_a_team(root):
    page = root.post("/people/teams", {"do": "add", "name": "#platform", "emails": "ada@example.org, bob"})
    assert "is not an e-mail address" in page.text
    assert (Person.objects.count(), Team.objects.count()) == (1, 0)


def test_a_lead_is_a_member_and_stops_leading_on_leaving(root):
    ada = make.person()
    make.team("#platform", ada)
    assert root.post(PLATFORM, {"do": "lead", "email": "root@example.org"}).status_code == 400
    root.post(PLATFORM, {"do": "lead", "email": ada.email})
    assert Team.objects.get().lead == ada
    root.post(PLATFORM, {"do": "remove", "email": ada.email})
    assert ownership.people_behind("#platform") == set()
    assert LogEntry.objects.filter(kind="team_lead_changed").count() == 2


def test_a_delegate_answers_for_a_person_until_removed():
    ada, bob = make.signed_in(make.person()), make.person("bob@example.org")
    make.lapsed()
    for email in ("ada@example.org", "stranger@example.org"):
        assert ada.post("/account", {"do": "delegate", "email": email}).context["delegate_form"].errors
    ada.post("/account", {"do": "delegate", "email": "Bob@example.org"})
    assert (permissions.assigned_to(bob.email).count(), last_event().kind) == (1, "delegate_added")
    assert "You act for ada@example.org" in make.signed_in(bob).get("/account").text
    ada.post("/account", {"do": "undelegate", "email": bob.email})
    assert (permissions.assigned_to(bob.email).count(), last_event().kind) == (0, "delegate_removed")


def test_a_name_stays_text_and_brings_no_role_with_it(root):
    name = "<script>=SUM(A1) {0}"
    make.signed_in(make.person()).post("/account", {"do": "name", "name": name, "role": "admin"})
    assert (get_person("ada@example.org").name, get_person("ada@example.org").role) == (name, "member")
    assert all("&lt;script&gt;=SUM(A1) {0}" in root.get(path).text for path in ("/people?q=script", ADA))


def test_a_person_makes_and_revokes_only_their_own_tokens(root):
    ada, new = make.signed_in(make.person()), {"do": "create", "name": "script", "scopes": ["documents:read"]}
    own, shared = shown_token(ada.post("/account/tokens", new)), shown_token(root.post("/people/tokens", new))
    assert own not in ada.get("/account/tokens").text
    assert ada.post("/account/tokens", {"do": "revoke", "key": shared[:15]}).status_code == 404
    assert (status_with(own), status_with(shared)) == (200, 200)
    ada.post("/account/tokens", {"do": "revoke", "key": own[:15]})
    root.post("/people/tokens", {"do": "revoke", "key": shared[:15]})
    assert (status_with(own), status_with(shared), last_event().kind) == (401, 401, "token_revoked")


def test_only_admins_make_tokens_for_no_person_and_nobody_for_someone_else():
    ada, admin = make.person(), make.admin()
    for person, maker in [(None, ada), (admin, ada), (ada, admin)]:
        with pytest.raises(Forbidden):
            tokens.create("script", ["factors:read"], person, actor=maker.acting())


@pytest.mark.parametrize(
    "actor", [SYSTEM, Actor(via="cli"), Actor(via="import"), Actor(via="web"), Actor(via="api", name="Token search")]
)
def test_an_actor_with_no_address_makes_no_token_unless_it_is_the_operator(actor):
    for person in (None, make.admin()):
        with pytest.raises(Forbidden):
            tokens.create("script", ["factors:read"], person, actor=actor)
        tokens.create("script", ["factors:read"], person, actor=OPERATOR)
    assert Token.objects.count() == 2


def test_a_deactivated_admin_makes_no_token():
    leaver = make.person(role="admin", is_active=False)
    for person in (None, leaver):
        with pytest.raises(Forbidden):
            tokens.create("script", ["factors:read"], person, actor=leaver.acting())


@pytest.mark.parametrize(
    ("path", "data", "focused"),
    [
        ("/account", {"do": "name", "name": "x" * 201}, "id_name"),
        ("/account", {"do": "delegate", "email": "nobody@example.org"}, "id_email"),
        ("/people", {"do": "add", "email": "new@example.org", "name": "x" * 201, "role": "member"}, "id_name"),
        (ADA, {"do": "delegate", "email": "nobody@example.org"}, "id_email"),
        (ADA, {"do": "hand_over", "new_owner": "#nobody"}, "id_new_owner"),
        (ADA, {"do": "deactivate", "new_owner": "#nobody"}, "deactivate_new_owner"),
        ("/people/teams", {"do": "add", "name": "#platform", "emails": "oops"}, "id_emails"),
        (PLATFORM, {"do": "add", "emails": "oops"}, "id_emails"),
        ("/people/tokens", {"do": "create", "name": "Search"}, "id_scopes_0"),
    ],
)
def test_a_form_with_errors_comes_back_as_typed_and_takes_the_focus(root, path, data, focused):
    make.person()
    make.lapsed()
    page = root.post(path, data).text

    first_focused = re.search(r"<[^<>]* autofocus[^<>]*>", page)[0]
    assert f'id="{focused}"' in first_focused
    assert all(value in page for value in data.values())

    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert "autofocus" not in root.get(path).text


@pytest.mark.parametrize(
    ("role", "scope"),
    [
        ("member", "history:read"),
        ("member", "documents:write"),
        ("auditor", "documents:write"),
        ("auditor", "metrics:read"),
    ],
)
def test_a_token_never_does_more_than_its_person_even_after_a_demotion(role, scope):
    make.admin()
    tokens.create("script", [scope, "factors:read"], make.person(role="admin"), actor=OPERATOR)
    assert Token.objects.get().allows(scope)
    ada = people.add("ada@example.org", role, actor=OPERATOR)
    assert (Token.objects.get().allows(scope), Token.objects.get().allows("factors:read")) == (False, True)
    with pytest.raises(Refused, match=scope):
        tokens.create("script", [scope], ada, actor=OPERATOR)


def test_the_api_applies_a_demotion():
    secret = tokens.create("script", ["history:read"], make.person(role="auditor"), actor=OPERATOR)
    assert status_with(secret, "/api/v1/history") == 200
    people.add("ada@example.org", "member", actor=OPERATOR)
    assert status_with(secret, "/api/v1/history") == 403


@pytest.mark.parametrize("path", ["/people?q=%00&page=x", "/people/person?email=%00", "/people/person", "/people/team"])
def test_a_bad_query_is_refused(root, path):
    assert root.get(path).status_code == 400


def test_each_page_makes_a_fixed_number_of_queries(root):
    ada = make.person()
    platform = make.team("#platform", ada, lead=ada)

    def queries_after_adding(numbers):
        for number in numbers:
            person = make.person(f"{number}@example.org")
            make.team(f"#t{number}", person, ada, lead=person)
            platform.members.add(person)
            ada.delegates.add(person)
            make.lapsed(str(number), f"#empty{number}")
            make.api("factors:read", user=person)
        with CaptureQueriesContext(connection) as queries:
            for path in ("/people", ADA, "/people/teams", PLATFORM, "/people/tokens"):
                assert root.get(path).status_code == 200
        return len(queries)

    assert queries_after_adding([0]) == queries_after_adding(range(1, 6))
