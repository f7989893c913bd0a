from datetime import timedelta
from importlib import import_module

import pytest
from click.testing import CliRunner
from django.apps import apps
from django.test import Client

from attest.accounts.actions import people, tokens
from attest.accounts.auth import admission, links
from attest.accounts.auth.provider import Provider
from attest.accounts.models import Person, Token
from attest.accounts.selectors import get_person, usable_tokens
from attest.core.clock import clock
from attest.documents import permissions
from attest.documents.commands import user
from attest.history.events import OPERATOR
from attest.notifications import links as digest_links
from attest.notifications.models import Message
from tests import make

pytestmark = pytest.mark.django_db
ADA = "/people/person?email=ada%40example.org"


@pytest.fixture
def root():
    return make.signed_in(make.admin())


def run(*arguments):
    return CliRunner().invoke(user, arguments, catch_exceptions=False).output


@pytest.mark.parametrize("form", [{"do": "deactivate"}, {"do": "profile", "role": "member"}])
def test_a_former_admins_links_end_and_their_service_tokens_are_listed(root, form):
    ada = make.person(role="admin")
    link = links.create_for_person(get_person("root@example.org"), actor=ada.acting())
    secret = tokens.create("Intranet", ["factors:read"], actor=ada.acting())
    assert "No longer an admin" not in root.get("/people/tokens").text

    assert secret[:15] in root.post(ADA, form, follow=True).text
    assert "No longer an admin" in root.get("/people/tokens").text
    assert Client().post(link).status_code == 410
    assert usable_tokens().exists()
    root.post(ADA, {"do": "revoke", "key": secret[:15]})
    assert not usable_tokens().exists()
    assert "revoked already" in root.post(ADA, {"do": "revoke", "key": secret[:15]}, follow=True).text


def test_old_digest_links_and_delegations_stay_dead_after_a_reactivation(root):
    ada = make.person(role="admin")
    tokens.create("Intranet", ["factors:read"], actor=ada.acting())
    make.lapsed("theirs", "bo@example.org", delegates=(ada.email, "cy@example.org"))
    old = Message.objects.create(kind="digest", to=ada.email, route="email", state="sent")
    assert Client().get(digest_links.build_url(old)).status_code == 200

    assert "service token 'Intranet'" in run("deactivate", ada.email)
    assert make.stored("theirs").delegates == ("cy@example.org",)
    make.lapsed("named-meanwhile", "bo@example.org", delegates=(ada.email,))
    run("reactivate", ada.email)

    new = Message.objects.create(kind="digest", to=ada.email, route="email")
    assert [Client().get(digest_links.build_url(digest)).status_code for digest in (old, new)] == [410, 200]
    assert not permissions.assigned_to(ada.email).exists()


@pytest.mark.parametrize("by_command", [True, False])
def test_adding_someone_who_has_left_their_group_lets_them_in(root, by_command):
    provider = Provider(issuer="https://id.example.org", client_id="attest", roles={"staff": "member"})
    ada = admission.admit_by_provider(provider, "ada@example.org", "Ada", {"staff"})
    make.signed_in(ada).post("/account", {"do": "name", "name": "Ada E"})
    with pytest.raises(admission.NoAccess):
        admission.admit_by_provider(provider, ada.email, "", set())

    run("add", ada.email) if by_command else root.post(ADA, {"do": "admit"})
    assert admission.admit_by_provider(provider, ada.email, "", set()) == ada


def test_an_heir_gets_untracked_documents_too_and_no_snooze(root):
    make.person(), make.person("bo@example.org")
    make.document("loose", owner="ada@example.org")
    assert "Hand them over" in root.get(ADA).text

    make.lapsed(snoozed_until=clock().today + timedelta(20))
    page = root.post(ADA, {"do": "hand_over", "new_owner": "bo@example.org"}, follow=True)
    assert "Handed 2 documents over to bo@example.org" in page.text
    assert {(state.owner, state.snoozed_until) for state in make.everything()} == {("bo@example.org", None)}


def test_a_name_is_cleared_and_an_older_tab_does_not_bring_a_role_back(root):
    make.person(name="Ada")
    shown = {"do": "profile", "initial-name": "Ada", "initial-role": "admin", "role": "admin"}
    assert "The name is cleared." in root.post(ADA, shown | {"name": ""}, follow=True).text
    ada = get_person("ada@example.org")
    assert (ada.name, ada.role) == ("", "member")


@pytest.mark.parametrize("action", ["profile", "delegate", "link", "deactivate"])
def test_a_tab_from_before_a_deactivation_says_that_it_changed_nothing(root, action):
    make.person(is_active=False)
    assert "nothing was changed" in root.post(ADA, {"do": action}, follow=True).text


def test_an_upgrade_reads_makers_and_leavers_from_the_log(root):
    ada = make.person(role="admin")
    tokens.create("Hers", ["factors:read"], actor=ada.acting())
    tokens.create("By command", ["factors:read"], actor=OPERATOR)
    people.deactivate(ada, actor=OPERATOR)
    left_at = get_person(ada.email).deactivated_at
    Token.objects.update(created_by=None)
    Person.objects.update(deactivated_at=None)

    import_module("attest.accounts.migrations.0004_makers_and_leavers_from_the_log").read_the_log(apps, None)
    assert dict(Token.objects.values_list("name", "created_by")) == {"Hers": ada.pk, "By command": None}
    assert get_person(ada.email).deactivated_at == left_at
