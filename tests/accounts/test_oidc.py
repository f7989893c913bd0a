"""Against a real OpenID provider on loopback."""

from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
import time_machine
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.utils import timezone
from msgspec.structs import replace
from oidc_provider_mock import run_server_in_thread

from attest.accounts.auth import admission, oidc
from attest.accounts.auth.provider import Provider, read_provider
from attest.accounts.models import Person
from attest.history.models import LogEntry
from tests import make

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("ignore:get_jwt_config")]


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # the provider's side insists on https otherwise
        with (
            run_server_in_thread(require_nonce=True) as server,
            httpx.Client(base_url=f"http://127.0.0.1:{server.server_port}") as provider,
        ):
            yield provider


@pytest.fixture
def provider(issuer, settings):
    settings.OIDC = Provider(
        issuer=str(issuer.base_url),
        client_id="attest",
        client_secret="secret",
        roles={"it": "admin", "audit": "auditor", "staff": "member"},
        teams={"eng": "#platform", "sre": "#platform", "sec": "#security"},
    )
    return issuer


def authorise(provider, browser, form=None, **claims):
    """Does at the provider what a person would, and returns the address that it sends them back to."""
    claims = {"email": "Ada@example.org", "email_verified": True} | claims
    provider.put("/users/u1", json={name: value for name, value in claims.items() if value is not None})
    there = browser.get("/sign-in/oidc?next=/account").url
    return provider.post(there, data=form or {"sub": "u1"}).headers["Location"]


def arrive(provider, **claims):
    browser = Client()
    return browser.get(authorise(provider, browser, **claims), follow=True)


def standing():
    ada = Person.objects.get(email="ada@example.org")
    return ada.role, sorted(ada.teams.values_list("name", flat=True))


def test_the_request_uses_pkce_a_nonce_and_the_configured_address(provider, client, settings):
    settings.BASE_URL = "http://attest.example.org"
    asked = parse_qs(urlsplit(client.get("/sign-in/oidc", headers={"Host": "other.example"}).url).query)
    assert asked["redirect_uri"] == ["http://attest.example.org/sign-in/oidc/callback"]
    assert asked["code_challenge_method"] == ["S256"]
    assert {"nonce", "state", "code_challenge"} <= asked.keys()


def test_groups_give_an_account_a_role_and_teams_and_take_them_away(provider):
    make.admin()
    page = arrive(provider, name="Ada Example", groups=["it", "audit", "eng", "sec", "chess"])
    assert (page.redirect_chain, page.context["user"].name) == ([("/account", 302)], "Ada Example")
    assert page.wsgi_request.session.get_expiry_age() <= 12 * 3600
    assert standing() == ("admin", ["#platform", "#security"])
    make.team("#library", Person.objects.get(name="Ada Example"))
    arrive(provider, groups="sre")
    assert standing() == ("member", ["#library", "#platform"])
    assert {event.actor_name for event in LogEntry.objects.events()} == {"Identity provider"}
    length = LogEntry.objects.count()
    arrive(provider, groups=["sre"])
    assert LogEntry.objects.count() == length


def test_someone_who_came_by_a_group_has_no_other_way_in_and_goes_with_it(provider):
    arrive(provider, groups=["audit"])
    Person.objects.update(password=make_password("tea with two biscuits"))
    assert (
        "is wrong" in Client().post("/sign-in", {"email": "ada@example.org", "password": "tea with two biscuits"}).text
    )
    assert not admission.may_use_code("ada@example.org")
    assert "has no access" in arrive(provider, groups=[]).text
    assert standing() == ("member", [])


def test_a_stranger_and_a_leaver_are_turned_away(provider):
    assert "has no access" in arrive(provider, groups=["chess"]).text
    assert not Person.objects.exists()
    make.person(is_active=False)
    assert "has no access" in arrive(provider, groups=["it"]).text
    assert standing() == ("member", [])


@pytest.mark.parametrize(
    ("claims", "admitted"),
    [
        ({}, True),
        ({"email_verified": "true"}, True),
        ({"email_verified": None, "xms_edov": True}, True),
        ({"email_verified": False}, False),
        ({"email_verified": "false"}, False),
        ({"email_verified": None}, False),
        ({"email": None}, False),
        ({"email": '"x,ada@example.org,"@other.example'}, False),
    ],
)
def test_an_imported_owner_is_matched_only_by_a_verified_address(provider, claims, admitted):
    make.lapsed(owner="ada@example.org")
    assert arrive(provider, **claims).context["user"].is_authenticated == Person.objects.exists() == admitted


def test_groups_demote_neither_the_last_admin_nor_a_role_that_they_do_not_map(provider, settings):
    make.admin("ada@example.org")
    arrive(provider)
    make.admin()
    settings.OIDC = replace(settings.OIDC, roles={"staff": "member"})
    assert arrive(provider, groups=["staff"]).context["user"].role == "admin"


OVERAGE = {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "https://graph.example/x"}}}


@pytest.mark.parametrize("claims", [OVERAGE, {"hasgroups": True}])
def test_too_many_groups_change_no_role_or_team_and_admins_are_told_until_it_is_mended(provider, claims):
    admin = make.signed_in(make.admin())
    make.person("ada@example.org")
    arrive(provider, groups=["it", "eng"])

    assert arrive(provider, **claims).context["user"].is_authenticated
    assert standing() == ("admin", ["#platform"])
    assert "left out the groups of ada@example.org" in admin.get("/dashboard").text
    assert all(admin.get(notice.path).status_code == 200 for notice in admin.get("/").context["notices"])

    arrive(provider, groups=["staff"])
    assert standing() == ("member", [])
    assert "left out the groups" not in admin.get("/dashboard").text


def test_too_many_groups_let_in_nobody_who_needs_one(provider):
    admin = make.admin()
    assert "more groups than" in arrive(provider, **OVERAGE).text
    assert Person.objects.count() == 1
    assert "groups of ada@example.org" in make.signed_in(admin).get("/").text
    with time_machine.travel(timezone.now() + timedelta(days=15)):
        assert "groups of ada@example.org" not in make.signed_in(admin).get("/").text

    arrive(provider, groups=["it", "eng"])
    assert not arrive(provider, **OVERAGE).context["user"].is_authenticated
    assert standing() == ("admin", ["#platform"])


def test_too_many_groups_keep_out_a_leaver_but_not_an_imported_owner(provider):
    make.lapsed(owner="ada@example.org")
    assert arrive(provider, name="Ada", **OVERAGE).context["user"].name == "Ada"
    assert standing() == ("member", [])
    Person.objects.update(is_active=False)
    assert "has no access" in arrive(provider, **OVERAGE).text


def test_too_many_groups_do_not_matter_where_app_roles_are_read(provider, settings):
    settings.OIDC = replace(settings.OIDC, groups_claim="roles")
    assert arrive(provider, roles=["audit"], **OVERAGE).context["user"].role == "auditor"
    assert "has no access" in arrive(provider, **OVERAGE).text


@pytest.mark.parametrize(
    ("named", "sent", "role"),
    [
        ("it", "/it", "admin"),
        ("/it", "/it", "admin"),
        ("other/it", "/other/it", "admin"),
        ("it", "/other/it", "member"),
        ("it", "/it/interns", "member"),
        ("/other/it", "/it", "member"),
        ("/it", "it", "member"),
    ],
)
def test_a_groups_path_counts_only_as_a_whole(provider, settings, named, sent, role):
    settings.OIDC = replace(settings.OIDC, roles={named: "admin"})
    make.person("ada@example.org")
    assert arrive(provider, groups=[sent]).context["user"].role == role


@pytest.mark.parametrize(
    ("email", "hd", "admitted"),
    [
        ("ada@example.org", "example.org", True),
        ("ada@gmail.com", None, True),
        ("ada@example.org", None, False),
        ("ada@notgmail.com", None, False),
    ],
)
def test_google_vouches_only_for_workspace_and_gmail_addresses(provider, monkeypatch, email, hd, admitted):
    monkeypatch.setattr(oidc, "GOOGLE_ISSUERS", [provider.get("/.well-known/openid-configuration").json()["issuer"]])
    make.person(email)
    page = arrive(provider, email=email, hd=hd)
    assert page.context["user"].is_authenticated == admitted
    assert ("Google cannot vouch" in page.text) != admitted


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(provider, client):
    back = authorise(provider, client, groups=["staff"])
    assert "did not sign you in" in Client().get(back, follow=True).text
    assert client.get(back).url == "/account"
    assert client.get(back).url == "/sign-in"


def test_a_refusal_or_an_outage_at_the_provider_is_explained(provider, client, settings):
    assert "did not sign you in" in client.get(authorise(provider, client, {"action": "deny"}), follow=True).text
    settings.OIDC = replace(settings.OIDC, issuer=f"{provider.base_url}/no-such-realm")
    assert "cannot be reached" in client.get("/sign-in/oidc", follow=True).text


def test_passwords_and_codes_can_be_switched_off(provider, client, settings):
    settings.OIDC = replace(settings.OIDC, only=True)
    make.person(password=make_password("tea with two biscuits"))
    page = client.post("/sign-in", {"email": "ada@example.org", "password": "tea with two biscuits"})
    assert "Continue with" in page.text
    assert "<form" not in page.text
    assert arrive(provider).context["user"].is_authenticated


def test_in_a_browser_the_providers_page_leads_back_to_where_one_was_going(provider, visit):
    provider.put("/users/u1", json={"email": "ada@example.org", "email_verified": True, "groups": ["eng"]})
    page = visit(None, "/account", java_script_enabled=False)
    # The provider's page would fetch a style sheet from the internet.
    page.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost"), lambda route: route.abort())
    page.get_by_text("Continue with single sign-on").click()
    page.get_by_placeholder("sub").fill("u1")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.wait_for_url("**/account")
    assert "#platform" in page.inner_text("main")


def test_without_a_provider_its_routes_are_not_there(client):
    assert [client.get(path).status_code for path in ("/sign-in/oidc", "/sign-in/oidc/callback")] == [404, 404]


def from_variables(**given):
    given = {"OIDC_ISSUER": "https://id.example.org", "OIDC_CLIENT_ID": "attest"} | given
    return read_provider(lambda name: given.get(name, ""))


def test_the_settings_are_read_from_variables():
    read = from_variables(OIDC_TEAMS='{"CN=Eng,O=Acme": "#Platform"}', OIDC_ONLY="true")
    assert (read.teams, read.only) == ({"CN=Eng,O=Acme": "#platform"}, True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OIDC_CLIENT_ID", ""),
        ("OIDC_ISSUER", "http://id.example.org"),
        ("OIDC_ROLES", '{"it": "boss"}'),
        ("OIDC_ROLES", "it=admin"),
        ("OIDC_TEAMS", '{"eng": "ada@example.org"}'),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ImproperlyConfigured, match=f"ATTEST_{name}"):
        from_variables(**{name: value})
