"""What the register knows about people and teams."""

from datetime import date

from django.db.models import Q
from msgspec import Struct

from attest.accounts.models import Owner
from attest.documents.counts import count_statuses_by
from attest.documents.filters import Figure, Filters
from attest.documents.models import Delegation, Document

LIVE = Filters(only=("live",))
OVERDUE = Filters(only=("overdue",))


class OwnerCounts(Struct, frozen=True):
    """An owner's tracked documents that are not retired."""

    owner: str
    count: int
    overdue_count: int

    @property
    def documents(self) -> Figure:
        return Figure(self.count, LIVE.for_owner(self.owner))

    @property
    def overdue(self) -> Figure:
        return Figure(self.overdue_count, OVERDUE.for_owner(self.owner))


def is_named(email: str) -> bool:
    """Whether a tracked document has this address as its owner or as a delegate."""
    delegated = Delegation.objects.filter(delegate__name=email).values("document")
    return Document.objects.live().filter(Q(owner__name=email) | Q(pk__in=delegated)).exists()


def count_documents(today: date, owner: str | None = None) -> dict[str, OwnerCounts]:
    """By owner, those with the most overdue documents first."""
    documents = Document.objects.all() if owner is None else Document.objects.owned_by(owner)
    by_pk = count_statuses_by("owner", documents, today)
    names = dict(Owner.objects.values_list("pk", "name"))

    found = [OwnerCounts(names[pk], counts.live, counts.overdue) for pk, counts in by_pk.items() if pk and counts.live]
    found.sort(key=lambda counts: (-counts.overdue_count, -counts.count, counts.owner))
    return {counts.owner: counts for counts in found}
