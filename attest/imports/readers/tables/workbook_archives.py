"""Looks through a workbook's archive without parsing it, which is quick and takes little memory."""

import io
import re
from collections.abc import Iterator
from zipfile import ZipFile, ZipInfo

from attest.core.errors import TooLarge
from attest.imports.readers.cells import parse_column_letters
from attest.imports.readers.tables.table import MAX_TABLE_BYTES

MAX_CELLS = 20_000_000
# The opening tag of a cell with content, such as <c r="B7">. Captures the column's letters and the row's number.
FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*\s)?r=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>/]*>""")
CHUNK_BYTES = 1024 * 1024
# Searched again with the next chunk, in case a tag lies across the two.
OVERLAP_BYTES = 200


def check_size(name: str, data: bytes) -> None:
    with ZipFile(io.BytesIO(data)) as archive:
        archive.getinfo("xl/workbook.xml")  # Raises KeyError for any other kind of zip.

        unpacked_size = sum(member.file_size for member in archive.infolist())
        if unpacked_size > MAX_TABLE_BYTES:
            raise TooLarge(f"{name} unpacks to more than the limit of {MAX_TABLE_BYTES >> 20} MiB for a table.")

        cells = 0
        for member in archive.infolist():
            cells += _count_spanned_cells(archive, member, stop_above=MAX_CELLS - cells)
            if cells > MAX_CELLS:
                raise TooLarge(f"The sheets of {name} span more than {MAX_CELLS:,} cells. Save the table as CSV.")


def has_link_formulas(data: bytes) -> bool:
    with ZipFile(io.BytesIO(data)) as archive:
        sheets = [member for member in archive.infolist() if member.filename.startswith("xl/worksheets/")]
        return any(b"HYPERLINK(" in chunk for member in sheets for chunk in _iter_chunks(archive, member))


def _count_spanned_cells(archive: ZipFile, member: ZipInfo, stop_above: int) -> int:
    """Measure a sheet's rectangle. It is held whole, so a cell far from the others costs as much as all between."""
    width = 0
    height = 0

    # Reading a member to its end also shows whether it is as small as it claims.
    for chunk in _iter_chunks(archive, member):
        references = FILLED_CELL.findall(chunk)
        if references:
            column_letters, row_numbers = zip(*references, strict=True)
            width = max(width, *(parse_column_letters(letters.decode()) for letters in set(column_letters)))
            height = max(height, *map(int, set(row_numbers)))
        if width * height > stop_above:
            break

    return width * height


def _iter_chunks(archive: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    overlap = b""
    with archive.open(member) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield overlap + chunk
            overlap = chunk[-OVERLAP_BYTES:]
