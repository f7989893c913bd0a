"""Parses CSV and its relatives, whose cells are separated by commas, semicolons, tabs or bars."""

import csv
import re
from contextlib import suppress
from itertools import islice

from attest.imports.readers.config import Config
from attest.imports.readers.tables.headers import find_header, start_table
from attest.imports.readers.tables.hyperlinks import parse_link_formula
from attest.imports.readers.tables.lines import check_row_count, iter_lines
from attest.imports.readers.tables.table import MAX_TABLE_BYTES, TOP_ROWS, Table
from attest.imports.records import Problem

SEPARATORS = ",;\t|"
HEADER_SEARCH_LENGTH = 100_000
# The apostrophe that keeps a spreadsheet from taking a cell for a formula.
FORMULA_GUARD = re.compile(r"'(?='{0,20}[=+\-@\t\n])")
LINK_FORMULA_START = re.compile(r"= *(?i:HYPERLINK)\(")

csv.field_size_limit(MAX_TABLE_BYTES)


def parse_delimited(name: str, text: str, header_row: int | None, config: Config) -> Table:
    """Parse the text with the separator that gives the most convincing header."""
    top_rows = {separator: _read_top_rows(text, separator, header_row) for separator in SEPARATORS}
    headers = {separator: find_header(rows, header_row, config) for separator, rows in top_rows.items()}
    separator = max(headers, key=lambda separator: headers[separator].score)
    header = headers[separator]
    check_row_count(name, text, header_rows=header.row, has_quoting=True)

    table = start_table(name, top_rows[separator], header)
    _add_rows(table, text, separator, header.row)
    return table


def _read_top_rows(text: str, separator: str, header_row: int | None) -> list[list[str]]:
    reader = csv.reader(iter_lines(text[:HEADER_SEARCH_LENGTH]), delimiter=separator, skipinitialspace=True)
    return list(islice(reader, max(TOP_ROWS, min(header_row or 0, HEADER_SEARCH_LENGTH))))


def _add_rows(table: Table, text: str, separator: str, header_rows: int) -> None:
    reader = csv.reader(iter_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    for _ in range(header_rows):
        with suppress(csv.Error):
            next(reader, None)

    # Searching the text once, and not each cell, saves a fifth of the time that reading 60,000 rows takes.
    has_formula_guards = FORMULA_GUARD.search(text) is not None
    has_link_formulas = LINK_FORMULA_START.search(text) is not None

    # A `for` loop would end at the first broken row, though the reader can go on after it.
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            message = f"Quotation marks do not pair up from here to line {reader.line_num}, so this is left out."
            table.problems.append(Problem(message, table.name, line))
            continue

        if has_link_formulas:
            _read_link_formulas(table, cells, line)
        if has_formula_guards:
            cells = [_remove_formula_guard(cell) for cell in cells]
        table.add_row(cells, line)


def _read_link_formulas(table: Table, cells: list[str], line: int) -> None:
    for index, cell in enumerate(cells):
        link = parse_link_formula(cell, {line: cells})
        if link:
            table.link_targets[line, index] = link.target
            cells[index] = link.text


def _remove_formula_guard(cell: str) -> str:
    return cell[1:] if FORMULA_GUARD.match(cell) else cell
