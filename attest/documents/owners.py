"""What the register knows about people and teams."""

from datetime import date

from django.db import transaction
from django.db.models import Count, Q
from msgspec import Struct

from attest.accounts.actions import people
from attest.accounts.models import Person
from attest.accounts.names import owner_name
from attest.accounts.ownership import people_behind
from attest.core.errors import Refused
from attest.documents import decisions
from attest.documents.models import Entry, Link, has_status
from attest.history.events import Actor


class Holding(Struct, frozen=True):
    """An owner's tracked documents that are not retired."""

    owner: str
    documents: int = 0
    lapsed: int = 0


def is_named(email: str) -> bool:
    """Whether a tracked document has this address as its owner or as a delegate."""
    delegated = Link.objects.filter(kind=Link.Kind.DELEGATE, value=email).values("document")
    return Entry.objects.live().filter(Q(owner=email) | Q(id__in=delegated)).exists()


def holdings(today: date, **among: str) -> dict[str, Holding]:
    """By owner, those with the most lapsed documents first."""
    owners = Entry.objects.live().filter(**among).exclude(owner="").values_list("owner")
    rows = owners.annotate(documents=Count("*"), lapsed=Count("id", has_status("lapsed", today)))
    return {row[0]: Holding(*row) for row in rows.order_by("-lapsed", "-documents", "owner")}


def hand_over(owner: str, heir: str, *, actor: Actor) -> int:
    """Only to someone who can answer for the documents, so that a slip of the keys does not orphan them."""
    if (heir := owner_name(heir)) == owner or not people_behind(heir) - {owner}:
        raise Refused("Name another active person's address, or a team that has someone else in it.", "heir")
    return decisions.hand_over(owner, heir, actor=actor)


@transaction.atomic
def deactivate(person: Person, heir: str, *, actor: Actor) -> int:
    """Returns how many documents went to the heir. With none named, they become orphans."""
    count = hand_over(person.email, heir, actor=actor) if heir else 0
    people.deactivate(person, actor=actor)
    return count
