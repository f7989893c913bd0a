"""Who may come in once they have proved an address. There is no open sign-up."""

from collections.abc import Set

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from attest.accounts.actions import people, teams
from attest.accounts.auth import overage
from attest.accounts.auth.provider import Provider
from attest.accounts.models import Person, Role
from attest.accounts.names import parse_address
from attest.accounts.selectors import find_person, get_active_person, is_last_admin
from attest.core.errors import Forbidden
from attest.history.events import SYSTEM, Actor

PROVIDER = Actor(via="system", name="Identity provider")


class NoAccess(Forbidden):
    def __init__(self, email: str) -> None:
        super().__init__(f"{email} has no access to Attest. Ask an admin for it.")


def may_use_code(email: str) -> bool:
    # Both are always looked up, so that the time taken does not tell who has an account.
    is_named = _is_named_by_documents(email)
    person = find_person(email)

    if person is None:
        return is_named
    return person.is_active and not person.needs_provider


def admit_by_code(email: str) -> Person:
    if not may_use_code(email):
        raise NoAccess(email)
    return people.add(email, actor=SYSTEM)


def get_or_add_person(email: str, *, actor: Actor) -> Person:
    """Returns an active person. An owner whom documents name gets their account when it is first needed."""
    if _is_named_by_documents(parse_address(email)):
        return people.add(email, actor=actor)
    return get_active_person(email)


def admit_by_provider(provider: Provider, email: str, name: str, groups: Set[str]) -> Person:
    """Also brings the person's role and teams into line with their groups, even if they are then turned away."""
    overage.forget(email)
    in_known_group = any(group in provider.roles or group in provider.teams for group in groups)
    is_named = _is_named_by_documents(email)
    person = find_person(email)

    may_enter = person.is_active if person else (in_known_group or is_named)
    if not may_enter:
        raise NoAccess(email)

    if person and person.name:
        name = ""  # the provider's name never replaces one that is set
    with transaction.atomic():
        role = _choose_role(provider, person, groups)
        person = people.add(email, role, name, actor=PROVIDER, by_group=not is_named)
        _sync_teams(provider, person, groups)

    if person.by_group and not in_known_group:
        raise NoAccess(email)
    return person


def admit_with_unknown_groups(email: str, name: str) -> Person:
    """Changes no role and no team, and lets in only those who need no group."""
    overage.record(email, timezone.now())
    person = find_person(email)
    if person and not person.is_active:
        raise NoAccess(email)

    needs_group = person.by_group if person else not _is_named_by_documents(email)
    if needs_group:
        raise Forbidden(
            "You are in more groups than your identity provider will send, so Attest cannot tell whether you may "
            "come in. Ask an admin to look into it."
        )

    if person and person.name:
        return person
    return people.add(email, name=name, actor=PROVIDER)


def _choose_role(provider: Provider, person: Person | None, groups: Set[str]) -> str:
    """Returns the highest that a group gives. A role that no group is mapped to stays in the admins' hands."""
    roles: set[str] = {role for group, role in provider.roles.items() if group in groups}
    if person and (person.role not in provider.roles.values() or is_last_admin(person)):
        roles.add(person.role)

    if Role.ADMIN in roles:
        return Role.ADMIN
    if Role.AUDITOR in roles:
        return Role.AUDITOR
    return Role.MEMBER


def _sync_teams(provider: Provider, person: Person, groups: Set[str]) -> None:
    """Joins and leaves the teams that groups are mapped to. Other teams stay as they are."""
    to_join = {team for group, team in provider.teams.items() if group in groups}
    to_leave = set(provider.teams.values()) - to_join

    for name in sorted(to_join):
        teams.add(name, [person.email], actor=PROVIDER)
    for team in person.teams.filter(name__in=to_leave):
        teams.remove(team.name, person.email, actor=PROVIDER)


def _is_named_by_documents(email: str) -> bool:
    """Asks the documents app, through a setting because that app imports this one."""
    is_named = import_string(settings.IS_NAMED_BY_DOCUMENTS)
    return bool(is_named(email))
