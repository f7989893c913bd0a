"""The reports that can be exported. Each gets its page, its REST address and its command from `REPORTS`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from attest.core import bulk
from attest.history import reading
from attest.history.events import Event
from attest.reports.kinds import lapses, register, reviews
from attest.reports.selection import Selection

BATCH = 1_000
DOCUMENT_FILTERS = ("document", "owner", "team", "doc_class")
TABLE_FORMATS = ("csv", "jsonl", "xlsx", "html")


@dataclass(frozen=True, kw_only=True)
class Report:
    name: str
    title: str
    summary: str
    row_type: type[Struct]
    rows: Callable[[Selection], Iterator[Struct]]
    filters: tuple[str, ...] = ("from", "to", *DOCUMENT_FILTERS)
    formats: tuple[str, ...] = TABLE_FORMATS
    leading_columns: tuple[str, ...] = ()  # the fields that come first in a CSV file or a workbook
    printed_columns: list[list[str]]  # for each column on paper, the fields that are stacked in it

    @property
    def columns(self) -> list[str]:
        """The columns of a CSV file or a workbook. An event's salt is of use only in a proof."""
        other_fields = [name for name in self.row_type.__struct_fields__ if name not in (*self.leading_columns, "salt")]
        return [*self.leading_columns, *other_fields]

    def batches(self, selection: Selection) -> Iterator[list[Any]]:
        return bulk.batches(self.rows(selection), BATCH)


REGISTER = Report(
    name="register",
    title="Register",
    summary="Every document with its owner, last review, due date and status, today or on any past day.",
    row_type=register.RegisterRow,
    rows=register.read_rows,
    filters=("as_of", *DOCUMENT_FILTERS),
    leading_columns=("id", "title", "owner", "status", "reconstructed", "reviewed_at", "due_on", "schedule"),
    printed_columns=[
        ["title", "id", "former_id", "version"],
        ["owner", "doc_class"],
        ["status", "reconstructed", "overdue", "superseded_by", "changed_since_review", "gone", "reviewed_share"],
        ["reviewed_at"],
        ["due_on", "schedule"],
        ["recorded_on"],
    ],
)

HISTORY = Report(
    name="history",
    title="History",
    summary="Every decision: who made it, when, how, for whom, and what it changed.",
    row_type=Event,
    rows=lambda selection: reading.events(selection.history()),
    formats=(*TABLE_FORMATS, "bundle"),
    leading_columns=("position", "at", "kind", "document", "title", "outcome", "actor"),
    printed_columns=[
        ["at", "position"],
        ["kind", "outcome", "reviewed_at", "due_on", "subject"],
        ["title", "document", "version"],
        ["actor", "actor_name", "on_behalf_of", "reviewed_by"],
        ["via", "bulk"],
        ["comment", "after"],
    ],
)

REVIEWS = Report(
    name="reviews",
    title="Reviews on time",
    summary="Each review beside the due date that it met or missed. A withdrawn review is never on time.",
    row_type=reviews.TimingRow,
    rows=reviews.read_timing_rows,
    printed_columns=[
        ["title", "document", "former_id", "version"],
        ["owner", "doc_class"],
        ["reviewer", "reviewer_name", "on_behalf_of", "via"],
        ["reviewed_on", "outcome", "recorded_on"],
        ["due_on"],
        ["timing", "days_late"],
    ],
)

LAPSES = Report(
    name="lapses",
    title="Lapses",
    summary="Each stretch that a document spent overdue, and what ended it.",
    row_type=lapses.LapseRow,
    rows=lapses.read_rows,
    printed_columns=[
        ["title", "document"],
        ["owners", "doc_class"],
        ["due_on"],
        ["lapsed_from", "reconstructed"],
        ["lapsed_until"],
        ["days"],
        ["status_after", "reviewed_on"],
    ],
)

STRENGTH = Report(
    name="strength",
    title="Review strength",
    summary="Which reviews were made in bulk or from an e-mail, were imported, or saw a text that has changed since.",
    row_type=reviews.StrengthRow,
    rows=reviews.read_strength_rows,
    printed_columns=[
        ["title", "document", "former_id", "version"],
        ["owner", "doc_class"],
        ["reviewer", "reviewer_name", "on_behalf_of", "via"],
        ["reviewed_on", "outcome", "withdrawn"],
        ["bulk"],
        ["by_email_link"],
        ["imported"],
        ["changed_since", "gone"],
    ],
)

REPORTS = {report.name: report for report in (REGISTER, HISTORY, REVIEWS, LAPSES, STRENGTH)}
