"""Finds the address behind a cell's text, which is often only “Open”."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from attest.imports.readers.cells import parse_column_letters
from attest.imports.readers.tables.columns import ColumnMapping
from attest.imports.readers.tables.table import Table

MAX_FORMULA_LENGTH = 8192
# A text in quotation marks, or a cell of the same sheet. Several may be joined by &.
TERM = r'"(?:[^"]|"")*+"|\$?[A-Z]{1,3}\$?\d{1,7}'
TERMS = rf"(?:{TERM})(?:\s*&\s*(?:{TERM}))*"
LINK_FORMULA = re.compile(
    rf"=\s*HYPERLINK\(\s*(?P<target>{TERMS})\s*(?:[,;]\s*(?P<text>{TERMS})\s*)?\)", re.IGNORECASE | re.ASCII
)
REFERENCE = re.compile(r"\$?(?P<letters>[A-Za-z]+)\$?(?P<line>\d+)")


class Link(NamedTuple):
    target: str
    text: str


def parse_link_formula(formula: str, rows_by_line: Mapping[int, Sequence[str]]) -> Link | None:
    """Work out =HYPERLINK("https://example.org/" & A2, "Open"). Return None for any other kind of formula."""
    match = LINK_FORMULA.fullmatch(formula) if len(formula) <= MAX_FORMULA_LENGTH else None
    if not match:
        return None

    try:
        target = _join_terms(match["target"], rows_by_line)
        text = _join_terms(match["text"], rows_by_line) if match["text"] else target
    except LookupError:
        return None
    return Link(target, text)


def reveal_links(table: Table, mapping: ColumnMapping) -> tuple[Table, ColumnMapping]:
    """Add a column with the targets of the link column. Where there is none, linked titles or ids serve."""
    linked_columns = {index for line, index in table.link_targets if line > table.header_row}
    fields = ["url"] if "url" in mapping else ["title", "id"]
    index = next((mapping[field] for field in fields if mapping.get(field) in linked_columns), None)
    if index is None:
        return table, mapping

    rows = []
    for line, row in zip(table.lines, table.rows, strict=True):
        without_link = row[index] if "url" in mapping else ""
        rows.append((*row, table.link_targets.get((line, index), without_link)))

    revealed = replace(table, headers=[*table.headers, table.headers[index]], rows=rows)
    return revealed, {**mapping, "url": len(table.headers)}


def _join_terms(terms: str, rows_by_line: Mapping[int, Sequence[str]]) -> str:
    text = ""
    for term in re.findall(TERM, terms, re.IGNORECASE | re.ASCII):
        reference = REFERENCE.fullmatch(term)
        if reference:
            text += rows_by_line[int(reference["line"])][parse_column_letters(reference["letters"]) - 1]
        else:
            text += term[1:-1].replace('""', '"')
        if len(text) > MAX_FORMULA_LENGTH:
            raise LookupError(term)
    return text
