"""Which people answer for which owners."""

from django.conf import settings
from django.db.models import Q

from attest.accounts.models import Person, Role
from attest.accounts.names import is_person, parse_owner


def own_names(email: str) -> set[str]:
    """The names under which this person owns documents: their address and their teams. Empty if deactivated."""
    names = {email}
    rows = Person.objects.filter(email=email).values_list("is_active", "teams__name", "leads__name")
    for is_active, team, led_team in rows:
        if not is_active:
            return set()
        names.update(name for name in (team, led_team) if name)
    return names


def delegators(email: str) -> set[str]:
    """The people who have asked this person to act for them."""
    return _active_addresses(Q(delegates__email=email))


def people_behind(owner: str) -> set[str]:
    """The addresses that answer for an owner. With none, its documents are orphans."""
    if not is_person(owner):
        return _active_addresses(Q(teams__name=owner) | Q(leads__name=owner))
    if Person.objects.filter(email=owner, is_active=False).exists():
        return set()
    return {owner}


def spokesperson(owner: str) -> str | None:
    """The address that speaks for an owner: the person themselves, or a team's lead."""
    addresses = people_behind(owner) if is_person(owner) else _active_addresses(Q(leads__name=owner))
    return next(iter(addresses), None)


def people_to_tell(owner: str) -> set[str]:
    """Who hears of what is done with an owner's document: its spokesperson, or else the fallback owner."""
    address = spokesperson(owner)
    return {address} if address else fallback_people()


def fallback_people() -> set[str]:
    """Who stands in for the owners of orphans: the fallback owner, or else the admins."""
    if settings.FALLBACK_OWNER:
        people = people_behind(parse_owner(settings.FALLBACK_OWNER))
        if people:
            return people
    return _active_addresses(Q(role=Role.ADMIN))


def _active_addresses(condition: Q) -> set[str]:
    return set(Person.objects.filter(condition, is_active=True).values_list("email", flat=True))
