"""The check of the live log: against its hashes, its search columns and every checkpoint that it has issued."""

from collections.abc import Iterator
from datetime import date

import msgspec
from django.db import connection
from django.db.models import Max

from attest.history import events, guards, reading
from attest.history.log import COLUMNS, head, searched_by
from attest.history.models import Inspection, Issued, LogEntry, Tile
from attest.history.proofs.tree import Frontier
from attest.history.signing import TILE


def inspect(day: date) -> Inspection:
    found = {"size": head().length, "problem": next(problems(), "")}
    return Inspection.objects.update_or_create(day=day, defaults=found)[0]


def latest() -> Inspection | None:
    return Inspection.objects.order_by("day").last()


def failure() -> str:
    """What the latest check found wrong, if anything. One small query."""
    return found.problem if (found := latest()) else ""


def problems() -> Iterator[str]:
    # In this order, so that a write during the check is never taken for a fault.
    issued, tiles = dict(Issued.objects.values_list("size", "root")), dict(Tile.objects.values_list("number", "hash"))
    last = LogEntry.objects.aggregate(last=Max("position", default=-1))["last"]
    length, tree, tile = head().length, Frontier(), Frontier()
    for batch in reading.batches(LogEntry.objects.filter(position__lt=length)):
        for position, body, digest, *searched in batch.values_list(*COLUMNS):
            if position != tree.size:
                yield f"Event {tree.size} was removed."
            if problem := _problem_with(position, body.encode(), digest, searched):
                yield problem
            tree.add(digest)
            tile.add(digest)
            if tree.size in issued and issued[tree.size] != tree.root():
                yield f"The first {tree.size} events were rewritten: they no longer match their checkpoint."
            if tile.size == TILE:
                if tiles.get(position // TILE) not in (None, tile.root()):
                    yield f"Events {tree.size - TILE} to {position} were rewritten: they no longer match their hash."
                tile = Frontier()
    if tree.size < max([length, *issued]):
        yield f"The tail was cut: event {tree.size} and all after it were removed."
    if last >= length:
        yield f"Event {last} was inserted past the log's end."
    if missing := guards.missing(connection):
        yield f"The database no longer guards the history: the trigger {min(missing)} is missing or switched off."


def _problem_with(position: int, body: bytes, digest: bytes, searched: list[object]) -> str:
    if events.leaf_hash(body) != digest:
        return f"Event {position} was edited."
    try:
        event = events.decode(body)
    except msgspec.DecodeError:
        return f"Event {position} was edited: it can no longer be read."
    if event.position != position:
        return f"Events were reordered: event {event.position} stands in the place of event {position}."
    if searched != [event.at, *searched_by(event)]:
        return f"The search columns of event {position} were edited, so a filtered export may leave it out."
    return ""
