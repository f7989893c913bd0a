"""What the register knows about people and teams."""

from datetime import date

from django.db.models import Count, Q
from msgspec import Struct

from attest.documents.models import Delegation, Document, has_status


class Holding(Struct, frozen=True):
    """An owner's tracked documents that are not retired."""

    owner: str
    documents: int = 0
    lapsed: int = 0


def is_named(email: str) -> bool:
    """Whether a tracked document has this address as its owner or as a delegate."""
    delegated = Delegation.objects.filter(delegate__name=email).values("document")
    return Document.objects.live().filter(Q(owner__name=email) | Q(pk__in=delegated)).exists()


def holdings(today: date, owner: str | None = None) -> dict[str, Holding]:
    """By owner, those with the most lapsed documents first."""
    documents = Document.objects.live().filter(owner__isnull=False)
    if owner is not None:
        documents = documents.owned_by(owner)
    rows = (
        documents.values_list("owner__name")
        .annotate(documents=Count("*"), lapsed=Count("pk", filter=has_status("lapsed", today)))
        .order_by("-lapsed", "-documents", "owner__name")
    )
    return {name: Holding(name, count, lapsed) for name, count, lapsed in rows}
