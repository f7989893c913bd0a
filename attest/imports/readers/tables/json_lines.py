"""Makes a table of JSON objects, with a column for each key."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from attest.core.errors import TooLarge
from attest.imports.readers.cells import Cell, to_cell
from attest.imports.readers.tables import columns
from attest.imports.readers.tables.lines import check_row_count, iter_lines
from attest.imports.readers.tables.table import Table
from attest.imports.records import Problem

MAX_KEYS = 200
SECOND_LINE_OF_OBJECTS = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{")
# Numbers stay as they were typed, so that the id 1.10 does not become 1.1.
DECODER = msgspec.json.Decoder(float_hook=str)
DECODE_ERRORS = (msgspec.DecodeError, RecursionError)


def parse_json(name: str, text: str) -> Table:
    """Parse one array of objects, an object that wraps one, or else one object on each line."""
    value = _decode_whole(text)
    if isinstance(value, list):
        return build_table(name, value, first_line=1)
    if isinstance(value, dict):
        return _unwrap(name, value, is_one_line="\n" not in text.strip())

    check_row_count(name, text, header_rows=0, has_quoting=False)
    builder = _TableBuilder(name)
    for line, line_text in enumerate(iter_lines(text), start=1):
        if line_text.isspace():
            continue
        try:
            value = DECODER.decode(line_text)
        except DECODE_ERRORS as error:
            builder.reject(line, str(error))
        else:
            builder.add(line, value)
    return builder.finish()


def build_table(name: str, objects: Iterable[object], *, first_line: int) -> Table:
    """Make a table of objects that are already decoded. Their positions serve as line numbers."""
    builder = _TableBuilder(name)
    for line, value in enumerate(objects, start=first_line):
        builder.add(line, value)
    return builder.finish()


def _decode_whole(text: str) -> object:
    if SECOND_LINE_OF_OBJECTS.match(text):
        return None
    try:
        return DECODER.decode(text)
    except DECODE_ERRORS:
        return None


def _unwrap(name: str, wrapper: dict[str, Any], is_one_line: bool) -> Table:
    keys = [key for key, value in wrapper.items() if value and isinstance(value, list) and isinstance(value[0], dict)]
    mapping = columns.guess_mapping(list(wrapper))
    is_document = "owner" in mapping or "delegates" in mapping or (is_one_line and bool(mapping))
    if len(keys) != 1 or is_document:
        return build_table(name, [wrapper], first_line=1)

    table = build_table(name, wrapper[keys[0]], first_line=1)
    table.notes.append(f"Read the list under “{keys[0]}”, and nothing beside it.")
    return table


class _TableBuilder:
    """Collects objects, whose columns are not all known until the last has been seen."""

    def __init__(self, name: str) -> None:
        self.table = Table(name, headers=[])
        self.column_by_key: dict[str, int] = {}
        self.rows: list[list[Cell | None]] = []

    def add(self, line: int, json_object: object) -> None:
        if not isinstance(json_object, dict):
            self.reject(line, "it is another kind of value")
            return

        row: list[Cell | None] = [None] * len(self.table.headers)
        for key, value in json_object.items():
            if key not in self.column_by_key:
                self._add_key(key)
                self._pad(row)
            row[self.column_by_key[key]] = value if isinstance(value, str) else to_cell(value)

        self.rows.append(row)
        self.table.lines.append(line)

    def reject(self, line: int, reason: str) -> None:
        self.table.problems.append(Problem(f"This is not a JSON object: {reason}.", self.table.name, line))

    def finish(self) -> Table:
        for row in self.rows:
            self._pad(row)
        self.table.rows.extend(self.rows)
        return self.table

    def _add_key(self, key: str) -> None:
        """Give a key its column. Keys that differ only in case share one."""
        headers = self.table.headers
        header = key.strip().lower()
        if header not in headers:
            if len(headers) == MAX_KEYS:
                raise TooLarge(f"The objects in {self.table.name} have more than {MAX_KEYS} different keys.")
            headers.append(header)
        self.column_by_key[key] = headers.index(header)

    def _pad(self, row: list[Cell | None]) -> None:
        missing = len(self.table.headers) - len(row)
        row.extend([None] * missing)
