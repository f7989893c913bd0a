"""Which people answer for which owners."""

from django.conf import settings
from django.db.models import Q

from attest.accounts.actions.people import admins
from attest.accounts.models import Person, Team
from attest.accounts.names import is_person, owner_name


def own_names(email: str) -> set[str]:
    """The owners that this person is: their address and their teams. A deactivated person is none."""
    rows = Person.objects.filter(email=email).values_list("is_active", "teams__name", "leads__name")
    if not all(active for active, *_ in rows):
        return set()
    return {email} | {team for _, *teams in rows for team in teams if team}


def delegators(email: str) -> set[str]:
    """The people who have asked this person to act for them."""
    return set(Person.objects.filter(is_active=True, delegates__email=email).values_list("email", flat=True))


def people_behind(owner: str) -> set[str]:
    """The addresses that answer for an owner. With none, its documents are orphans."""
    if is_person(owner):
        return set() if Person.objects.filter(email=owner, is_active=False).exists() else {owner}
    active = Person.objects.filter(Q(teams__name=owner) | Q(leads__name=owner), is_active=True)
    return set(active.values_list("email", flat=True))


def fallback_people() -> set[str]:
    """Who stands in for the owners of orphans."""
    if settings.FALLBACK_OWNER and (people := people_behind(owner_name(settings.FALLBACK_OWNER))):
        return people
    return set(admins().values_list("email", flat=True))


def nobody_behind_owner() -> Q:
    """`people_behind` is empty, as a condition on a column named `owner`."""
    staffed = Team.objects.filter(Q(members__is_active=True) | Q(lead__is_active=True)).values("name")
    team = ~Q(owner__contains="@") | Q(owner__startswith="@")
    return (team & ~Q(owner__in=staffed)) | Q(owner__in=Person.objects.filter(is_active=False).values("email"))
