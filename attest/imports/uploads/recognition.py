"""Tells by an upload's rows whether it is a new edition of a table that Attest has."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from attest.core.errors import Refused
from attest.imports import layouts, source_records
from attest.imports.identity.matching import normalize_title
from attest.imports.models import Source
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.columns import ColumnMapping
from attest.imports.readers.tables.listings import list_documents
from attest.imports.readers.tables.table import Table
from attest.imports.records import Record
from scoring.keys import canonical

MAX_ROWS_COMPARED = 2_000
KEY_FIELDS = ("id", "url", "title")
# Where the last edition's headings are not known, having the same of these stands in for having the same headings.
TELLING_FIELDS = ("url", "title", "owner", "reviewed_at")


@dataclass(frozen=True, kw_only=True)
class Likeness:
    """How much an upload is like a source's last edition."""

    source_name: str
    matching_rows: int = 0
    compared_rows: int = 0
    has_same_columns: bool = False
    has_same_file_name: bool = False
    is_of_reviews: bool = False  # both hold past reviews, of which a source keeps no rows to compare

    @property
    def is_edition(self) -> bool:
        if self.is_of_reviews:
            return self.has_same_columns and self.has_same_file_name
        most_rows_match = 2 * self.matching_rows > self.compared_rows
        return most_rows_match and (self.has_same_columns or self.has_same_file_name)

    @property
    def rank(self) -> tuple[float, bool, bool]:
        return (self.matching_rows / max(self.compared_rows, 1), self.has_same_columns, self.has_same_file_name)


def is_worth_comparing(source: Source, table: Table) -> bool:
    layout = layouts.load(source)
    return not layout.headings or layout.has_headings(table.headers) or _has_same_file_name(source, table)


def compare(source: Source, table: Table, mapping: ColumnMapping, *, reviews: bool) -> Likeness:
    """`table` and `mapping` are as the upload would be read if it were this source's next edition."""
    layout = layouts.load(source)
    has_same_file_name = _has_same_file_name(source, table)
    if reviews:
        return Likeness(
            source_name=source.name,
            has_same_columns=not layout.headings or layout.has_headings(table.headers),
            has_same_file_name=has_same_file_name,
            is_of_reviews=not source.records.exists(),
        )

    rows = _read_keys(table, mapping)
    earlier = _load_by_id(source, rows)
    if rows and not (layout.headings and _list_urls(rows) <= _list_urls(earlier)):
        # Any other record may have a row's link, or tell which columns the last edition had.
        stored = source.records.values_list("values", flat=True).iterator()
        earlier = [source_records.from_json(values) for values in stored]

    if layout.headings:
        has_same_columns = layout.has_headings(table.headers)
    else:
        has_same_columns = _has_same_fields(table, mapping, earlier)

    return Likeness(
        source_name=source.name,
        matching_rows=_count_matches(rows, earlier, source.id_prefix, needs_title=not has_same_file_name),
        compared_rows=len(rows),
        has_same_columns=has_same_columns,
        has_same_file_name=has_same_file_name,
    )


def _has_same_file_name(source: Source, table: Table) -> bool:
    return table.name in (source.name, layouts.load(source).file_name)


def _read_keys(table: Table, mapping: ColumnMapping) -> Sequence[Record]:
    """The id, link and title of each row or, in a long table, of rows at even steps."""
    step = (len(table.rows) - 1) // MAX_ROWS_COMPARED + 1 or 1
    sample = replace(table, rows=table.rows[::step], lines=table.lines[::step])
    with suppress(Refused):  # It has no column of ids or links.
        keys = {field: index for field, index in mapping.items() if field in KEY_FIELDS}
        return list_documents(sample, ReadOptions(), keys).records
    return []


def _load_by_id(source: Source, rows: Sequence[Record]) -> list[Record]:
    stored = source_records.load_values(source.name, {source.id_prefix + row.id for row in rows})
    return [source_records.from_json(values) for values in stored.values()]


def _list_urls(records: Collection[Record]) -> set[str]:
    return {canonical(record.url) for record in records if record.url}


def _count_matches(rows: Sequence[Record], earlier: Collection[Record], id_prefix: str, *, needs_title: bool) -> int:
    """Any table may number its rows 1, 2, 3. So an id without a title counts only under the same file name."""
    urls = _list_urls(earlier)
    by_id = {record.id: record for record in earlier}

    count = 0
    for row in rows:
        record = by_id.get(id_prefix + row.id)
        if row.url and canonical(row.url) in urls:
            count += 1
        elif record and row.title:
            count += normalize_title(row.title) == normalize_title(record.title)
        elif record and not needs_title:
            count += not (row.url and record.url)
    return count


def _has_same_fields(table: Table, mapping: ColumnMapping, earlier: Collection[Record]) -> bool:
    for field in TELLING_FIELDS:
        is_given = field in mapping and any(row[mapping[field]] for row in table.rows)
        if is_given != any(getattr(record, field) for record in earlier):
            return False
    return True
