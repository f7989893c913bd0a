"""The write path. A change and its events commit together, in order, under the counter's lock."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from attest.core import bulk, schema, suspension
from attest.history import events
from attest.history.events import Actor, Event
from attest.history.models import Commit, Counter, LogEntry
from attest.installation import shared_settings

COLUMNS = ("position", "body", "hash", "at", "kind", "document", "owner", "doc_class")

# Set after each write of this process, for whoever keeps a copy in memory to clear.
wrote = threading.Event()
_is_writing = ContextVar("is_writing", default=False)


class Head(NamedTuple):
    """The latest revision of the register, and the number of events in the log."""

    revision: int
    length: int


def head() -> Head:
    row = Counter.objects.values_list("revision", "length").first()
    if row is None:
        return Head(revision=0, length=0)
    return Head(*row)


class Write:
    """One change in the making: who makes it, when, and the events that it has recorded so far."""

    def __init__(self, actor: Actor, now: datetime, start: Head) -> None:
        self.actor = actor
        self.now = now
        self.start = start
        self.revision = start.revision
        self.events: list[Event] = []

    @property
    def next_position(self) -> int:
        return self.start.length + len(self.events)

    @property
    def has_changes(self) -> bool:
        return bool(self.events) or self.revision != self.start.revision

    def revise(self) -> int:
        """Returns the number under which this write's changed documents and policy are appended."""
        self.revision = self.start.revision + 1
        return self.revision

    def record(self, kind: str, **fields: Any) -> Event:
        event = Event(
            position=self.next_position,
            at=self.now,
            kind=kind,
            salt=os.urandom(16).hex(),
            via=self.actor.via,
            actor=self.actor.email or None,
            actor_name=self.actor.name or None,
            **fields,
        )
        self.events.append(event)
        return event


@contextmanager
def writing(actor: Actor) -> Iterator[Write]:
    """Opens a write. To make several writes one transaction, run them in turn inside `transaction.atomic`."""
    with _refuse_nesting(), suspension.put_off(), transaction.atomic():
        # This process may have outlived an upgrade. First, as an upgrade locks the table that this reads first.
        schema.check_not_upgraded()
        counter = lock_register()
        # Or a change of a setting, which holds that lock.
        shared_settings.check()
        write = Write(actor, timezone.now(), Head(counter.revision, counter.length))
        yield write

        if write.revision != counter.revision:
            Commit.objects.create(revision=write.revision, at=write.now)
        if write.has_changes:
            _append_events(write)
            Counter.objects.update(revision=write.revision, length=write.next_position)
        transaction.on_commit(wrote.set)


def lock_register() -> Counter:
    """Takes the lock that every write takes first. Until the transaction ends, no document changes or is deleted."""
    counter, _ = Counter.objects.select_for_update().get_or_create(pk=1)
    return counter


def searched_by(event: Event) -> list[str]:
    """The values of the columns that follow `at`."""
    return [event.kind, event.document or "", event.owner or "", event.doc_class or ""]


@contextmanager
def _refuse_nesting() -> Iterator[None]:
    """An inner write would take the positions that the outer one has already given to its own events."""
    if _is_writing.get():
        raise RuntimeError("Writes do not nest. Run them in turn, inside `transaction.atomic`.")
    token = _is_writing.set(True)
    try:
        yield
    finally:
        _is_writing.reset(token)


def _append_events(write: Write) -> None:
    at = bulk.datetime_adapter()(write.now)
    rows = []
    for event in write.events:
        body = events.encode(event)
        rows.append((event.position, body.decode(), events.leaf_hash(body), at, *searched_by(event)))
    bulk.insert(LogEntry, COLUMNS, rows)
