"""Finds the pages of a folder that have lapsed or that name an unknown successor. It needs no Django."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date
from pathlib import Path

from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.dates import parse_date
from attest.imports.readers.listings import list_documents
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.table_files import read_table
from attest.imports.records import Problem, Record
from scoring import intervals

STATES_WITHOUT_REVIEWS = ("draft", "retired")


class RegisterRow(Struct, frozen=True):
    """What an exported register says of one document."""

    record: Record
    due_on: date | None


def read_register(path: Path, options: ReadOptions) -> dict[str, RegisterRow]:
    """Return an exported register's rows by id and by alias."""
    table = read_table(path)
    if "due_on" not in table.headers:
        raise Refused(f"{path} is not an exported register. Make one with `attest export register`.", "register")

    due_column = table.headers.index("due_on")
    cells_by_line = dict(zip(table.lines, table.rows, strict=True))

    by_id = {}
    by_alias = {}
    for record in list_documents(table, options).records:
        due_cell = cells_by_line[record.line][due_column]
        due_on = parse_date(str(due_cell), UTC).date() if due_cell else None
        row = RegisterRow(record, due_on)

        by_id[record.id] = row
        # A page that was renamed, or that joined a table's document, has its id among the aliases.
        for alias in record.aliases:
            by_alias[alias] = row

    return by_alias | by_id


def find_unknown_successors(pages: Sequence[Record], registered: Mapping[str, RegisterRow]) -> list[Problem]:
    known_ids = {page.id for page in pages} | registered.keys()

    problems = []
    for page in pages:
        for successor in page.superseded_by:
            if successor not in known_ids and "://" not in successor:
                problems.append(page.problem("superseded_by", successor, "There is no such page."))
    return problems


def find_lapsed(
    pages: Sequence[Record],
    registered: Mapping[str, RegisterRow],
    options: ReadOptions,
    *,
    default_interval: str,
    today: date,
) -> list[Problem]:
    replaced_ids: set[str] = set()
    for page in pages:
        if page.approved or page.superseded_by:
            replaced_ids.update(page.replaces)

    problems = []
    for page in pages:
        row = registered.get(page.id)
        if page.id in replaced_ids or not _needs_reviews(page, row):
            continue

        due_on = _find_due_date(page, row, options, default_interval)
        if due_on and due_on < today:
            problems.append(Problem(f"The review has lapsed: it was due on {due_on}.", page.file, page.line))
    return problems


def _needs_reviews(page: Record, row: RegisterRow | None) -> bool:
    if page.superseded_by or page.approval_state in STATES_WITHOUT_REVIEWS:
        return False
    return row is None or row.record.approval_state not in STATES_WITHOUT_REVIEWS


def _find_due_date(page: Record, row: RegisterRow | None, options: ReadOptions, default_interval: str) -> date | None:
    """Go by the register, unless the page has a later review than the register knows."""
    if row and _has_latest_review(row.record, page):
        return row.due_on
    if not page.reviewed_at:
        return None

    interval = page.review_interval or default_interval
    if row and row.record.review_interval:
        interval = row.record.review_interval
    return intervals.add_interval(options.local_date(page.reviewed_at), interval)


def _has_latest_review(registered: Record, page: Record) -> bool:
    if not registered.reviewed_at:
        return False
    return not page.reviewed_at or registered.reviewed_at >= page.reviewed_at
