"""Brings a source's records into the register, in short writes that are each whole and safe to repeat."""

import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import TypeVar

from django.db import connection
from django.utils import timezone
from msgspec.structs import replace

from attest.core.errors import Conflict, Refused
from attest.documents.models import Source
from attest.history.events import Actor
from attest.history.log import Write, head, writing
from attest.imports import source_records, successors, validation
from attest.imports.batch import Batch
from attest.imports.records import Listing, Record, Summary

BATCH = 3_000
# A writer that waits for SQLite's lock tries again every 100 ms, and is not queued.
TURN, GAP = 0.5, 0.105

Progress = Callable[[int, int], object]
T = TypeVar("T")


def import_records(
    source: str, listing: Listing, *, actor: Actor, dry_run: bool = False, progress: Progress | None = None
) -> Summary:
    """`progress` is told how many records are done, and of how many. A run that changes nothing leaves no trace."""
    summary = Summary(source, problems=list(listing.problems), notes=list(listing.notes))
    run = Run(summary, len(listing.records), actor, dry_run, progress)
    records = validation.by_id(listing.records, summary)
    validation.check_room(source, records)
    superseded = successors.resolved(records, summary)
    # Sorted ids keep the indexes' pages together. Successors go in before what they supersede; departures last.
    last = superseded | {one: record for one, record in records.items() if record.gone}
    ordered = [*map(records.__getitem__, sorted(records.keys() - last.keys())), *last.values()]
    for part in run.parts(ordered):
        run.merge(part, records)
    if listing.complete and records:
        _mark_departures(run, records)
    return run.finished()


def _mark_departures(run: "Run", listed: Mapping[str, Record]) -> None:
    left = set(source_records.record_ids(run.summary.source)) - listed.keys()
    if run.dry_run:  # which has not moved the claims of what was renamed
        left -= {one for record in listed.values() for one in record.former_ids}
    unchanged = run.summary.unchanged
    for part in run.parts([Record(id=one, gone=True) for one in sorted(left)]):
        run.merge(part, listed)
    run.summary.unchanged = unchanged  # those that left in an earlier run do not count


def settle(source: str, location: str, *, move: bool, dry_run: bool = False) -> None:
    """Ties a source to a folder, so that another of the same name cannot make its documents leave."""
    _check_name(source)
    known = Source.objects.filter(name=source).values_list("location", flat=True).first()
    if known not in (None, location) and not move:
        raise Conflict(
            f"The source {source!r} is {known or 'not a folder'}. If this is another one, give it its own name "
            f"(--source NAME). If it is the same one in a new place, say --source {source}.",
            "source",
        )
    if known != location and not dry_run:
        Source.objects.update_or_create(name=source, defaults={"location": location})


class Run:
    """One import's writes. The first that changes anything also logs the run."""

    def __init__(self, summary: Summary, size: int, actor: Actor, dry_run: bool, progress: Progress | None) -> None:
        _check_name(summary.source)
        self.summary, self.size, self.actor = summary, size, replace(actor, via="import")
        self.dry_run, self.progress, self.logged = dry_run, progress, False
        self.busy_since: float | None = None
        # The revision at which the register is known to hold only this source's documents.
        revision = head().revision
        self.alone_at = revision if size > BATCH and source_records.are_all(summary.source) else None

    def parts(self, items: Sequence[T]) -> Iterator[Sequence[T]]:
        for start in range(0, len(items), BATCH):
            yield items[start : start + BATCH]
            if self.progress:
                self.progress(min(start + BATCH, len(items)), len(items))

    @contextmanager
    def writing(self) -> Iterator[Write]:
        if self.dry_run:
            yield Write(self.actor, timezone.now(), head())
            return
        if connection.vendor == "sqlite":
            self._give_others_a_turn()
        with writing(self.actor) as write:
            yield write
            if not self.logged and (write.events or write.revision != write.start.revision):
                write.record("import", subject=self.summary.source, after={"records": self.size})
                self.logged = True

    def merge(self, records: Sequence[Record], listed: Container[str]) -> None:
        """Takes the lock only if one of the records differs from its claim."""
        known = source_records.load(self.summary.source, [record.id for record in records])
        screened = [validation.claimed(record, self.summary) for record in records]
        changed = [
            (one, text) for one, text in screened if one.id not in known or _differs(one, text, known[one.id][1])
        ]
        self.summary.unchanged += len(records) - len(changed)
        if changed:
            with self.writing() as write:
                alone = write.revision == self.alone_at
                batch = Batch(write, changed, self.summary, listed, alone)
                if not self.dry_run:
                    batch.save()
                self.alone_at = write.revision if alone else None

    def _give_others_a_turn(self) -> None:
        if self.busy_since is None:
            self.busy_since = time.monotonic()
        elif time.monotonic() - self.busy_since > TURN:
            time.sleep(GAP)
            self.busy_since = time.monotonic()

    def finished(self) -> Summary:
        self.summary.problems.sort(key=attrgetter("file", "line"))
        self.summary.revision = head().revision
        return self.summary


def _differs(record: Record, text: str, last: str) -> bool:
    return text != last and source_records.text(source_records.filled(record, source_records.decode(last))) != last


def _check_name(source: str) -> None:
    if not (0 < len(source) <= 200 and source.isprintable()):
        raise Refused("A source's name has 1 to 200 printable characters.", "source")
