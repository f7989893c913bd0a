"""Turns a dry run's summary into what an upload's preview shows."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from django.utils.formats import date_format

from attest.accounts import ownership
from attest.core.clock import clock
from attest.documents import policies
from attest.documents.state import DocumentState
from attest.imports import runs
from attest.imports.readers.cells import format_cell
from attest.imports.readers.tables.table import RawRow, Table
from attest.imports.summary import ROWS_SHOWN, DocumentChange, Summary

ROWS_SHOWN_AS_READ = 5
COLUMNS_SHOWN_AS_READ = 30
FIELD_LABELS = {
    "given_class": "class",
    "approval_state": "state",
    "reviewed_at": "reviewed",
    "url": "link",
    "first_due_on": "first review due",
    "next_due_on": "next review due",
}


@dataclass(frozen=True, kw_only=True)
class ResultRow:
    line: int
    first_cell: str
    has_problem: bool
    kind: str = "left_out"  # or added, updated or unchanged
    document: DocumentState | None = None
    status: str = ""
    due_on: date | None = None
    is_orphan: bool = False  # nobody answers for its owner


def present_table(table: Table) -> dict[str, Any]:
    rows = []
    for line, cells in zip(table.lines[:ROWS_SHOWN_AS_READ], table.rows, strict=False):
        rows.append(RawRow(line, [format_cell(cell) for cell in cells[:COLUMNS_SHOWN_AS_READ]]))
    return {"table": table, "headers": table.headers[:COLUMNS_SHOWN_AS_READ], "rows_as_read": rows}


def present_summary(summary: Summary, table: Table) -> dict[str, Any]:
    # What is added shows among the results.
    changes = [change for change in summary.changes if change.kind != "added"]
    has_effect = bool(summary.added or summary.updated or summary.unchanged or summary.reviews)
    return {
        "summary": summary,
        "can_import": has_effect or not summary.needs_id_prefix,
        "problems": summary.problems[: runs.MAX_PROBLEMS],
        "results": _list_results(summary, table),
        "changes": [_present_change(change) for change in changes],
        "change_count": summary.updated + summary.gone + summary.forgotten,
    }


def _list_results(summary: Summary, table: Table) -> list[ResultRow]:
    policy = policies.current()
    now = clock()
    problem_lines = {problem.line for problem in summary.problems}
    owners = {result.document.owner for result in summary.rows.values()} - {""}
    vacant_owners = {owner for owner in owners if not ownership.people_behind(owner)}

    results = []
    for line, cells in zip(table.lines[:ROWS_SHOWN], table.rows, strict=False):
        first_cell = next((format_cell(cell) for cell in cells if cell), "")
        row = ResultRow(line=line, first_cell=first_cell, has_problem=line in problem_lines)
        if line in summary.rows:
            document = summary.rows[line].document
            row = replace(
                row,
                kind=summary.rows[line].kind,
                document=document,
                status=policy.status(document, now),
                due_on=policy.due_on(document, now) if document.in_force else None,
                is_orphan=document.owner in vacant_owners,
            )
        results.append(row)
    return results


def _present_change(change: DocumentChange) -> dict[str, Any]:
    fields = []
    for field, (before, after) in change.fields.items():
        # A first title already shows as the row's heading.
        if field == "title" and not before:
            continue
        label = FIELD_LABELS.get(field, field)
        fields.append({"label": label, "before": _format_value(before), "after": _format_value(after)})

    return {"document": change.document, "title": change.title, "kind": change.kind, "fields": fields}


def _format_value(value: object) -> str:
    if isinstance(value, datetime):
        return date_format(clock().local(value))
    if isinstance(value, date):
        return date_format(value)
    if isinstance(value, tuple):
        return ", ".join(value)
    if value is True:
        return "yes"
    return str(value or "")
