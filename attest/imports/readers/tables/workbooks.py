"""Parses an xlsx workbook, once it is known to fit in memory."""

import io
import re
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from msgspec import Struct
from msgspec.structs import replace
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from attest.core.errors import Refused, TooLarge
from attest.imports.readers.cells import normalize_words
from attest.imports.readers.config import Config
from attest.imports.readers.remedies import Remedies
from attest.imports.readers.tables.headers import find_header, start_table
from attest.imports.readers.tables.hyperlinks import parse_link_formula
from attest.imports.readers.tables.table import Table
from attest.imports.readers.tables.workbook_archives import check_size, has_link_formulas

# A zip, and the older container that holds .xls files and workbooks with a password.
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
READ_ERRORS = (
    *(BadZipFile, zlib.error, CalamineError, ParseError),
    *(LookupError, TypeError, ValueError, EOFError, OSError, RuntimeError),
)

# The title of a sheet that accompanies a register. Its headings may well be more usual than the register's.
SUPPORTING_TITLE = re.compile(
    r"\b(change ?log|changes|history|revisions|amendments|version control|document control|read ?me|instructions"
    r"|guidance|notes|cover|lookups?|legend|archived?|retired|obsolete|withdrawn|superseded|old|examples?)\b"
)

SheetRows = list[list[str]]


class Sheet(Struct, frozen=True):
    rows: SheetRows
    link_targets: dict[tuple[int, int], str] = {}
    merged_lines: set[int] = set()


def parse_workbook(
    name: str, data: bytes, sheet: str | None, header_row: int | None, config: Config, remedies: Remedies
) -> Table:
    """Parse the given sheet, or else the visible one that looks most like a register."""
    with _refuse_if_unreadable(name):
        check_size(name, data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = _read_visible_sheets(workbook)
    if not sheets:
        raise Refused(f"{name} has no sheet with anything on it.")

    title = _find_sheet(name, sheets, sheet) if sheet else _choose_sheet(sheets, config)
    chosen = sheets[title]
    with _refuse_if_unreadable(name):
        if has_link_formulas(data):
            _read_link_formulas(data, title, chosen)

    header = find_header(chosen.rows, header_row, config)
    table = replace(
        start_table(name, chosen.rows, header),
        sheet=title,
        sheets=list(sheets),
        link_targets=chosen.link_targets,
        merged_lines=chosen.merged_lines,
    )
    for line, cells in enumerate(chosen.rows[header.row :], start=header.row + 1):
        table.add_row(cells, line)

    others = ", ".join(other for other in sheets if other != title)
    if others:
        table.notes.append(f"Read the sheet “{title}”. Other sheets are ignored: {others}. {remedies.sheet}")
    hidden = ", ".join(about.name for about in workbook.sheets_metadata if about.visible != SheetVisibleEnum.Visible)
    if hidden:
        table.notes.append(f"Hidden sheets are ignored: {hidden}.")
    return table


@contextmanager
def _refuse_if_unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except TooLarge:  # It is a ValueError too, and has the better message.
        raise
    except READ_ERRORS:
        raise Refused(f"{name} cannot be read as a workbook. Save it as .xlsx, without a password.") from None


def _find_sheet(name: str, titles: Collection[str], wanted: str) -> str:
    for title in titles:
        if title.strip().casefold() == wanted.strip().casefold():
            return title
    raise Refused(f"{name} shows no sheet “{wanted}” with anything on it. It has: {', '.join(titles)}.", "sheet")


def _choose_sheet(sheets: dict[str, Sheet], config: Config) -> str:
    def rank(title: str) -> tuple[bool, bool, int]:
        header = find_header(sheets[title].rows, None, config)
        is_supporting = SUPPORTING_TITLE.search(normalize_words(title)) is not None
        return (header.score.known_headings > 0 and not is_supporting, header.has_key, header.score.known_headings)

    return max(sheets, key=rank)


def _read_visible_sheets(workbook: CalamineWorkbook) -> dict[str, Sheet]:
    """Return each sheet that is visible and not empty, by its title."""
    sheets = {}
    for metadata in workbook.sheets_metadata:
        if metadata.visible != SheetVisibleEnum.Visible or metadata.typ != SheetTypeEnum.WorkSheet:
            continue
        stored = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True, load_hyperlinks=True)
        sheet = Sheet(_read_rows(stored))
        if not sheet.rows:
            continue

        for link in stored.hyperlinks:
            row_index, column_index = link.range[0]
            if link.target:
                # A workbook keeps what follows the # apart from the rest.
                fragment = f"#{link.location}" if link.location else ""
                sheet.link_targets[row_index + 1, column_index] = link.target + fragment

        for (top, left), (bottom, right) in stored.merged_cell_ranges:
            if right > left:
                sheet.merged_lines.update({top + 1, bottom + 1})
            _fill_down(sheet.rows, left, top, bottom)
        sheets[metadata.name] = sheet
    return sheets


def _fill_down(rows: SheetRows, column: int, top: int, bottom: int) -> None:
    """A cell that is merged over several rows, such as their owner, is stored in the first alone."""
    if top >= len(rows) or column >= len(rows[top]) or not rows[top][column]:
        return

    for index in range(top + 1, min(bottom + 1, len(rows))):
        if not any(rows[index]):
            return
        rows[index][column] = rows[top][column]


def _read_rows(sheet: CalamineSheet) -> SheetRows:
    rows = []
    for values in sheet.to_python(skip_empty_area=False, preserve_errors=True):
        rows.append([value if isinstance(value, str) else _format_value(value) for value in values])
    return rows


def _format_value(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, date):
        return value.isoformat()
    # A workbook holds every number as a float.
    return str(value).removesuffix(".0")


def _read_link_formulas(data: bytes, title: str, sheet: Sheet) -> None:
    """Calamine gives only a formula's result. openpyxl gives the formula, and is too slow for all other reading."""
    import openpyxl  # Importing it takes a tenth of a second.

    rows_by_line = dict(enumerate(sheet.rows, start=1))
    with warnings.catch_warnings(action="ignore"):  # It warns of each feature that it would not write back.
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
        formula_rows = workbook[title].iter_rows(1, len(sheet.rows), 1, len(sheet.rows[0]), values_only=True)

        for line, formulas in enumerate(formula_rows, start=1):
            for index, formula in enumerate(formulas):
                link = parse_link_formula(formula, rows_by_line) if isinstance(formula, str) else None
                if link:
                    sheet.link_targets[line, index] = link.target
                    rows_by_line[line][index] = link.text or rows_by_line[line][index]
