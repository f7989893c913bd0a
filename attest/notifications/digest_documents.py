"""Which documents a person's digest names. Only those are loaded, and the database counts the rest."""

from collections.abc import Collection
from datetime import date

from django.db.models import Count
from msgspec import Struct

from attest.accounts import ownership
from attest.core import bulk
from attest.documents import permissions, queue
from attest.documents.models import Document, DocumentQuerySet
from attest.documents.queue import QueueItem
from attest.notifications import escalation

MAX_ITEMS = 10
PLACES_FOR_ESCALATED = 5
MAX_VACANT_OWNERS = 3


class Backlog(Struct, frozen=True, kw_only=True):
    """All that is pressing for a person. It is counted, and none of it is loaded."""

    own: DocumentQuerySet  # the person's queue
    own_count: int
    escalated: DocumentQuerySet
    in_both: Collection[str]  # public ids: a team's document is in its lead's queue too
    of_others: DocumentQuerySet  # the escalated that are not the person's own
    of_others_count: int
    is_fallback: bool


class DigestDocuments(Struct, frozen=True, kw_only=True):
    """The part of a backlog that a digest names."""

    backlog: Backlog
    own: list[QueueItem]  # from the person's queue
    escalated: list[QueueItem]  # from the queues of others
    linked_pks: set[int]  # those of `own` that a link may reach; the others take an admin's role
    orphan_pks: set[int]  # those of `own` for which the person only stands in
    vacant_owners: list[tuple[str | None, int]]  # those with the most orphans, and how many each has


def find_backlog(email: str, today: date) -> Backlog | None:
    """Returns None if nothing is pressing."""
    is_fallback = email in ownership.fallback_people()
    own, own_count = _find_own(email, today)
    escalated = escalation.escalated_documents(email, today, is_fallback=is_fallback)
    # Not a subquery, which would nest deeper than SQLite can parse.
    in_both = (escalated & own).primary_keys()
    of_others = escalated.exclude(public_id__in=bulk.among(in_both))
    backlog = Backlog(
        own=own,
        own_count=own_count,
        escalated=escalated,
        in_both=in_both,
        of_others=of_others,
        of_others_count=of_others.count(),
        is_fallback=is_fallback,
    )
    return backlog if backlog.own_count or backlog.of_others_count else None


def choose_documents(email: str, today: date) -> DigestDocuments | None:
    """Returns None if nothing is pressing."""
    backlog = find_backlog(email, today)
    if backlog is None:
        return None

    own = _choose_own(backlog, today)
    escalated = []
    # The query that orders documents is costly to build even if it finds none.
    if backlog.of_others_count:
        escalated = queue.list_first_items(backlog.of_others, today, MAX_ITEMS - len(own))

    orphan_pks = set()
    vacant_owners = []
    if backlog.is_fallback:
        orphans = backlog.own.orphaned()
        orphan_pks = _select_pks(orphans, own)
        by_owner = orphans.values_list("owner__name").annotate(count=Count("pk")).order_by("-count", "owner__name")
        vacant_owners = list(by_owner[:MAX_VACANT_OWNERS])

    return DigestDocuments(
        backlog=backlog,
        own=own,
        escalated=escalated,
        linked_pks=_select_linked_pks(email, own),
        orphan_pks=orphan_pks,
        vacant_owners=vacant_owners,
    )


def _find_own(email: str, today: date) -> tuple[DocumentQuerySet, int]:
    """What is pressing in the person's queue, and its count."""
    own = queue.pressing_documents(queue.asked_of(email), today, reader=email)
    first_pks = list(own.values_list("pk", flat=True)[: bulk.SHORT_LIST])
    if len(first_pks) == bulk.SHORT_LIST:
        return own, own.count()
    # Later queries then need not compile the long condition again, which saves 7% of a digest.
    return Document.objects.filter(pk__in=first_pks), len(first_pks)


def _choose_own(backlog: Backlog, today: date) -> list[QueueItem]:
    """Places are reserved for escalated documents. One that is also in the person's queue takes such a place."""
    reserved = []
    if backlog.in_both or backlog.of_others_count:
        reserved = queue.list_first_items(backlog.escalated, today, PLACES_FOR_ESCALATED)

    reserved_own = [item for item in reserved if item.document.public_id in backlog.in_both]
    unreserved = backlog.own.exclude(pk__in=[item.document.pk for item in reserved_own])
    return queue.list_first_items(unreserved, today, MAX_ITEMS - len(reserved)) + reserved_own


def _select_linked_pks(email: str, items: list[QueueItem]) -> set[int]:
    """Only a draft can be in someone's queue without their answering for it."""
    drafts = [item for item in items if item.status == "draft"]
    pks = {item.document.pk for item in items if item.status != "draft"}
    if drafts:
        pks |= _select_pks(permissions.assigned_to(email), drafts)
    return pks


def _select_pks(documents: DocumentQuerySet, items: list[QueueItem]) -> set[int]:
    """The primary keys of those items that are among the documents."""
    return set(documents.filter(pk__in=[item.document.pk for item in items]).values_list("pk", flat=True))
