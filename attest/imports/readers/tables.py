"""Finds the header and the rows in a CSV, TSV, xlsx or JSON Lines file. Every cell comes back as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from attest.core.errors import Refused, TooLarge
from attest.documents.document import MAX_DOCUMENTS
from attest.imports.readers import columns, workbooks
from attest.imports.readers.decoding import decoded
from attest.imports.readers.values import Cell, cell_of
from attest.imports.records import Problem

MAX_BYTES = 512 * 1024 * 1024
MAX_KEYS = 200
FILLED_LINE = re.compile(r"\n(?=[,;|\t ]*+[^\n])")
TOTALS = re.compile(r"(?:Grand )?(?:Totals?|TOTALS?):?[\d\s.,]*")
# The apostrophe that keeps a spreadsheet from taking a cell for a formula.
GUARD = re.compile(r"'(?='{0,20}[=+\-@\t\n])")

Row = Sequence[Cell | None]

csv.field_size_limit(MAX_BYTES)
_json = msgspec.json.Decoder(float_hook=str).decode


class Table(msgspec.Struct, frozen=True):
    """Each row is as long as `headers` and starts on the line in `lines`. A cell that is None says nothing.

    `problems` are about rows that could not be read at all.
    """

    name: str
    headers: list[str]
    rows: list[Row] = []
    lines: list[int] = []
    problems: list[Problem] = []
    notes: list[str] = []


def read_table(path: Path, name: str | None = None, encoding: str | None = None) -> Table:
    """`name` is the file's name as its owner knows it."""
    name = name or path.name
    if path.stat().st_size > MAX_BYTES:
        raise TooLarge(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB for a table.")
    data = path.read_bytes()
    if data.startswith(workbooks.SIGNATURES):
        return _without_totals(_workbook(name, data))
    text, found = decoded(data, encoding)
    del data
    if not text or text.isspace():
        raise Refused(f"{name} is empty.")
    json = name.lower().endswith((".jsonl", ".ndjson")) or re.match(r"\s*(\{|\[\s*[{\]])", text)
    table = _json_lines(name, text) if json else _without_totals(_delimited(name, text))
    if found == "cp1252" and not encoding:
        table.notes.append("Read as Windows-1252. If letters look wrong, name the file's --encoding.")
    return table


def of_objects(name: str, objects: Iterable[tuple[int, Any]]) -> Table:
    """A table of JSON objects, each with its line. A key that an object lacks says nothing; null is empty."""
    table, indexes, kept = Table(name, []), dict[str, int](), list[dict[int, Cell]]()
    for line, one in objects:
        if not isinstance(one, dict):
            reason = one if isinstance(one, Exception) else "it is another kind of value"
            table.problems.append(Problem(f"This is not a JSON object: {reason}.", name, line))
            continue
        if not one.keys() <= indexes.keys():
            indexes |= {key: _column(table, key.strip().lower()) for key in one}
        kept.append({indexes[key]: value if type(value) is str else cell_of(value) for key, value in one.items()})
        table.lines.append(line)
    table.rows.extend(list(map(cells.get, range(len(table.headers)))) for cells in kept)
    return table


def _column(table: Table, header: str) -> int:
    """Its index. The table gains it if it is new."""
    if header not in table.headers:
        if len(table.headers) == MAX_KEYS:
            raise TooLarge(f"The objects in {table.name} have more than {MAX_KEYS} different keys.")
        table.headers.append(header)
    return table.headers.index(header)


def _json_lines(name: str, text: str) -> Table:
    def parsed(line: str) -> Any:
        try:
            return _json(line)
        except (msgspec.DecodeError, RecursionError) as error:
            return error

    if re.match(r"\s*\[", text) and isinstance(whole := parsed(text), list):
        return of_objects(name, enumerate(whole, 1))
    _check_count(name, text, MAX_DOCUMENTS, quoted=False)
    return of_objects(name, ((number, parsed(line)) for number, line in enumerate(_lines(text), 1) if line.strip()))


def _delimited(name: str, text: str) -> Table:
    def reader(part: str, separator: str, strict: bool = False) -> Any:
        return csv.reader(_lines(part), delimiter=separator, skipinitialspace=True, strict=strict)

    tops = {separator: list(islice(reader(text[:100_000], separator), columns.HEADER_WITHIN)) for separator in ",;\t|"}
    separator = max(tops, key=lambda one: _header(tops[one])[0])
    start = _header(tops[separator])[1]
    _check_count(name, text, MAX_DOCUMENTS + start + 1, quoted=True)
    headers = [header.strip() for header in tops[separator][start]] if tops[separator] else []
    table, rows, guarded = Table(name, headers), reader(text, separator, strict=True), bool(GUARD.search(text))
    for _ in range(start + 1):
        with suppress(csv.Error):
            next(rows, None)
    while True:
        line = rows.line_num + 1
        try:
            row = next(rows)
        except StopIteration:
            return table
        except csv.Error:
            message = f"Quotation marks do not pair up from here to line {rows.line_num}, so this is left out."
            table.problems.append(Problem(message, name, line))
        else:
            _add(table, [cell[1:] if GUARD.match(cell) else cell for cell in row] if guarded else row, line)


def _workbook(name: str, data: bytes) -> Table:
    sheets = workbooks.sheets(name, data, MAX_BYTES)
    chosen = max(sheets, key=lambda one: _header(sheets[one])[0])
    rows, start = sheets[chosen], _header(sheets[chosen])[1]
    table = Table(name, [header.strip() for header in rows[start]])
    for line, row in enumerate(rows[start + 1 :], start + 2):
        _add(table, row, line)
    if others := [sheet for sheet in sheets if sheet != chosen]:
        table.notes.append(f"Read the sheet “{chosen}”. Other sheets are ignored: {', '.join(others)}.")
    return table


def _without_totals(table: Table) -> Table:
    if table.rows and TOTALS.fullmatch(" ".join(map(str, table.rows[-1])).strip()):
        table.rows.pop()
        table.notes.append(f"Ignored the totals on line {table.lines.pop()}.")
    return table


def _header(rows: Sequence[Sequence[str]]) -> tuple[tuple[int, int], int]:
    """The score and index of the first row with the most known headings, or else with the most cells."""
    scores = [(len(columns.guess(row)), sum(map(bool, row))) for row in rows[: columns.HEADER_WITHIN]] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _add(table: Table, row: list[str], line: int) -> None:
    """Passes over an empty row and a repeated header. The first cell settles most rows, without a join."""
    width = len(table.headers)
    if not (row and row[0].strip()) and not "".join(row).strip():
        return
    if len(row) != width:
        if "".join(row[width:]).strip() or (len(row) == 1 and width > 2):
            message = f"The header has {width} columns and this row has {len(row)}, so it is left out."
            table.problems.append(Problem(message, table.name, line, "row", row[0]))
            return
        row = (row + [""] * width)[:width]
    if row != table.headers:
        table.rows.append(tuple(row))
        table.lines.append(line)


def _chunks(text: str) -> Iterator[str]:
    """Whole lines, about a megabyte at a time."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + (1 << 20)) + 1 or len(text)
        yield text[start:end]
        start = end


def _lines(text: str) -> Iterator[str]:
    # A StringIO takes four bytes for each character.
    return chain.from_iterable(map(io.StringIO, _chunks(text)))


def _check_count(name: str, text: str, most: int, quoted: bool) -> None:
    """Counts the rows that are not empty without parsing them, so that the refusal is quick."""
    count, inside = 0, 0
    for chunk in _chunks(text) if text.count("\n") >= most else ():
        parts = chunk.split('"') if quoted else [chunk]
        outside, inside = "q".join(parts[inside::2]), (inside + len(parts) - 1) % 2
        count += len(FILLED_LINE.findall("\n" + outside))
        if count > most:
            raise TooLarge(f"{name} has more rows than the limit of {MAX_DOCUMENTS:,} documents.")
