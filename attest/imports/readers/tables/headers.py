"""Finds the row that holds a table's headings. Titles and remarks often stand above it."""

import re
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.config import Config
from attest.imports.readers.tables import columns
from attest.imports.readers.tables.table import TOP_ROWS, RawRow, Table, count_filled

# What a row of data holds and a header does not: a number, a date, a code such as HR-12, an address or a URL.
VALUE = re.compile(r"[^a-z]*\d[^a-z]*|\d\d?\W[A-Za-z]{3,9}\W\d{2,4}|\S+@\S+|\w+://\S+")
YEAR = re.compile(r"(19|20)\d\d")
MAX_VALUE_LENGTH = 200


class HeaderScore(NamedTuple):
    """How much a row looks like a header. Scores compare by known headings first."""

    known_headings: int
    text_cells: int


class Header(Struct, frozen=True):
    row: int  # as a spreadsheet numbers it
    headings: list[str]
    score: HeaderScore = HeaderScore(0, 0)
    has_key: bool = False  # a column of ids or of URLs


def find_header(rows: Sequence[Sequence[str]], header_row: int | None, config: Config) -> Header:
    """Return the given row, or else the first of the top rows with the best score."""
    top_rows = [[cell.strip() for cell in row] for row in rows[: max(TOP_ROWS, header_row or 0)]]
    if header_row is not None:
        is_there = 1 <= header_row <= len(top_rows)
        return _score_row(top_rows, header_row, config) if is_there else Header(header_row, [])

    candidates = [_score_row(top_rows, row, config) for row in range(1, len(top_rows) + 1) if any(top_rows[row - 1])]
    return max(candidates, key=lambda header: header.score, default=Header(0, []))


def start_table(name: str, rows: Sequence[Sequence[str]], header: Header) -> Table:
    """Make a table with this header, and no rows yet."""
    if header.row and not any(header.headings):
        raise Refused(f"Row {header.row} of {name} is empty, so it cannot be the header.", "header_row")

    top_rows = [RawRow(line, list(cells)) for line, cells in enumerate(rows[:TOP_ROWS], start=1)]
    return Table(name, header.headings, header_row=header.row, top_rows=top_rows)


def _score_row(rows: Sequence[list[str]], row: int, config: Config) -> Header:
    cells = rows[row - 1]
    mapping = columns.guess_mapping(cells, config)
    has_key = "id" in mapping or "url" in mapping
    text_cells = sum(1 for cell in cells if cell and not _is_value(cell))

    # One known word among others may well be data, such as the type “Template”.
    is_convincing = has_key or len(mapping) > 1
    if not is_convincing or _is_title_block(cells, set(mapping.values())) or _is_narrow(cells, rows[row:], mapping):
        return Header(row, cells, HeaderScore(0, text_cells))
    return Header(row, cells, HeaderScore(len(mapping), text_cells), has_key)


def _is_value(cell: str) -> bool:
    return VALUE.fullmatch(cell[:MAX_VALUE_LENGTH]) is not None and not YEAR.fullmatch(cell)


def _is_title_block(cells: list[str], known_columns: set[int]) -> bool:
    """Tell whether the row alternates between labels and their values, as “Owner:, Ada, Version:, 3” does."""
    filled_columns = [index for index, cell in enumerate(cells) if cell]
    labels = filled_columns[::2]
    values = filled_columns[1::2]
    if not values or not known_columns.isdisjoint(values):
        return False

    has_colons = all(cells[index].endswith(":") for index in labels) and not cells[values[0]].endswith(":")
    return has_colons or any(_is_value(cells[index]) for index in values[: len(known_columns)])


def _is_narrow(cells: list[str], rows_below: Sequence[list[str]], mapping: columns.ColumnMapping) -> bool:
    """Tell whether a row with one known heading leaves most of the columns below it without any."""
    widths = [count_filled(row) for row in rows_below if any(row)]
    return len(mapping) == 1 and bool(widths) and 2 * count_filled(cells) < median_low(widths)
