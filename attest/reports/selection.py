"""What a report covers: its filters, checked and applied to the log and to the register's revisions."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cached_property

from django.db.models import Q, QuerySet
from msgspec.structs import fields

from attest.accounts.names import parse_owner
from attest.accounts.ownership import people_behind
from attest.core import bulk
from attest.core.clock import clock
from attest.core.errors import Refused
from attest.documents import former_ids
from attest.documents.limits import check_text
from attest.documents.lookup import find_document
from attest.documents.models import Document, DocumentQuerySet, Review, Revision
from attest.documents.past.loading import DocumentPast, load_pasts
from attest.documents.state import DocumentState
from attest.history.log import head
from attest.history.models import LogEntry, LogEntryQuerySet
from attest.reports.filters import ReportFilters
from scoring.facts import UNKNOWN_CLASS
from scoring.rules import normalise_class_name


class Selection:
    """Fixed to one revision and one length of the log, so that writes made while a report streams are not in it."""

    def __init__(self, filters: ReportFilters, as_of: date | None = None) -> None:
        self.given_filters = _check_filters(filters, as_of)
        self.as_of = as_of
        self.first_day = filters.from_
        self.last_day = filters.to

        self.document_id = _find_document_id(filters.document) if filters.document else ""
        self.doc_class = normalise_class_name(filters.doc_class)
        self.owners = _find_owners(parse_owner(filters.owner), parse_owner(filters.team))

        self.head = head()
        self.clock = clock()

    @cached_property
    def id_history(self) -> former_ids.IdHistory:
        return former_ids.load()

    def matches(self, state: DocumentState) -> bool:
        """Whether a document had the chosen class and one of the chosen owners."""
        if self.doc_class and state.doc_class != self.doc_class:
            return False
        return self.owners is None or state.owner in self.owners

    def overlaps(self, first: date, last: date) -> bool:
        """Whether any of these days lies in the chosen period."""
        if self.first_day and last < self.first_day:
            return False
        return self.last_day is None or first <= self.last_day

    def revisions(self) -> QuerySet[Revision]:
        """The revisions of the chosen document, or of all."""
        revisions = self.id_history.revisions_of(self.document_id) if self.document_id else Revision.objects.all()
        return revisions.filter(number__lte=self.head.revision)

    def history(self) -> LogEntryQuerySet:
        """The events that were recorded in the period, and any correction of a review among them."""
        if not self._filtered_out_corrections:
            return self._matching_entries()
        return self._matching_entries() | LogEntry.objects.filter(position__in=self._filtered_out_corrections)

    def reviewed_documents(self) -> DocumentQuerySet:
        """Those with a review that was made in the period."""
        reviews = Review.objects.filter(self._is_in_period("reviewed_at"))
        return Document.objects.filter(pk__in=reviews.values("document"))

    def load_pasts(self, documents: DocumentQuerySet | None = None, day: date | None = None) -> Iterator[DocumentPast]:
        """The pasts of the chosen document, or of these, or of all that have ever been in the register.

        With `day`, they are right only for the end of that day.
        """
        revisions = self.revisions()
        reviews = Review.objects.filter(pk__lt=self.head.length)
        if day is not None:
            reviews = reviews.bearing_on(end_of_day(day))
        if self.document_id:
            reviews = reviews.filter(document__public_id=self.document_id)
        elif documents is not None:
            touched_ids = bulk.among(self.id_history.touched_ids)
            revisions = revisions.filter(Q(document__in=documents.values("public_id")) | Q(document__in=touched_ids))
        return load_pasts(revisions, reviews, self.head, self.id_history)

    @cached_property
    def _ids_classified_later(self) -> list[str]:
        """The ids of documents that had no class at first, and then got the chosen one. Their early events count."""
        unclassed = self._document_entries().filter(doc_class=UNKNOWN_CLASS)
        public_ids = []
        for past in self.load_pasts(Document.objects.filter(public_id__in=unclassed.values("document"))):
            if past.status_history.phases[0].state.doc_class == self.doc_class:
                public_ids += [id_period.public_id for id_period in self.id_history.of(past.public_id)]
        return public_ids

    @cached_property
    def _filtered_out_corrections(self) -> list[int]:
        """The positions of the corrections that do not pass the filters, though their reviews do."""
        if self.last_day is None and self.owners is None and not self.doc_class:
            return []
        chosen = self._matching_entries()
        corrections = self._document_entries().filter(kind="correction")

        positions = []
        for batch in bulk.batches(corrections.events(), bulk.ROWS_PER_STATEMENT):
            reviews = {event.position: int(event.subject) for event in batch if event.subject}
            found = set(chosen.filter(position__in=[*reviews, *reviews.values()]).values_list("position", flat=True))
            positions += [position for position, review in reviews.items() if review in found and position not in found]
        return positions

    def _matching_entries(self) -> LogEntryQuerySet:
        entries = self._document_entries().filter(self._is_in_period("at"))
        if self.doc_class:
            had_no_class_yet = Q(doc_class=UNKNOWN_CLASS, document__in=bulk.among(self._ids_classified_later))
            entries = entries.filter(Q(doc_class=self.doc_class) | had_no_class_yet)
        if self.owners is not None:
            entries = entries.filter(owner__in=self.owners)
        return entries

    def _document_entries(self) -> LogEntryQuerySet:
        entries = self.id_history.entries_of(self.document_id) if self.document_id else LogEntry.objects.all()
        return entries.filter(position__lt=self.head.length)

    def _is_in_period(self, field: str) -> Q:
        condition = Q()
        if self.first_day:
            condition &= Q(**{f"{field}__gte": clock(self.first_day).now})
        if self.last_day:
            condition &= Q(**{f"{field}__lt": end_of_day(self.last_day)})
        return condition


def end_of_day(day: date) -> datetime:
    """The first moment of the next day, in the installation's zone."""
    return clock(day + timedelta(days=1)).now


def _check_filters(filters: ReportFilters, as_of: date | None) -> dict[str, str]:
    """Returns those that are set, as text, for the cover sheet and the export's event."""
    values = {"as_of": as_of}
    for field in fields(ReportFilters):
        values[field.encode_name] = getattr(filters, field.name)

    given = {}
    for name, value in values.items():
        if isinstance(value, date) and not 1900 <= value.year < 9000:
            raise Refused(f"{name} must lie between the years 1900 and 8999.", name)
        if value:
            given[name] = check_text(str(value), name)

    if filters.from_ and filters.to and filters.from_ > filters.to:
        raise Refused("The period ends before it begins.", "to")
    return given


def _find_document_id(key: str) -> str:
    """A key that finds no document may be a former id, or that of a deleted document, which the log still holds."""
    document = find_document(key) or former_ids.find_last_holder(key)
    return document.public_id if document else key


def _find_owners(owner: str, team: str) -> set[str] | None:
    """The owners that pass both filters, or None if neither is set."""
    if not team:
        return {owner} if owner else None

    team_and_members = {team} | people_behind(team)
    if owner:
        return team_and_members & {owner}
    return team_and_members
