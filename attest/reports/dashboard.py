"""The dashboard's figures. They are about the documents in force: tracked, and neither a draft nor retired.

Everyone may see those. tests/reports/test_dashboard.py holds that to `permissions.visible_to`.
"""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import Count, Sum
from msgspec.structs import replace

from attest.accounts.models import Owner
from attest.core import bulk
from attest.documents.counts import StatusCounts, add_up, count_statuses_by
from attest.documents.filters import Figure, Filters
from attest.documents.models import Document, DocumentQuerySet, Traffic

TRAFFIC_DAYS = 30

IN_FORCE = Filters(only=("in_force",))
CURRENT = Filters(only=("current_or_due_soon",))
OVERDUE = Filters(only=("overdue",))
CHANGED = Filters(only=("current_or_due_soon", "changed_or_gone"))


@dataclass(frozen=True)
class Group:
    """The documents of one owner or one class."""

    name: str | None
    counts: StatusCounts
    changed_count: int
    narrow: Callable[[Filters, Any], Filters]  # to the group of a name

    @property
    def in_force(self) -> Figure:
        return Figure(self.counts.in_force, self.narrow(IN_FORCE, self.name))

    @property
    def current(self) -> Figure:
        return Figure(self.counts.current, self.narrow(CURRENT, self.name))

    @property
    def changed(self) -> Figure:
        return Figure(self.changed_count, self.narrow(CHANGED, self.name))

    @property
    def overdue(self) -> Figure:
        return Figure(self.counts.overdue, self.narrow(OVERDUE, self.name))


def count_by_owner(today: date) -> list[Group]:
    counts = count_statuses_by("owner", Document.objects.all(), today)
    changed = _count_changed("owner", today)
    names = dict(Owner.objects.values_list("pk", "name"))
    return _rank([Group(names.get(pk), counts[pk], changed.get(pk, 0), Filters.for_owner) for pk in counts])


def count_by_class(today: date) -> list[Group]:
    counts = count_statuses_by("doc_class", Document.objects.all(), today)
    changed = _count_changed("doc_class", today)
    return _rank([Group(name, counts[name], changed.get(name, 0), Filters.for_class) for name in counts])


def count_totals(owners: Collection[Group], classes: Collection[Group]) -> dict[str, Figure]:
    total = add_up(group.counts for group in classes)
    nobody = {None, *Owner.objects.vacant().values_list("name", flat=True)}
    orphans = add_up(group.counts for group in owners if group.name in nobody)
    return {
        "in_force": Figure(total.in_force, IN_FORCE),
        "current": Figure(total.current, CURRENT),
        "changed": Figure(sum(group.changed_count for group in classes), CHANGED),
        "waiting": Figure(total.waiting, Filters(only=("waiting",))),
        "overdue": Figure(total.overdue, OVERDUE),
        "lapsed": Figure(total.lapsed, Filters(status="lapsed")),
        "overdue_first_reviews": Figure(total.overdue_first_reviews, replace(OVERDUE, status="never_reviewed")),
        "overdue_changes": Figure(total.overdue_changes, replace(OVERDUE, status="needs_changes")),
        "nobody_to_ask": Figure(orphans.in_force, Filters(only=("in_force", "nobody_to_ask"))),
    }


def count_due_by_week(classes: Collection[Group], today: date, weeks: int) -> list[Figure]:
    """What falls due in each coming week. The first week starts today."""
    # With the classes named, the database reads only these days of its index: 1 ms in place of 6.
    class_names = bulk.among([group.name for group in classes if group.name])
    falling_due = _select(_falling_due(today, days=7 * weeks), today).filter(doc_class__in=class_names)

    counts: Counter[int] = Counter()
    for due_on, count in falling_due.values_list("due_on").annotate(Count("due_on")):
        counts[(due_on - today).days // 7] += count
    return [Figure(counts[week], _falling_due(today + timedelta(weeks=week), days=7)) for week in range(weeks)]


def find_most_retrieved_overdue(today: date, limit: int) -> list[Document]:
    retrieved = _select(OVERDUE, today).filter(usage__count__gt=0).select_related("usage")
    return list(retrieved.order_by("-usage__count")[:limit])


def measure_match_rate(today: date) -> float | None:
    """The share of the keys that retrievers sent lately which found a document. None if they sent none."""
    recent = Traffic.objects.filter(day__gt=today - timedelta(days=TRAFFIC_DAYS), day__lte=today)
    sums = recent.aggregate(asked=Sum("asked"), unknown=Sum("unknown"))
    if not sums["asked"]:
        return None
    return float(1 - sums["unknown"] / sums["asked"])


def _count_changed(field: str, today: date) -> dict[Any, int]:
    return dict(_select(CHANGED, today).values_list(field).annotate(count=Count("*")))


def _rank(groups: list[Group]) -> list[Group]:
    """The groups with the most that are overdue come first, and then those with the most that are not current."""
    in_force = [group for group in groups if group.counts.in_force]
    return sorted(in_force, key=lambda group: (-group.counts.overdue, -group.counts.waiting, group.name or ""))


def _falling_due(first_day: date, days: int) -> Filters:
    return Filters(only=IN_FORCE.only, due_from=first_day, due_to=first_day + timedelta(days - 1))


def _select(filters: Filters, today: date) -> DocumentQuerySet:
    return Document.objects.filter(filters.condition(today))
