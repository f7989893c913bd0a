"""Says which of a table's columns were not used, and where that may have changed what the table means."""

from collections import Counter
from collections.abc import Container

from msgspec import Struct

from attest.core.errors import Refused
from attest.core.plurals import count_of, join_first
from attest.imports.readers.cells import Cell, format_cell
from attest.imports.readers.config import FILE_NAME, IGNORE, normalize_name
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables import columns
from attest.imports.readers.tables.columns import LABELS, ColumnMapping
from attest.imports.readers.tables.rows import Column
from attest.imports.readers.tables.table import Table
from attest.imports.readers.unused import describe_unused, find_unused
from attest.imports.records import Problem
from scoring.toml_values import find_nearest

MAX_NAMED = 20
# A second column for one of these can turn a lapsed document into a current one.
DECISIVE_FIELDS = ("approval_state", "reviewed_at", "review_interval", "next_review_on")
# A second column for one of these more often says something else, as “Team” does beside “Owner”.
OTHER_COMPARED_FIELDS = ("id", "url", "owner")
# Hardly anyone reviews this often, so a smaller number without a unit is likely months or years.
FEWEST_LIKELY_DAYS = 28


class ColumnReport(Struct, frozen=True):
    problems: list[Problem] = []
    notes: list[str] = []


def check_columns(
    table: Table,
    mapping: ColumnMapping,
    options: ReadOptions,
    understood_headers: Container[str] = (),
    *,
    is_guessed: bool,
) -> ColumnReport:
    """If the mapping `is_guessed`, nobody has chosen between two columns for one field, and that is a problem."""
    report = ColumnReport()
    ignored = _find_ignored_columns(table, mapping, options, understood_headers)
    if ignored:
        names = [_name_column(table, index) for index in ignored]
        report.notes.append(f"Ignored columns: {join_first(names, MAX_NAMED)}.")

    unexplained: dict[str, Counter[Cell]] = {}
    for index in ignored[: columns.MAX_COLUMNS_SEARCHED]:
        header = table.headers[index]
        cells = table.count_filled_cells(index)
        if not cells or not header:
            continue

        rival_fields = [field for field in columns.find_fields(header, options.config) if field in mapping]
        if rival_fields:
            _compare_columns(report, table, rival_fields[0], mapping, index, options, is_guessed)
        elif columns.is_review_date(header) and "next_review_on" not in mapping:
            report.problems.append(_describe_review_date(table, index, options))
        elif "url" not in mapping and columns.holds_links(table, index):
            report.notes.append(f"Not used: “{header}” holds links. {options.remedies.describe_mapping(header, 'url')}")
        else:
            unexplained[header] = cells

    if "reviewed_at" in mapping:
        # A date whose heading says nothing would be offered as the last review, which the table already has.
        for unused in find_unused(unexplained):
            if unused.field == IGNORE:
                unexplained.pop(unused.name, None)

    report.notes.extend(describe_unused(unexplained, "row", options.remedies))
    report.notes.extend(_describe_typos(table, ignored, options))
    if "review_interval" in mapping and table.header_row:
        report.notes.extend(_describe_bare_numbers(table, mapping["review_interval"]))
    if not table.rows:
        report.notes.append(f"{table.name} has no rows.")
    return report


def _find_ignored_columns(
    table: Table, mapping: ColumnMapping, options: ReadOptions, understood_headers: Container[str]
) -> list[int]:
    used = set(mapping.values())
    ignored = []
    for index, header in enumerate(table.headers):
        if index in used or header in understood_headers or options.config.find_field(header) == IGNORE:
            continue
        if header or any(row[index] for row in table.rows):
            ignored.append(index)
    return ignored


def _name_column(table: Table, index: int) -> str:
    return " ".join(table.headers[index].split())[:100] or f"column {index + 1} (no heading)"


def _compare_columns(
    report: ColumnReport,
    table: Table,
    field: str,
    mapping: ColumnMapping,
    rival: int,
    options: ReadOptions,
    is_guessed: bool,
) -> None:
    used_header = table.headers[mapping[field]]
    rival_header = table.headers[rival]
    is_settled = options.config.find_field(used_header) and not options.config.find_field(rival_header)
    if is_settled or field not in DECISIVE_FIELDS + OTHER_COMPARED_FIELDS:
        return

    used_column = Column(table, field, mapping[field], options)
    rival_column = Column(table, field, rival, options)
    lines = []
    for line, row in zip(table.lines, table.rows, strict=True):
        if row[rival] and _read(rival_column, row[rival]) != _read(used_column, row[mapping[field]]):
            lines.append(line)
    if not lines:
        return

    message = (
        f"“{used_header}” (column {mapping[field] + 1}) is read as “{LABELS[field]}”, and “{rival_header}” "
        f"(column {rival + 1}) is not. They differ in {count_of(len(lines), 'row')}, such as line {lines[0]}."
    )
    if not is_guessed or field not in DECISIVE_FIELDS:
        report.notes.append(message)
    elif normalize_name(used_header) == normalize_name(rival_header):
        report.problems.append(Problem(f"{message} Rename one of them.", table.name, lines[0], rival_header))
    else:
        message = f"{message} {options.remedies.describe_rivalry(used_header, field)}"
        report.problems.append(Problem(message, table.name, lines[0], rival_header))


def _read(column: Column, cell: Cell | None) -> object:
    if not cell:
        return {}
    try:
        return column.cache.get(cell) or column.parse(cell)
    except Refused:
        return cell


def _describe_review_date(table: Table, index: int, options: ReadOptions) -> Problem:
    header = table.headers[index]
    as_last = options.remedies.describe_mapping(header, "reviewed_at")
    as_next = options.remedies.describe_mapping(header, "next_review_on")
    message = f"This could be the last review or the next, so it is not read. {as_last} {as_next}"
    return Problem(message, table.name, table.header_row, header)


def _describe_typos(table: Table, ignored: list[int], options: ReadOptions) -> list[str]:
    """One config may serve several tables and pages, so a name that this table lacks is no fault in itself."""
    present = {normalize_name(header) for header in table.headers}
    candidates = {normalize_name(table.headers[index]): table.headers[index] for index in ignored[:MAX_NAMED]}

    notes = []
    for name, typed in options.config.typed_keys.items():
        nearest = None if name in present else find_nearest(name, candidates)
        if nearest:
            notes.append(f"{FILE_NAME} names “{typed}”, which is no column here. Is it “{candidates[nearest]}”?")
    return notes


def _describe_bare_numbers(table: Table, index: int) -> list[str]:
    header = table.headers[index]
    if columns.find_time_unit(header):
        return []

    texts = sorted(format_cell(cell).strip() for cell in table.get_distinct_cells(index))
    small = [text for text in texts if len(text) <= 2 and text.isdecimal() and int(text) < FEWEST_LIKELY_DAYS]
    if not small:
        return []
    return [
        f"Under “{header}”, {small[0]} is read as days. For another unit, add “(months)” or “(years)” to the heading."
    ]
