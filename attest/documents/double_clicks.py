"""A decision that arrives twice in a row is one decision."""

from datetime import timedelta

from attest.documents.document import Document
from attest.history.events import Event
from attest.history.log import Write
from attest.history.models import LogEntry

WINDOW = timedelta(seconds=5)


def first_click(write: Write, document: Document, kind: str) -> Event | None:
    """The document's latest event, if it is of this kind and the same actor made it a moment ago."""
    latest = LogEntry.objects.filter(document=document.id).order_by("-position")[:1].events()
    return next(
        (one for one in latest if one.kind == kind and by_same_actor(write, one) and just_now(write, one)), None
    )


def by_same_actor(write: Write, event: Event) -> bool:
    return (event.actor or "", event.via) == (write.actor.email, write.actor.via)


def just_now(write: Write, event: Event) -> bool:
    return write.now - event.at < WINDOW
