"""The figures on a pack's first page, for a manager to read and print."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from operator import attrgetter
from typing import Any, NamedTuple

from attest.reports.kinds.lapses import LapseRow

MAX_LISTED_LAPSES = 200


class ListedLapse(NamedTuple):
    row: LapseRow
    days_in_period: int

    @property
    def other_owners(self) -> list[str]:
        return [owner for owner in self.row.owners if owner != self.row.owner]


@dataclass
class RegisterFigures:
    total: int = 0
    overdue: int = 0
    changed_or_gone: int = 0
    reconstructed: int = 0
    by_status: Counter[str] = field(default_factory=Counter)

    @property
    def statuses(self) -> list[tuple[str, int]]:
        return self.by_status.most_common()


@dataclass
class ReviewFigures:
    total: int
    on_time: int
    late: int
    withdrawn: int
    imported: int

    @property
    def with_due_date(self) -> int:
        return self.on_time + self.late

    @property
    def others(self) -> int:
        return self.total - self.with_due_date - self.withdrawn


@dataclass
class LapseFigures:
    total: int = 0
    documents: int = 0
    reconstructed: int = 0
    longest: list[ListedLapse] = field(default_factory=list)


def count_register(rows: Iterable[Any]) -> RegisterFigures:
    figures = RegisterFigures()
    for row in rows:
        figures.total += 1
        figures.overdue += row.overdue
        figures.changed_or_gone += bool(row.reviewed_at) and (row.changed_since_review or row.gone)
        figures.reconstructed += row.reconstructed
        figures.by_status[row.status] += 1
    return figures


def count_reviews(rows: Iterable[Any]) -> ReviewFigures:
    timings: Counter[str | None] = Counter()
    imported = 0
    for row in rows:
        timings[row.timing] += 1
        imported += row.via == "import"
    return ReviewFigures(
        total=timings.total(),
        on_time=timings["on_time"],
        late=timings["late"],
        withdrawn=timings["withdrawn"],
        imported=imported,
    )


def count_lapses(batches: Iterable[list[LapseRow]], first_day: date, last_day: date) -> LapseFigures:
    """A document's lapses come one after another."""
    figures = LapseFigures()
    previous_id = None
    for batch in batches:
        for row in batch:
            figures.total += 1
            figures.documents += row.document != previous_id
            figures.reconstructed += row.reconstructed
            previous_id = row.document

        listed = [ListedLapse(row, _count_days_in_period(row, first_day, last_day)) for row in batch]
        by_length = attrgetter("days_in_period", "row.days")
        figures.longest = heapq.nlargest(MAX_LISTED_LAPSES, figures.longest + listed, key=by_length)
    return figures


def _count_days_in_period(row: LapseRow, first_day: date, last_day: date) -> int:
    start = max(row.lapsed_from, first_day)
    end = min(row.lapsed_until or last_day, last_day)
    return (end - start).days + 1
