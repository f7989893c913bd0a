"""Reads a CSV, TSV, xlsx or JSON Lines file as a table."""

import re
from pathlib import Path

from attest.core.errors import Refused, TooLarge
from attest.imports.readers import decoding
from attest.imports.readers.cells import format_cell
from attest.imports.readers.config import NO_CONFIG, Config
from attest.imports.readers.remedies import COMMAND_LINE, Remedies
from attest.imports.readers.tables import delimited, json_lines, workbooks
from attest.imports.readers.tables.table import MAX_TABLE_BYTES, Table

JSON_SUFFIXES = (".jsonl", ".ndjson")
JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")
TOTALS_ROW = re.compile(r"(?:Grand )?(?:Totals?|TOTALS?):?[\d\s.,]*")


def read_table(
    path: Path,
    name: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    *,
    config: Config = NO_CONFIG,
    remedies: Remedies = COMMAND_LINE,
) -> Table:
    """Read a file by what it holds, whatever its suffix. `name` is the file's name as its owner knows it.

    Without a `sheet` or a `header_row`, they are found, with the help of the headings that `config` names.
    """
    name = name or path.name
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise TooLarge(f"{name} is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB for a table.")

    data = path.read_bytes()
    if data.startswith(workbooks.SIGNATURES):
        table = workbooks.parse_workbook(name, data, sheet, header_row, config, remedies)
        _drop_totals_row(table)
        return table

    if sheet:
        raise Refused(f"{name} is not a workbook, so it has no sheets.", "sheet")

    decoded = decoding.decode(data, encoding, remedies)
    del data  # It may be hundreds of megabytes.

    table = _parse_text(name, decoded.text, header_row, config)
    if decoded.encoding == decoding.WINDOWS_1252 and not encoding:
        table.notes.append(f"Read as Windows-1252, which is wrong if letters look odd. {remedies.encoding}")
    return table


def _parse_text(name: str, text: str, header_row: int | None, config: Config) -> Table:
    if not text or text.isspace():
        raise Refused(f"{name} is empty.")
    if name.lower().endswith(JSON_SUFFIXES) or JSON_START.match(text):
        if header_row:
            raise Refused(f"{name} is JSON, so it has no header row.", "header_row")
        return json_lines.parse_json(name, text)

    table = delimited.parse_delimited(name, text, header_row, config)
    _drop_totals_row(table)
    return table


def _drop_totals_row(table: Table) -> None:
    if not table.rows:
        return

    last_row = " ".join(format_cell(cell) for cell in table.rows[-1])
    if TOTALS_ROW.fullmatch(last_row.strip()):
        table.rows.pop()
        line = table.lines.pop()
        table.notes.append(f"Ignored the totals on line {line}.")
