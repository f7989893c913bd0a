"""Reads any number of events in flat memory."""

from collections.abc import Iterator
from itertools import islice

from django.db import connection
from django.db.models import Max, Min

from attest.history.events import Event
from attest.history.models import LogEntryQuerySet

BATCH = 1_000
# JSON holds no raw control character, so with these for its marks CSV leaves every byte as it is.
VERBATIM = r"(FORMAT csv, QUOTE E'\1', DELIMITER E'\2')"


def batches(leaves: LogEntryQuerySet) -> Iterator[LogEntryQuerySet]:
    """By spans of positions, which no query planner can turn into a scan of the whole log for each."""
    span = leaves.aggregate(first=Min("position", default=0), last=Max("position", default=-1))
    for start in range(span["first"], span["last"] + 1, BATCH):
        yield leaves.filter(position__range=(start, start + BATCH - 1)).order_by("position")


def lines(leaves: LogEntryQuerySet) -> Iterator[bytes]:
    """The stored bytes as JSON Lines. With COPY, PostgreSQL reads on while we write."""
    if connection.vendor != "postgresql":
        for batch in batches(leaves):
            yield "".join([f"{body}\n" for body in batch.values_list("body", flat=True)]).encode()
    elif leaves.exists():
        query, parameters = leaves.order_by("position").values("body").query.sql_with_params()
        statement = f"COPY ({query}) TO STDOUT {VERBATIM}"
        with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement, parameters) as copy:
            rows = iter(copy)
            while chunk := b"".join(islice(rows, BATCH)):
                yield chunk


def events(leaves: LogEntryQuerySet) -> Iterator[Event]:
    for batch in batches(leaves):
        yield from batch.events()


def positions(leaves: LogEntryQuerySet) -> Iterator[int]:
    for batch in batches(leaves):
        yield from batch.values_list("position", flat=True)
