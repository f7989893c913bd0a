"""What Attest knows of a folder's pages, from an exported register or from the server's list of documents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.cells import Cell, format_cell, normalize_words
from attest.imports.readers.dates import DateOrder, parse_local_date
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.files import read_table
from attest.imports.readers.tables.table import Table
from attest.imports.records import Problem, Record
from scoring.facts import Status
from scoring.intervals import parse_interval

REQUIRED_COLUMNS = ("id", "status", "reviewed_at", "due_on", "version", "changed_since_review")
DATE_COLUMNS = ("reviewed_at", "due_on", "fix_by")


class RegisterRow(Struct, frozen=True, kw_only=True):
    id: str
    aliases: tuple[str, ...] = ()
    path: str = ""
    version: str = ""
    status: Status
    # As the installation's clocks showed it. From a workbook it has no zone.
    reviewed_at: datetime | None = None
    review_interval: str = ""
    due_on: date | None = None
    fix_by: date | None = None
    changed_since_review: bool
    reviewed_share: float | None = None

    @property
    def reviewed_on(self) -> date | None:
        return self.reviewed_at.date() if self.reviewed_at else None

    @property
    def is_gone(self) -> bool:
        """The register has no column for this. A share of 0 has one other cause, which is a change to every word."""
        return self.reviewed_share == 0 and not self.changed_since_review


COLUMN_TYPES = {field.name: field.type for field in msgspec.structs.fields(RegisterRow)}


class Register:
    def __init__(self, name: str, rows: Iterable[RegisterRow], *, is_from_server: bool = False) -> None:
        """The server lists only what the token may see, so a page that it lacks may still be known there."""
        self.name = name
        self.is_from_server = is_from_server
        self.by_id = {row.id: row for row in rows}

        # A page that was renamed, or that joined a table's document, has its id among the aliases.
        self.ids_by_alias: defaultdict[str, set[str]] = defaultdict(set)
        for row in self.by_id.values():
            for alias in row.aliases:
                self.ids_by_alias[alias].add(row.id)

    def __contains__(self, key: str) -> bool:
        return key in self.by_id or key in self.ids_by_alias

    def match(self, pages: Sequence[Record]) -> dict[str, RegisterRow]:
        """Return the row of each page that has one, by the page's id."""
        rows_by_path = {page.path: self._find_row(page) for page in pages}

        rows = {}
        for page in pages:
            row = rows_by_path[page.path]
            if row is None:
                continue
            # A file at a moved page's old path finds that page's document too.
            belongs_to_another = row.path != page.path and rows_by_path.get(row.path) is row
            if not belongs_to_another:
                rows[page.id] = row
        return rows

    def _find_row(self, page: Record) -> RegisterRow | None:
        for key in (page.id, *page.former_ids):
            if key in self.by_id:
                return self.by_id[key]
            ids = self.ids_by_alias.get(key, set())
            if len(ids) == 1:
                return self.by_id[next(iter(ids))]
        return None


def read_register(path: Path, options: ReadOptions) -> Register:
    return Register(str(path), parse_rows(read_table(path, name=str(path)), options))


def parse_rows(table: Table, options: ReadOptions) -> Iterator[RegisterRow]:
    """Refuse a table with any fault. A row that was left out could hide a review, or a request for changes."""
    columns = _find_columns(table)
    if table.problems:
        raise Refused(f"The register is damaged. {table.problems[0]}", "register")

    date_cells = set()
    for name in DATE_COLUMNS:
        if name in columns:
            date_cells |= table.get_distinct_cells(columns[name])
    date_order = options.choose_date_order("", date_cells)

    for line, cells in zip(table.lines, table.rows, strict=True):
        values: dict[str, Any] = {}
        for name, index in columns.items():
            cell = cells[index] or ""
            try:
                values |= _parse_cell(name, cell, date_order)
            except Refused as error:
                problem = Problem(str(error), table.name, line, name, format_cell(cell))
                raise Refused(str(problem), "register") from None
        yield RegisterRow(**values)


def _find_columns(table: Table) -> Mapping[str, int]:
    names = [normalize_words(header).replace(" ", "_") for header in table.headers]
    for name in REQUIRED_COLUMNS:
        if name not in names:
            raise Refused(
                f"{table.name} is not an exported register: it has no column {name}. "
                "Make one with `attest export register`.",
                "register",
            )
    return {name: names.index(name) for name in COLUMN_TYPES if name in names}


def _parse_cell(name: str, cell: Cell, date_order: DateOrder | None) -> dict[str, Any]:
    """Return the value under its name, or nothing for an empty cell that may be empty."""
    text = format_cell(cell).strip()
    if not text:
        if name in ("id", "status", "changed_since_review"):
            raise Refused("An exported register always has a value here.")
        return {}

    if name == "aliases":
        return {name: tuple(text.split("\n")) if isinstance(cell, str) else cell}
    if name == "review_interval":
        return {name: parse_interval(text)}
    if name in DATE_COLUMNS:
        moment = parse_local_date(text, date_order)
        return {name: moment if name == "reviewed_at" else moment.date()}

    if name == "reviewed_share":
        text = text.replace(",", ".")  # as a spreadsheet saves it in much of Europe
    try:
        return {name: msgspec.convert(text, COLUMN_TYPES[name], strict=False)}
    except msgspec.ValidationError:
        raise Refused("An exported register has no such value here.") from None
