"""Finds the document that an event or a revision is about. It names the id of its time, which may be another's now."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db.models import Q, QuerySet
from msgspec import Struct

from attest.core import bulk
from attest.documents.models import Document, DocumentQuerySet, FormerId, Revision
from attest.history.models import LogEntry, LogEntryQuerySet


class Moment(NamedTuple):
    """A moment, as the revisions and the log count it."""

    revision: int
    position: int


BEGINNING = Moment(revision=0, position=0)
NO_END = Moment(revision=sys.maxsize, position=sys.maxsize)


class IdPeriod(Struct, frozen=True):
    """From `start` until just before `end`, `public_id` was the id of the document that is now `present_id`."""

    present_id: str
    public_id: str
    start: Moment = BEGINNING
    end: Moment = NO_END


class IdHistory:
    """Holds only the ids that a change has touched. Any other has always been the same document's."""

    def __init__(self, periods: Iterable[IdPeriod]) -> None:
        self._by_present_id: dict[str, list[IdPeriod]] = defaultdict(list)
        self._by_public_id: dict[str, list[IdPeriod]] = defaultdict(list)
        for period in periods:
            self._by_present_id[period.present_id].append(period)
            self._by_public_id[period.public_id].append(period)

    @property
    def touched_ids(self) -> Collection[str]:
        return self._by_public_id.keys()

    def of(self, present_id: str) -> list[IdPeriod]:
        """A document's periods, oldest first."""
        return self._by_present_id.get(present_id) or [IdPeriod(present_id, present_id)]

    def at_position(self, public_id: str, position: int) -> str | None:
        """The present id of the document that had this id then. None if it was deleted and its id passed on."""
        if public_id not in self._by_public_id:
            return public_id
        for period in self._by_public_id[public_id]:
            if period.start.position <= position < period.end.position:
                return period.present_id
        return None

    def at_revision(self, public_id: str, revision: int) -> str | None:
        """As `at_position`."""
        if public_id not in self._by_public_id:
            return public_id
        for period in self._by_public_id[public_id]:
            if period.start.revision <= revision < period.end.revision:
                return period.present_id
        return None

    def entries_of(self, present_id: str) -> LogEntryQuerySet:
        condition = Q()
        for period in self.of(present_id):
            condition |= Q(document=period.public_id, position__range=(period.start.position, period.end.position - 1))
        return LogEntry.objects.filter(condition)

    def revisions_of(self, present_id: str) -> QuerySet[Revision]:
        condition = Q()
        for period in self.of(present_id):
            condition |= Q(document=period.public_id, number__range=(period.start.revision, period.end.revision - 1))
        return Revision.objects.filter(condition)


def load(public_ids: Collection[str] | None = None) -> IdHistory:
    """The periods of all documents, or of those that have or once had one of these ids."""
    rows = FormerId.objects.select_related("document").only(
        "public_id", "until_position", "until_revision", "document__public_id"
    )
    rows = rows.order_by("until_revision")
    if public_ids is None:
        own_rows = all_rows = list(rows)
        public_ids = {row.public_id for row in all_rows}
    else:
        wanted = bulk.among(public_ids)
        moved = FormerId.objects.filter(Q(public_id__in=wanted) | Q(document__public_id__in=wanted))
        own_rows = list(rows.filter(document__in=moved.values("document")))
        all_rows = list(rows.filter(public_id__in=bulk.among({row.public_id for row in own_rows})))

    given_up = defaultdict(list)
    for row in all_rows:
        given_up[row.public_id].append(_end_of(row))

    rows_by_present_id = defaultdict(list)
    for row in own_rows:
        rows_by_present_id[row.document.public_id].append(row)

    periods = []
    for present_id, former_ids in rows_by_present_id.items():
        periods += _list_periods(present_id, former_ids, given_up[former_ids[0].public_id])
    for public_id in given_up.keys() & public_ids:
        if public_id not in rows_by_present_id:
            periods.append(IdPeriod(public_id, public_id, start=given_up[public_id][-1]))
    return IdHistory(periods)


def log_entries_of(document: Document) -> LogEntryQuerySet:
    """Under every id that it has had."""
    return load([document.public_id]).entries_of(document.public_id)


def find_last_holder(public_id: str, among: DocumentQuerySet | None = None) -> Document | None:
    """The document that most recently gave this id up."""
    if "\0" in public_id:
        return None
    documents = Document.objects.all() if among is None else among
    return documents.filter(former_ids__public_id=public_id).order_by("former_ids__until_revision").last()


def follow(public_id: str, pk: str, among: DocumentQuerySet) -> str:
    """The present id for a form or a link that names a document by its id of the time, and perhaps its primary key."""
    if not re.fullmatch(r"[0-9]{1,18}", pk):
        return public_id
    document = find_last_holder(public_id, among.filter(pk=pk))
    return document.public_id if document else public_id


def _list_periods(present_id: str, former_ids: list[FormerId], first_id_given_up: list[Moment]) -> list[IdPeriod]:
    """The first reaches back to when another document last gave that id up."""
    start = max((moment for moment in first_id_given_up if moment < _end_of(former_ids[0])), default=BEGINNING)
    periods = []
    for former_id in former_ids:
        periods.append(IdPeriod(present_id, former_id.public_id, start, _end_of(former_id)))
        start = _end_of(former_id)
    return [*periods, IdPeriod(present_id, present_id, start)]


def _end_of(former_id: FormerId) -> Moment:
    return Moment(revision=former_id.until_revision, position=former_id.until_position)
