"""The write path. A change and its events commit together, in order, under the counter's lock."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.utils import timezone

from attest.core import bulk
from attest.history import events
from attest.history.events import Actor, Event
from attest.history.models import Commit, Counter, LogEntry

COLUMNS = ("position", "body", "hash", "at", "kind", "document", "owner", "doc_class")
# Set after each write of this process, for whoever keeps a copy in memory to clear.
wrote = threading.Event()
_is_writing = ContextVar("is_writing", default=False)


class Head(NamedTuple):
    revision: int
    length: int


def head() -> Head:
    return Head(*Counter.objects.values_list("revision", "length").first() or (0, 0))


class Write:
    def __init__(self, actor: Actor, now: datetime, start: Head) -> None:
        self.actor, self.now, self.start = actor, now, start
        self.revision = start.revision
        self.events: list[Event] = []

    @property
    def next_position(self) -> int:
        return self.start.length + len(self.events)

    def revise(self) -> int:
        """The number under which this write's changed documents and policy are appended."""
        self.revision = self.start.revision + 1
        return self.revision

    def record(self, kind: str, **fields: Any) -> None:
        self.events.append(
            Event(
                position=self.next_position,
                at=self.now,
                kind=kind,
                salt=os.urandom(16).hex(),
                via=self.actor.via,
                actor=self.actor.email or None,
                actor_name=self.actor.name or None,
                **fields,
            )
        )


@contextmanager
def writing(actor: Actor) -> Iterator[Write]:
    """Writes do not nest. To make several of them one transaction, run them in turn inside `transaction.atomic`."""
    with _not_nested(), transaction.atomic():
        counter, _ = Counter.objects.select_for_update().get_or_create(pk=1)
        write = Write(actor, timezone.now(), Head(counter.revision, counter.length))
        yield write
        if write.revision != counter.revision:
            Commit.objects.create(revision=write.revision, at=write.now)
        at = connection.ops.adapt_datetimefield_value(write.now)
        bulk.insert(LogEntry, COLUMNS, [_row(event, at) for event in write.events])
        if (end := Head(write.revision, write.next_position)) != write.start:
            Counter.objects.update(revision=end.revision, length=end.length)
        transaction.on_commit(wrote.set)


@contextmanager
def _not_nested() -> Iterator[None]:
    """An inner write would take the positions that the outer one has already given to its own events."""
    if _is_writing.get():
        raise RuntimeError("Writes do not nest. Run them in turn, inside `transaction.atomic`.")
    token = _is_writing.set(True)
    try:
        yield
    finally:
        _is_writing.reset(token)


def searched_by(event: Event) -> list[str]:
    """The values of the columns that follow `at`."""
    return [event.kind, event.document or "", event.owner or "", event.doc_class or ""]


def _row(event: Event, at: object) -> tuple[object, ...]:
    body = events.encode(event)
    return event.position, body.decode(), events.leaf_hash(body), at, *searched_by(event)
