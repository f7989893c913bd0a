"""Reads an xlsx workbook, once it is known to fit in memory."""

import io
import re
import zlib
from datetime import date
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from attest.core.errors import Refused, TooLarge
from attest.imports.readers import columns

# A zip, and the older container that holds .xls files and workbooks with a password.
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_CELLS = 20_000_000
FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*\s)?r=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>/]*>""")


def sheets(name: str, data: bytes, max_bytes: int) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is visible and not empty."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            _check_size(name, archive, max_bytes)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        found = {one: rows for one in visible if (rows := _rows(book, one))}
    except TooLarge:
        raise
    except (BadZipFile, CalamineError, KeyError, ValueError, EOFError, OSError, RuntimeError, zlib.error):
        raise Refused(f"{name} cannot be read as a workbook. Save it as .xlsx, without a password.") from None
    if not found:
        raise Refused(f"{name} has no sheet with anything on it.")
    return found


def _check_size(name: str, archive: ZipFile, max_bytes: int) -> None:
    """A sheet is held as a full rectangle, so one cell far from the others costs as much as all between."""
    archive.getinfo("xl/workbook.xml")
    if sum(member.file_size for member in archive.infolist()) > max_bytes:
        raise TooLarge(f"{name} unpacks to more than the limit of {max_bytes >> 20} MiB for a table.")
    cells = 0
    for member in archive.infolist():
        width = height = 0
        # Reading a member to its end also shows whether it is as small as it says.
        with archive.open(member) as part:
            tail = b""
            while chunk := part.read(1 << 20):
                if places := FILLED_CELL.findall(tail + chunk):
                    letters, numbers = zip(*places, strict=True)
                    width, height = max(width, *map(_column_number, set(letters))), max(height, *map(int, set(numbers)))
                tail = chunk[-200:]
                if cells + width * height > MAX_CELLS:
                    raise TooLarge(f"The sheets of {name} span more than {MAX_CELLS:,} cells. Save the table as CSV.")
        cells += width * height


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _rows(book: CalamineWorkbook, name: str) -> list[list[str]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False, load_hyperlinks=True)
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[cell if type(cell) is str else _text(cell) for cell in row] for row in cells]
    # In a column of links, what shows is often only “Open”.
    linked = {index for row in rows[: columns.HEADER_WITHIN] if (index := columns.guess(row).get("url")) is not None}
    for link in sheet.hyperlinks if linked else ():
        line, index = link.range[0]
        if link.target and index in linked and line < len(rows):
            rows[line][index] = link.target
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    return cell.isoformat() if isinstance(cell, date) else str(cell).removesuffix(".0")
