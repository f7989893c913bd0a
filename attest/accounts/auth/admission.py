"""Who may come in once they have proved an address. There is no open sign-up."""

from collections.abc import Set

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

from attest.accounts.actions import people, teams
from attest.accounts.auth.provider import Provider
from attest.accounts.models import Person, Role
from attest.accounts.names import address
from attest.core.errors import Forbidden
from attest.history.events import SYSTEM, Actor

PROVIDER = Actor(via="system", name="Identity provider")


def may_use_code(email: str) -> bool:
    named, person = _is_named(email), people.find(email)
    return person.is_active and not person.needs_provider if person else named


def by_code(email: str) -> Person:
    if not may_use_code(email):
        raise _unknown(email)
    return people.add(email, actor=SYSTEM)


def known(email: str, *, actor: Actor) -> Person:
    """An owner whom documents name gets their account when it is first needed."""
    return people.add(email, actor=actor) if _is_named(address(email)) else people.active(email)


def by_provider(provider: Provider, email: str, name: str, groups: Set[str]) -> Person:
    """Also brings the person's role and teams into line with their groups, even if they are then turned away."""
    vouched = bool(groups & (provider.roles.keys() | provider.teams.keys()))
    person, named = people.find(email), _is_named(email)
    if not (person.is_active if person else vouched or named):
        raise _unknown(email)
    with transaction.atomic():
        role, name = _role(provider, person, groups), "" if person and person.name else name
        person = people.add(email, role, name, actor=PROVIDER, by_group=not named)
        wanted = {team for group, team in provider.teams.items() if group in groups}
        for team in sorted(wanted):
            teams.add(team, [email], actor=PROVIDER)
        for left in person.teams.filter(name__in=set(provider.teams.values()) - wanted):
            teams.remove(left.name, email, actor=PROVIDER)
    if person.by_group and not vouched:
        raise _unknown(email)
    return person


def _role(provider: Provider, person: Person | None, groups: Set[str]) -> str:
    """The highest that a group gives. A role that no group is mapped to stays in the admins' hands."""
    held: set[str] = {role for group, role in provider.roles.items() if group in groups}
    if person and (person.role not in provider.roles.values() or people.is_last_admin(person)):
        held.add(person.role)
    return next((role for role in (Role.ADMIN, Role.AUDITOR) if role in held), Role.MEMBER)


def _is_named(email: str) -> bool:
    return bool(import_string(settings.IS_NAMED_BY_DOCUMENTS)(email))


def _unknown(email: str) -> Forbidden:
    return Forbidden(f"{email} has no access to Attest. Ask an admin for it.")
