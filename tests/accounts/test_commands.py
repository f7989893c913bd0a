import re
import shlex

import pytest
from click.testing import CliRunner
from django.test import Client

from attest.accounts.commands import team, token
from attest.accounts.models import Person, Team, Token
from attest.core.errors import Refused
from attest.documents.commands import user
from attest.history.models import LogEntry
from tests import make
from tests.services import ROOT

pytestmark = pytest.mark.django_db
GROUPS = {"user": user, "team": team, "token": token}


def attest(line):
    group, *arguments = shlex.split(line)
    result = CliRunner().invoke(GROUPS[group], arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def kinds():
    return list(LogEntry.objects.order_by("position").values_list("kind", flat=True))


def test_the_commands_in_the_manual_work_in_their_order():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/reference/people.md").read_text(), re.DOTALL)
    for line in "".join(blocks).splitlines():
        assert attest(line.removeprefix("attest "))
    assert {"person_added", "team_left", "token_revoked", "person_reactivated"} <= set(kinds())


def test_a_person_is_a_member_by_default_and_one_person_in_any_letter_case():
    attest("user add Ada@Example.org")
    attest("user add ' ADA@example.ORG '")
    assert list(Person.objects.values_list("email", "role")) == [("ada@example.org", "member")]
    assert kinds() == ["person_added"]


def test_adding_someone_again_changes_their_role_only_if_one_is_given():
    attest("user add ada@example.org --role auditor --name Ada")
    attest("user add ada@example.org")
    attest("team add '#platform' ada@example.org")
    assert list(Person.objects.values_list("name", "role")) == [("Ada", "auditor")]
    attest("user add ada@example.org --role member")
    event = LogEntry.objects.filter(kind="role_changed").events()[0]
    assert (event.via, event.before, event.after) == ("cli", {"role": "auditor"}, {"role": "member"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("user add ada", "not an e-mail address"),
        ("user add a@example.org,b@example.org", "not one name"),
        ("user add ada@example.org --name '\x1b[2J'", "control characters"),
        ("user add root@example.org --role member", "only admin"),
        ("user add gone@example.org", "deactivated"),
        ("user deactivate root@example.org", "only admin"),
        ("user link nobody@example.org", "has no account"),
        ("user link gone@example.org", "deactivated"),
        ("team add ada@example.org bob@example.org", "not a team's name"),
        ("team add '#platform' ada@example.org oops", "'oops' is not an e-mail address"),
        ("team remove '#platform' root@example.org", "not in the team"),
        ("token create bot --scope reviews:write", "--user"),
        ("token create bot --scope factors:read --user gone@example.org", "deactivated"),
        ("token create ' ' --scope factors:read", "a name"),
        ("token revoke nothing", "No token"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(line, cause):
    make.admin()
    make.person("gone@example.org", is_active=False)
    with pytest.raises(Refused, match=cause):
        attest(line)
    assert (Person.objects.count(), Team.objects.count(), Token.objects.count(), kinds()) == (2, 0, 0, [])


def test_a_team_is_spelled_as_documents_spell_it():
    attest("team add https://git.example.org/orgs/acme/teams/Platform Ada@example.org bob@example.org")
    assert attest("team add PLATFORM ada@example.org") == "platform: ada@example.org, bob@example.org\n"
    assert kinds().count("team_joined") == 2


def test_an_imported_owner_can_be_given_a_link():
    make.lapsed(owner="ada@example.org")
    browser = Client()
    browser.post(attest("user link Ada@example.org").strip())
    assert browser.get("/account").context["user"].email == "ada@example.org"


def test_a_token_is_printed_alone_and_kept_nowhere():
    (secret,) = attest("token create search --scope factors:read").splitlines()
    stored = str([*Token.objects.values(), *LogEntry.objects.values("body")]) + attest("token list")
    assert secret[:15] in stored
    assert secret[15:] not in stored


def test_of_two_tokens_with_one_name_the_prefix_says_which_to_revoke():
    first, second = (attest("token create search --scope factors:read") for _ in range(2))
    with pytest.raises(Refused, match=first[:15]):
        attest("token revoke search")
    attest(f"token revoke {first[:15]}")
    assert attest("token list") == f"{second[:15]}\tsearch\t-\tfactors:read\n"
