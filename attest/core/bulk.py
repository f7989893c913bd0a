"""Reads and writes thousands of rows at a time. It is raw SQL, as `bulk_create` makes an import several times slower.

Values must be ready for the database: text, numbers, booleans, bytes, dates, None, and what `datetime_adapter` returns.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

import msgspec
from django.db import connection, models
from django.db.models import Q
from django.db.models.expressions import RawSQL

ROWS_PER_STATEMENT = 500
SHORT_LIST = 100

Row = Sequence[Any]
T = TypeVar("T")

# Without these, sqlite3 searches in vain for an adapter at each None and boolean: 7% of a first import.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), lambda value: None)


def insert(model: type[models.Model], columns: Sequence[str], rows: Iterable[Row]) -> None:
    """If `rows` is a generator, PostgreSQL stores one row while the next is made."""
    if not rows:
        return
    if connection.vendor == "postgresql":
        _copy(model, columns, rows)
    else:
        _insert_into_sqlite(model, columns, rows)


def upsert(model: type[models.Model], columns: Sequence[str], rows: Sequence[Row], *, key: Sequence[str]) -> None:
    """Inserts the rows. A row that already has the same values in the `key` columns is updated in place instead."""
    if not rows:
        return
    updated = [connection.ops.quote_name(column) for column in columns if column not in key]
    assignments = ", ".join(f"{column} = excluded.{column}" for column in updated)
    on_conflict = f"ON CONFLICT ({_column_list(key)}) DO UPDATE SET {assignments}"
    if connection.vendor == "postgresql":
        _insert_as_json(model, columns, rows, on_conflict)
    else:
        _insert_into_sqlite(model, columns, rows, on_conflict)


def among(values: Collection[str]) -> RawSQL | list[str]:
    """For `column__in`: any number of texts as one parameter, since a statement may hold only so many."""
    if len(values) < SHORT_LIST:
        return list(values)
    array = msgspec.json.encode(list(values)).decode()
    if connection.vendor == "postgresql":
        return RawSQL("SELECT value FROM json_array_elements_text(%s::json)", [array])
    return RawSQL("SELECT value FROM json_each(%s)", [array])


def is_among(column: str, values: Collection[str]) -> Q:
    """As `among`, for a query that also has a range on the column. No joined table may have a column of that name.

    PostgreSQL expects one row from a range in a table that it has no statistics on yet, and would then compare each
    row with each value of a subquery. It searches an array by index or by hash, whatever it expects. For 60,000
    changed rows it then works for 4 s in place of 16.
    """
    if connection.vendor == "postgresql":
        return Q(RawSQL(f"{_column_list([column])} = ANY(%s::text[])", [list(values)], models.BooleanField()))
    return Q(**{f"{column}__in": among(values)})


def datetime_adapter() -> Callable[[datetime | None], Any]:
    """A function that spells a datetime as the database stores it. It remembers, as a batch repeats a few values."""
    if connection.vendor == "postgresql":
        return cache(lambda moment: moment.isoformat() if moment else None)
    return cache(connection.ops.adapt_datetimefield_value)


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _copy(model: type[models.Model], columns: Sequence[str], rows: Iterable[Row]) -> None:
    statement = f"COPY {model._meta.db_table} ({_column_list(columns)}) FROM STDIN"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row(row)


def _insert_as_json(model: type[models.Model], columns: Sequence[str], rows: Iterable[Row], clause: str) -> None:
    """COPY takes no ON CONFLICT clause, so the rows travel as one JSON parameter."""
    table = model._meta.db_table
    names = _column_list(columns)
    statement = f"INSERT INTO {table} ({names}) SELECT {names} FROM json_populate_recordset(NULL::{table}, %s) {clause}"
    objects = [dict(zip(columns, row, strict=True)) for row in rows]
    with connection.cursor() as cursor:
        cursor.execute(statement, [msgspec.json.encode(objects).decode()])


def _insert_into_sqlite(
    model: type[models.Model], columns: Sequence[str], rows: Iterable[Row], clause: str = ""
) -> None:
    start = f"INSERT INTO {model._meta.db_table} ({_column_list(columns)})"
    placeholders = f"({','.join('?' * len(columns))})"
    connection.ensure_connection()
    with connection.wrap_database_errors:
        for batch in batches(rows, ROWS_PER_STATEMENT):
            values = ",".join([placeholders] * len(batch))
            # On the driver's own connection, as Django's cursor would rewrite each of the thousands of placeholders.
            connection.connection.execute(f"{start} VALUES {values} {clause}", list(chain.from_iterable(batch)))


def _column_list(columns: Sequence[str]) -> str:
    return ", ".join(connection.ops.quote_name(column) for column in columns)
