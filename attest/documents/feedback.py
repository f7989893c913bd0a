"""What people have said of a document and is still open: readers' flags, requests for changes, and “not mine”."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from msgspec import Struct

from attest.core.clock import horizon
from attest.documents import former_ids
from attest.documents.models import Document, Flag, Review
from attest.history.events import Event
from attest.history.models import LogEntry, LogEntryQuerySet


class ChangeRequest(Struct, frozen=True):
    reviewer: str
    at: datetime
    comment: str


def find_open_requests(documents: Iterable[Document]) -> dict[int, list[ChangeRequest]]:
    """The “needs changes” reviews of each document's open task, the earliest first, by the document's primary key.

    A task that a source has set has none.
    """
    pks = [document.pk for document in documents if document.needs_changes and not document.retired]
    reviews = Review.objects.not_overtaken().filter(document__in=pks, outcome="needs_changes")

    requests: dict[int, list[ChangeRequest]] = defaultdict(list)
    for review in reviews.select_related("event").order_by("reviewed_at", "pk"):
        event = review.event.event()
        # A source can close a task with a review that is dated before the request, or with none.
        opens_task = "needs_changes" in (event.before or {})
        if opens_task:
            requests[review.document_id].clear()
        requests[review.document_id].append(ChangeRequest(review.reviewer, review.reviewed_at, event.comment or ""))
    return dict(requests)


def find_open_flags(documents: Collection[Document]) -> dict[int, list[Flag]]:
    """By the document's primary key, the earliest first."""
    flags = defaultdict(list)
    for flag in Flag.objects.open().filter(document__in=documents).order_by("pk"):
        flags[flag.document_id].append(flag)
    return dict(flags)


def find_objections(documents: Collection[Document]) -> dict[int, list[Event]]:
    """By the document's primary key, each “not mine” since its last review that has left it with its present owner."""
    by_id = {document.public_id: document for document in documents}
    id_history = former_ids.load(by_id)
    entries = LogEntry.objects.filter(document__in={*by_id, *id_history.touched_ids})

    objections = defaultdict(list)
    for event in select_not_mine(_list_not_mine_and_undos(entries)):
        document = by_id.get(id_history.at_position(event.document or "", event.position) or "")
        if document is None or event.position < (document.last_review_id or 0):
            continue
        if event.subject == event.owner == document.owner_name:
            objections[document.pk].append(event)
    return dict(objections)


def list_not_mine_since(moment: datetime) -> list[Event]:
    return select_not_mine(list_not_mine_and_undos_since(moment))


def list_not_mine_and_undos_since(moment: datetime) -> list[Event]:
    return _list_not_mine_and_undos(LogEntry.objects.filter(at__range=(moment, horizon())))


def _list_not_mine_and_undos(entries: LogEntryQuerySet) -> list[Event]:
    # Sorted here, as PostgreSQL might walk the whole log to get this order.
    return sorted(entries.filter(kind__in=["not_mine", "undone"]).events(), key=lambda event: event.position)


def select_not_mine(events: list[Event]) -> list[Event]:
    """Each “not mine” among the events that none of them has undone."""
    undone = {event.subject for event in events if event.kind == "undone"}
    return [event for event in events if event.kind == "not_mine" and str(event.position) not in undone]
