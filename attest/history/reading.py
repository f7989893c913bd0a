"""Reads any number of events in flat memory."""

from collections.abc import Iterator
from itertools import islice

from django.db import connection
from django.db.models import Max, Min

from attest.history.events import Event
from attest.history.models import LogEntryQuerySet

BATCH = 1_000
# JSON holds no raw control character, so with these as its quote and delimiter CSV leaves every byte as it is.
COPY_VERBATIM = r"(FORMAT csv, QUOTE E'\1', DELIMITER E'\2')"


def batches(entries: LogEntryQuerySet) -> Iterator[LogEntryQuerySet]:
    """Splits the entries by spans of positions, which no query planner can turn into a scan of the whole log."""
    span = entries.aggregate(first=Min("position", default=0), last=Max("position", default=-1))
    for start in range(span["first"], span["last"] + 1, BATCH):
        end = start + BATCH - 1
        yield entries.filter(position__range=(start, end)).order_by("position")


def events(entries: LogEntryQuerySet) -> Iterator[Event]:
    for batch in batches(entries):
        yield from batch.events()


def positions(entries: LogEntryQuerySet) -> Iterator[int]:
    for batch in batches(entries):
        yield from batch.values_list("position", flat=True)


def lines(entries: LogEntryQuerySet) -> Iterator[bytes]:
    """Yields the stored bytes as JSON Lines, many lines to a chunk."""
    if connection.vendor == "postgresql":
        yield from _copy_lines(entries)
        return

    for batch in batches(entries):
        bodies = batch.values_list("body", flat=True)
        yield "".join([f"{body}\n" for body in bodies]).encode()


def _copy_lines(entries: LogEntryQuerySet) -> Iterator[bytes]:
    """With COPY, PostgreSQL reads on while we write."""
    if not entries.exists():
        return  # Django gives no SQL for a query that it knows to be empty

    query, parameters = entries.order_by("position").values("body").query.sql_with_params()
    statement = f"COPY ({query}) TO STDOUT {COPY_VERBATIM}"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement, parameters) as copy:
        rows = iter(copy)
        while chunk := b"".join(islice(rows, BATCH)):
            yield chunk
