"""`attest user`, `attest team` and `attest token`."""

import click

from attest.accounts.actions import people, teams, tokens
from attest.accounts.auth import admission, links
from attest.accounts.models import Role, Scope, Token
from attest.history.events import OPERATOR


@click.group()
def user() -> None:
    """Add and deactivate people, and print sign-in links."""


@user.command("add")
@click.argument("email")
@click.option("--role", type=click.Choice(Role.values, case_sensitive=False), help="A new person's default: member.")
@click.option("--name", default="", help="The name to show beside the address.")
def add_person(email: str, role: str | None, name: str) -> None:
    """Add a person, or set the role of one who is here."""
    person = people.add(email, role, name, actor=OPERATOR)
    click.echo(f"{person.email} has the role {person.role}.")


@user.command()
@click.argument("email")
def link(email: str) -> None:
    """Print a link that signs the person in once, within 15 minutes."""
    click.echo(links.for_person(admission.known(email, actor=OPERATOR), actor=OPERATOR))


@user.command()
@click.argument("email")
def deactivate(email: str) -> None:
    """End a person's access. The fallback owner stands in for their documents."""
    people.deactivate(person := admission.known(email, actor=OPERATOR), actor=OPERATOR)
    click.echo(f"{person.email} is deactivated.")


@user.command()
@click.argument("email")
def reactivate(email: str) -> None:
    """Let a deactivated person sign in again."""
    people.reactivate(person := people.get(email), actor=OPERATOR)
    click.echo(f"{person.email} is active.")


@click.group()
def team() -> None:
    """Add people to teams, or remove them."""


@team.command("add")
@click.argument("name", metavar="TEAM")
@click.argument("emails", metavar="EMAIL...", nargs=-1, required=True)
def add_members(name: str, emails: tuple[str, ...]) -> None:
    """Add people to a team. Anyone without an account gets one, as a member."""
    joined = teams.add(name, emails, actor=OPERATOR)
    click.echo(f"{joined.name}: {', '.join(joined.members.order_by('email').values_list('email', flat=True))}")


@team.command()
@click.argument("name", metavar="TEAM")
@click.argument("email")
def remove(name: str, email: str) -> None:
    """Take a person out of a team."""
    teams.remove(name, email, actor=OPERATOR)
    click.echo(f"{email} has left {name}.")


@click.group()
def token() -> None:
    """Create, list and revoke API tokens."""


@token.command()
@click.argument("name")
@click.option("--scope", "scopes", type=click.Choice(Scope.values), multiple=True, required=True)
@click.option("--user", "email", metavar="EMAIL", help="The person that it acts for. reviews:write needs one.")
def create(name: str, scopes: tuple[str, ...], email: str | None) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again."""
    person = None if email is None else admission.known(email, actor=OPERATOR)
    click.echo(tokens.create(name, scopes, person, actor=OPERATOR))


@token.command("list")
def list_tokens() -> None:
    """Print the prefix, name, person and scopes of each token in use, separated by tabs."""
    for one in tokens.usable().order_by("id"):
        click.echo("\t".join([one.prefix, one.name, one.person.email if one.person else "-", " ".join(one.scopes)]))


@token.command()
@click.argument("key", metavar="PREFIX_OR_NAME")
def revoke(key: str) -> None:
    """Stop a token from working."""
    click.echo(f"Revoked {tokens.revoke(key, Token.objects.all(), actor=OPERATOR)}.")
