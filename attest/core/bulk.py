"""Thousands of rows at a time, by each database's fastest means."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice
from typing import Any

import msgspec
from django.db import connection, models
from django.db.models.expressions import RawSQL

ROWS_A_STATEMENT = 100


def insert(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Values must be ready for the database: text, numbers, bytes, None, and dates in their stored spelling."""
    if not rows:
        return
    target = f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            one_row = f"({','.join('?' * len(columns))})"
            remaining = iter(rows)
            while some := list(islice(remaining, ROWS_A_STATEMENT)):
                statement = f"INSERT INTO {target} VALUES {','.join([one_row] * len(some))}"
                connection.connection.execute(statement, list(chain.from_iterable(some)))


def among(values: Collection[str]) -> RawSQL | list[str]:
    """For `column__in`: any number of texts, as one parameter."""
    if len(values) < 100:
        return list(values)
    unpack = "json_array_elements_text(%s::json)" if connection.vendor == "postgresql" else "json_each(%s)"
    return RawSQL(f"SELECT value FROM {unpack}", [msgspec.json.encode(list(values)).decode()])
