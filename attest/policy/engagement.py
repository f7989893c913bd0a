"""Reads an engagement log: a table with a row for each click, citation or other sign that a document was of use."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from attest.core.errors import Refused
from attest.imports.readers import dates
from attest.imports.readers.cells import format_cell, normalize_words
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.table_files import read_table
from attest.imports.readers.tables import Table
from scoring.analysis.fit import Engagement
from scoring.snapshot import Snapshot

HEADINGS = {
    "id": ("document id", "doc id", "id", "document", "url"),
    "at": ("at", "clicked at", "timestamp", "date", "time"),
    "profile": ("profile",),
    "query": ("query",),
}


def read(
    path: Path, live: Snapshot, date_order: dates.DateOrder | None = None, encoding: str | None = None
) -> Iterator[Engagement]:
    table = read_table(path, encoding=encoding)
    if table.problems:
        raise Refused(f"{table.problems[0]} A fit needs the whole log, so mend or remove that row.")
    columns = _columns(table)
    moments = {row[columns["at"]] for row in table.rows}
    order = ReadOptions(zone=settings.ZONE, date_order=date_order).choose_date_order("at", moments)
    profile_for = lru_cache(4096)(live.policy.profile_for)
    for line, row in zip(table.lines, table.rows, strict=True):
        cells = {field: format_cell(row[index]).strip() for field, index in columns.items()}
        try:
            day = dates.parse_date(cells["at"], settings.ZONE, order).astimezone(settings.ZONE).date()
        except Refused as error:
            raise Refused(f"{table.name}: line {line}: {cells['at'][:80]!r}: {error}") from None
        profile = cells.get("profile") or profile_for(cells.get("query"))
        yield Engagement(live.index.resolve(cells["id"]) or "", day, profile)


def _columns(table: Table) -> dict[str, int]:
    """Each field takes the first of its headings that the table has."""
    headers, columns = [normalize_words(header) for header in table.headers], dict[str, int]()
    for field, headings in HEADINGS.items():
        if present := [heading for heading in headings if heading in headers]:
            columns[field] = headers.index(present[0])
    if not (table.rows and "id" in columns and "at" in columns):
        found = ", ".join(table.headers)[:300]
        raise Refused(f"{table.name} needs rows under the columns “id” and “at”. Its header seems to be: {found}")
    return columns
