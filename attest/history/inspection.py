"""The check of the live log: against its hashes, its search columns and every checkpoint that it has issued."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import msgspec
from django.db import connection
from django.db.models import Max

from attest.core.clock import horizon
from attest.history import events, guards, reading
from attest.history.log import COLUMNS, head, searched_by
from attest.history.models import Inspection, Issued, LogEntry, Tile
from attest.history.proofs.tree import Frontier
from attest.history.signing import TILE_SIZE


def inspect(day: date) -> Inspection:
    """Checks the whole log, and saves the result under this day."""
    size = head().length
    problem = _find_first_problem()
    inspection, _ = Inspection.objects.update_or_create(day=day, defaults={"size": size, "problem": problem})
    return inspection


def latest() -> Inspection | None:
    return Inspection.objects.filter(day__lte=horizon().date()).order_by("day").last()


def latest_problem() -> str:
    """Returns what the latest check found wrong, if anything. One small query."""
    inspection = latest()
    return inspection.problem if inspection else ""


def _find_first_problem() -> str:
    # The length is read last, so that a write during the check is never taken for a fault.
    checkpoint_roots = dict(Issued.objects.values_list("size", "root"))
    tile_roots = dict(Tile.objects.values_list("number", "hash"))
    last_position = LogEntry.objects.aggregate(last=Max("position", default=-1))["last"]
    length = head().length

    tree = Frontier()
    tile = Frontier()
    for row in _read_rows(length):
        if row.position != tree.size:
            return f"Event {tree.size} was removed."
        if problem := _find_problem_in_row(row):
            return problem

        tree.add(row.hash)
        if tree.size in checkpoint_roots and checkpoint_roots[tree.size] != tree.root():
            return f"The first {tree.size} events were rewritten: they no longer match their checkpoint."

        tile.add(row.hash)
        if tile.size == TILE_SIZE:
            stored_root = tile_roots.get(row.position // TILE_SIZE)
            if stored_root is not None and stored_root != tile.root():
                first = tree.size - TILE_SIZE
                return f"Events {first} to {row.position} were rewritten: they no longer match their hash."
            tile = Frontier()

    if tree.size < max([length, *checkpoint_roots]):
        return f"The tail was cut: event {tree.size} and all after it were removed."
    if last_position >= length:
        return f"Event {last_position} was inserted past the log's end."

    missing = guards.find_missing(connection)
    if missing:
        return f"The database no longer guards the history: the trigger {min(missing)} is missing or switched off."
    return ""


def _read_rows(length: int) -> Iterator[Any]:
    """Yields the first `length` rows of the log, as named tuples."""
    for batch in reading.batches(LogEntry.objects.filter(position__lt=length)):
        yield from batch.values_list(*COLUMNS, named=True)


def _find_problem_in_row(row: Any) -> str:
    body = row.body.encode()
    if events.leaf_hash(body) != row.hash:
        return f"Event {row.position} was edited."

    try:
        event = events.decode(body)
    except msgspec.DecodeError:
        return f"Event {row.position} was edited: it can no longer be read."

    if event.position != row.position:
        return f"Events were reordered: event {event.position} stands in the place of event {row.position}."
    if row.at != event.at or [row.kind, row.document, row.owner, row.doc_class] != searched_by(event):
        return f"The search columns of event {row.position} were edited, so a filtered export may leave it out."
    return ""
