"""Brings a source's records into the register, in short writes that are each whole and safe to repeat."""

import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from operator import attrgetter
from typing import TypeVar

from django.db import connection, transaction
from django.utils import timezone
from msgspec.structs import replace

from attest.core.errors import Conflict, Refused
from attest.history.events import Actor
from attest.history.log import Write, head, writing
from attest.imports import source_records, validation
from attest.imports.batch import Batch
from attest.imports.identity import id_clashes, moved_folder, named_pages, successors
from attest.imports.identity.moved_pages import MovedPages
from attest.imports.identity.renames import rename_records
from attest.imports.identity.table_editions import Edition
from attest.imports.inherited_owners import mark_empty_teams
from attest.imports.models import Source
from attest.imports.preview_rows import PreviewRows
from attest.imports.records import Findings, Listing, Record
from attest.imports.summary import Summary

BATCH = 3_000
# A writer that waits for SQLite's lock tries again every 100 ms, and is not queued. So an import pauses for it.
SECONDS_BETWEEN_PAUSES = 0.5
PAUSE_SECONDS = 0.105

Progress = Callable[[int, int], object]
T = TypeVar("T")


def import_records(
    source: str,
    listing: Listing,
    *,
    actor: Actor,
    dry_run: bool = False,
    progress: Progress | None = None,
    is_named: bool = True,
) -> Summary:
    """`progress` is told how many records are done, and of how many. A run that changes nothing leaves no trace.

    A source that is not `is_named` has only its file's name, which another table may have too.
    """
    summary = Summary(source, problems=list(listing.problems), notes=list(listing.notes))
    run = ImportRun(summary, len(listing.records), actor, dry_run, progress)
    records = validation.records_by_id(listing.records, summary)
    validation.check_room(source, records)

    edition = Edition(source, records) if listing.is_table else None
    if edition and not is_named:
        edition.check_is_same_table()
    move = _plan_move(listing, records, edition, summary)

    preview_rows = PreviewRows(summary, listing.records) if dry_run and listing.is_table else None
    merger = RecordMerger(run, edition.unchanged if edition else {}, preview_rows)
    del edition  # It may hold as many earlier rows as there are records.

    # What becomes of the records depends on the move, so a dry run makes it and takes it back.
    with _rolled_back() if move and dry_run else nullcontext():
        if move:
            move(run.actor)
        _merge_listing(merger, listing, records)
    return run.finish()


def set_location(source: str, location: str, *, move: bool, dry_run: bool = False) -> None:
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


class ImportRun:
    """One import's writes. The first that changes anything also logs the run."""

    def __init__(self, summary: Summary, size: int, actor: Actor, dry_run: bool, progress: Progress | None) -> None:
        _check_name(summary.source)
        self.summary = summary
        self.size = size
        self.actor = replace(actor, via="import")
        self.dry_run = dry_run
        self.progress = progress
        self.is_logged = False
        self.busy_since: float | None = None
        self.unlocked_at = 0.0

    def batches(self, items: Sequence[T]) -> Iterator[Sequence[T]]:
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
            self._pause_for_other_writers()
        with writing(self.actor) as write:
            yield write
            if write.has_changes and not self.is_logged:
                write.record("import", subject=self.summary.source, after={"records": self.size})
                self.is_logged = True
        self.unlocked_at = time.monotonic()

    def finish(self) -> Summary:
        self.summary.problems.sort(key=attrgetter("file", "line"))
        self.summary.revision = head().revision
        return self.summary

    def _pause_for_other_writers(self) -> None:
        if self.busy_since is None:
            self.busy_since = time.monotonic()
        elif time.monotonic() - self.busy_since > SECONDS_BETWEEN_PAUSES:
            # Preparing this batch took no lock, and so counts towards the pause.
            time.sleep(max(0, self.unlocked_at + PAUSE_SECONDS - time.monotonic()))
            self.busy_since = time.monotonic()


class RecordMerger:
    """Compares records with what their source said before, and hands those that differ to a `Batch`."""

    def __init__(self, run: ImportRun, unchanged: Mapping[str, Record], preview_rows: PreviewRows | None) -> None:
        """`unchanged` holds the records that have been compared already, by their ids."""
        self.run = run
        self.summary = run.summary
        self.unchanged = unchanged
        self.preview_rows = preview_rows

        # While the register holds only this source's documents, there are no URLs to match.
        self.only_source_at: int | None = None  # the revision at which that is known to be so
        revision = head().revision
        if run.size > BATCH and source_records.is_only_source(run.summary.source):
            self.only_source_at = revision

    def merge(self, records: Sequence[Record], listed: Container[str], findings: Mapping[str, Findings]) -> None:
        """Takes the lock only if one of the records has findings, or differs from what its source said before."""
        # Not comparing a table's rows twice saves a fifth of an import that changes nothing.
        unsure = [record for record in records if self.unchanged.get(record.id) is not record or record.id in findings]
        previous = source_records.load_values(self.summary.source, [record.id for record in unsure])
        changed = []
        values = {}
        for incoming in unsure:
            record, record_values = validation.with_json(incoming, self.summary)
            is_news = record.id not in previous or record.id in findings
            if is_news or _differs(record, record_values, previous[record.id]):
                changed.append(record)
                values[record.id] = record_values
        self.summary.unchanged += len(records) - len(changed)
        if self.preview_rows:
            self.preview_rows.note_stored(records)
        if not changed:
            return

        with self.run.writing() as write:
            is_only_source = write.revision == self.only_source_at
            batch = Batch(write, changed, self.summary, listed, findings, by_id_only=is_only_source)
            batch.merge(values)
            if self.preview_rows:
                self.preview_rows.note_merged(batch)
            if not self.run.dry_run:
                batch.save()
            self.only_source_at = write.revision if is_only_source else None


def _plan_move(
    listing: Listing, records: Mapping[str, Record], edition: Edition | None, summary: Summary
) -> Callable[[Actor], None] | None:
    """What has to be done first, if documents have other ids or paths in the source than they had."""
    if edition:
        new_ids = edition.new_ids
    else:
        new_ids = {} if listing.displaced else moved_folder.find_new_ids(summary.source, records)
    if new_ids:
        return partial(rename_records, new_ids, records, summary)

    moved_pages = MovedPages(summary, records, listing.displaced)
    return moved_pages.make_way if moved_pages.is_needed else None


@contextmanager
def _rolled_back() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def _merge_listing(merger: RecordMerger, listing: Listing, records: dict[str, Record]) -> None:
    run = merger.run
    source = run.summary.source
    if listing.is_table:
        records = id_clashes.without_clashes(records, run.summary)
        joined_ids = named_pages.find_documents_of_rows(records.values())
    else:
        records = mark_empty_teams(records)
        joined_ids = named_pages.find_documents_of_pages(source, records)
    records |= {record_id: replace(records[record_id], joins=public_id) for record_id, public_id in joined_ids.items()}

    for batch in run.batches(_in_merging_order(records, run.summary)):
        merger.merge(batch, records, listing.findings)
    if listing.complete and records:
        _mark_departures(merger, records)


def _in_merging_order(records: Mapping[str, Record], summary: Summary) -> list[Record]:
    """Sorted ids keep the indexes' pages together. Successors go in before what they supersede; departures last."""
    last = successors.resolve(records, summary)
    for record in records.values():
        if record.gone:
            last[record.id] = record
    first = [records[record_id] for record_id in sorted(records.keys() - last.keys())]
    return [*first, *last.values()]


def _mark_departures(merger: RecordMerger, listed: Mapping[str, Record]) -> None:
    run = merger.run
    departed = set(source_records.record_ids(run.summary.source)) - listed.keys()
    if run.dry_run:
        # A dry run has left renamed records under their former ids.
        departed -= {former_id for record in listed.values() for former_id in record.former_ids}

    unchanged = run.summary.unchanged
    for batch in run.batches([Record(id=record_id, gone=True) for record_id in sorted(departed)]):
        merger.merge(batch, listed, findings={})
    run.summary.unchanged = unchanged  # those that left in an earlier run do not count


def _differs(record: Record, values: str, previous_values: str) -> bool:
    if values == previous_values:
        return False
    filled = source_records.fill_silent_fields(record, source_records.from_json(previous_values))
    return source_records.to_json(filled) != previous_values


def _check_name(source: str) -> None:
    if not (0 < len(source) <= 200 and source.isprintable()):
        raise Refused("A source's name has 1 to 200 printable characters.", "source")
