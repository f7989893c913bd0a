"""A decision that arrives twice in a row is one decision."""

from datetime import timedelta

from attest.documents import former_ids
from attest.documents.models import Document
from attest.history.events import Event
from attest.history.log import Write

WINDOW = timedelta(seconds=5)


def latest_event(document: Document) -> Event | None:
    """A change of id, or a correction to the record of a review, decides nothing and does not count."""
    entries = former_ids.log_entries_of(document)
    entry = entries.exclude(kind__in=["id_changed", "correction"]).order_by("position").last()
    return entry.event() if entry else None


def first_click(write: Write, document: Document, kind: str) -> Event | None:
    """The document's latest event, if it is of this kind and the same actor made it a moment ago."""
    event = latest_event(document)
    if event and event.kind == kind and is_by_same_actor(write, event) and is_recent(write, event):
        return event
    return None


def is_second_click(write: Write, document: Document, kind: str, comment: str) -> bool:
    first = first_click(write, document, kind)
    return first is not None and (first.comment or "") == comment


def is_by_same_actor(write: Write, event: Event) -> bool:
    return (event.actor or "") == write.actor.email and event.via == write.actor.via


def is_recent(write: Write, event: Event) -> bool:
    """The first click may have reached a machine whose clock is a little ahead."""
    return abs(write.now - event.at) < WINDOW
