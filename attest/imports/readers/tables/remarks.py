"""Sets aside the rows of a table that are there for its readers: headings of sections, and footnotes."""

import re
from itertools import islice

from msgspec.structs import replace

from attest.core.plurals import join_first
from attest.imports.readers.cells import format_cell
from attest.imports.readers.tables.columns import ROWS_SAMPLED, ColumnMapping
from attest.imports.readers.tables.table import Row, Table, count_filled

MAX_REMARK_CELLS = 2
MAX_NAMED = 5
MAX_TEXT_SHOWN = 40
# “* Reviewed by the board”, “Note: …” or “Approved by:”.
FOOTNOTE = re.compile(r"[*†‡¹²³]|(?:notes?|n\.?b\.?|key|source) ?: |.*:$", re.IGNORECASE)
CODE = re.compile(r"\S*(?:\d|://)\S*")
TRAITS = [re.compile(pattern) for pattern in (r"\s", r"\d", r"[A-Z]", r"[^\w\s]|_")]


def drop_remarks(table: Table, mapping: ColumnMapping) -> tuple[Table, list[str]]:
    """Return the table without them, and a note that names them."""
    if not table.header_row or not table.rows:
        return table, []

    remarks = _find_remarks(table, key=mapping["id"] if "id" in mapping else mapping["url"])
    if not remarks:
        return table, []

    rows = [row for position, row in enumerate(table.rows) if position not in remarks]
    lines = [line for position, line in enumerate(table.lines) if position not in remarks]
    return replace(table, rows=rows, lines=lines), [_describe(table, sorted(remarks))]


def _find_remarks(table: Table, key: int) -> set[int]:
    """Return their positions among the rows. `key` is the column that identifies a document."""
    sparse = _find_sparse_rows(table)
    alone = {position for position in sparse if count_filled(table.rows[position]) == 1}

    remarks = {position for position in sparse if FOOTNOTE.match(_get_first_text(table.rows[position]))}
    remarks |= {position for position in alone if table.lines[position] in table.merged_lines}

    # Where most rows are as good as empty, one more is nothing special.
    full_rows = (row for position, row in enumerate(table.rows) if position not in sparse)
    key_traits = {_list_traits(format_cell(row[key])) for row in islice(full_rows, ROWS_SAMPLED)}
    if key_traits and 2 * len(alone) <= len(table.rows) + 1:
        remarks |= {position for position in alone if _is_heading(table.rows[position], key, key_traits)}

    # The lower half of a header that is merged over two rows.
    if table.headers[key] and table.rows[0][key] == table.headers[key]:
        remarks.add(0)
    return remarks


def _find_sparse_rows(table: Table) -> set[int]:
    """Return the positions of the rows with one or two filled cells."""
    if len(table.headers) <= MAX_REMARK_CELLS:
        return set(range(len(table.rows)))

    # Most rows fill the first three columns, and need no counting.
    empty_cells = len(table.headers) - MAX_REMARK_CELLS
    return {
        position
        for position, row in enumerate(table.rows)
        if not (row[0] and row[1] and row[2]) and row.count("") >= empty_cells
    }


def _is_heading(row: Row, key: int, key_traits: set[tuple[bool, ...]]) -> bool:
    """Judge a row with one filled cell. In the key's column, that cell is a document's if it is like the others."""
    text = _get_first_text(row)
    if not row[key]:
        return bool(row[0]) or text.isupper()
    if CODE.fullmatch(text):
        return False

    # Where titles serve as ids, words that stand alone are likelier a section's heading than a document.
    is_words = " " in text and not any(map(str.isdigit, text))
    return is_words or _list_traits(text) not in key_traits


def _list_traits(text: str) -> tuple[bool, ...]:
    return tuple(trait.search(text.strip()) is not None for trait in TRAITS)


def _get_first_text(row: Row) -> str:
    return next((format_cell(cell).strip() for cell in row if cell), "")


def _describe(table: Table, positions: list[int]) -> str:
    named = []
    for position in positions:
        text = " ".join(_get_first_text(table.rows[position]).split())
        named.append(f"line {table.lines[position]} “{text[:MAX_TEXT_SHOWN]}”")
    return f"Left out as headings or remarks: {join_first(named, MAX_NAMED)}."
