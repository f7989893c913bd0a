"""Counts tracked documents by owner or by class, for the dashboard and the people pages.

Each figure is the count of a filter in `filters.py`. tests/reports/test_figures.py holds the two together.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import Any, Literal

from django.db.models import Count, Q
from msgspec import Struct
from msgspec.structs import astuple

from attest.documents.models import DocumentQuerySet


class StatusCounts(Struct):
    """Each document in force is current, waiting, or overdue in one of three ways."""

    drafts: int = 0
    current: int = 0  # with those that are due soon
    waiting: int = 0
    lapsed: int = 0
    overdue_first_reviews: int = 0
    overdue_changes: int = 0

    @property
    def overdue(self) -> int:
        return self.lapsed + self.overdue_first_reviews + self.overdue_changes

    @property
    def in_force(self) -> int:
        return self.current + self.waiting + self.overdue

    @property
    def live(self) -> int:
        return self.in_force + self.drafts

    def add(self, base_status: str, count: int, past_due: int) -> None:
        match base_status:
            case "draft":
                self.drafts += count
            case "current":
                self.current += count - past_due
                self.lapsed += past_due
            case "never_reviewed":
                self.waiting += count - past_due
                self.overdue_first_reviews += past_due
            case "needs_changes":
                self.waiting += count - past_due
                self.overdue_changes += past_due


def count_statuses_by(
    field: Literal["owner", "doc_class"], documents: DocumentQuerySet, today: date
) -> dict[Any, StatusCounts]:
    """One pass over an index that is in this order already: 5 ms for 60,000 documents, where a join takes 35."""
    rows = documents.tracked().values_list(field, "base_status")
    rows = rows.annotate(count=Count("*"), past_due=Count("due_on", filter=Q(due_on__lt=today)))

    counts_by_group: dict[Any, StatusCounts] = defaultdict(StatusCounts)
    for key, base_status, count, past_due in rows:
        counts_by_group[key].add(base_status, count, past_due)
    return dict(counts_by_group)


def add_up(counts_by_group: Iterable[StatusCounts]) -> StatusCounts:
    columns = zip(*map(astuple, counts_by_group), strict=True)
    return StatusCounts(*map(sum, columns))
