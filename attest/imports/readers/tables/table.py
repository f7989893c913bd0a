"""A table of text, whatever kind of file it came from."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from attest.imports.readers.cells import Cell
from attest.imports.records import Problem

MAX_TABLE_BYTES = 512 * 1024 * 1024
TOP_ROWS = 30
# Words on a line of their own, unlike a row that has been cut short or has another separator.
REMARK = re.compile(r"(?=.* )[^,;\t|]*(?:[,;] [^,;\t|]*)?")

# An empty cell clears its field. None, for a key that a JSON object lacks, leaves the field as it is.
Row = Sequence[Cell | None]


class RawRow(Struct, frozen=True):
    line: int  # as a spreadsheet numbers it
    cells: list[str]


class Table(Struct, frozen=True):
    name: str
    headers: list[str]
    rows: list[Row] = []  # each as long as `headers`
    lines: list[int] = []  # the line on which each row starts
    problems: list[Problem] = []  # rows that could not be read at all
    notes: list[str] = []
    sheet: str = ""  # of a workbook
    sheets: list[str] = []  # all that could be chosen
    header_row: int = 0  # as a spreadsheet numbers it; JSON has none
    top_rows: list[RawRow] = []  # as they are in the file, with the header and what stands above it
    link_targets: dict[tuple[int, int], str] = {}  # behind a cell's text, by its line and the index of its column
    merged_lines: set[int] = set()  # those with a cell that spans several columns

    def add_row(self, cells: list[str], line: int) -> None:
        """Add a row, padded or trimmed to the header's width. Skip empty rows and repeats of the header."""
        starts_filled = cells and cells[0].strip()  # Nearly every row does, and is spared the slower test.
        if not starts_filled and not any(map(str.strip, cells)):
            return

        width = len(self.headers)
        if len(cells) != width:
            overflows = any(map(str.strip, cells[width:]))
            is_unsplit = len(cells) == 1 and width > 2 and not REMARK.fullmatch(cells[0])
            if overflows or is_unsplit:
                message = f"The header has {width} columns and this row has {len(cells)}, so it is left out."
                self.problems.append(Problem(message, self.name, line, "row", cells[0]))
                return
            padding = [""] * (width - len(cells))
            cells = cells[:width] + padding

        if cells != self.headers:
            self.rows.append(tuple(cells))
            self.lines.append(line)

    def count_filled_cells(self, index: int) -> Counter[Cell]:
        return Counter(cell for row in self.rows if (cell := row[index]))

    def get_distinct_cells(self, index: int) -> set[Cell | None]:
        return {row[index] for row in self.rows}


def count_filled(row: Row) -> int:
    return len(row) - row.count("")
