"""The events that a pack's bundle holds: those of the period, and all that the reports' reviews rest on."""

from collections.abc import Iterable, Iterator
from itertools import compress

from attest.core import bulk
from attest.documents.models import Review
from attest.history import reading
from attest.history.models import LogEntry
from attest.reports.selection import Selection

SCOPE = "the reviews of the documents in an audit pack"


class Evidence:
    """Reviews are chosen by document, as one may be recorded long after the period, or under another class or id."""

    def __init__(self, selection: Selection, document_ids: Iterable[str]) -> None:
        self._selection = selection
        self._entries = LogEntry.objects.filter(position__lt=selection.head.length)
        self._is_chosen = bytearray(selection.head.length)  # by position: a megabyte for a million events

        self._choose(reading.positions(selection.history()))
        self._choose_reviews_of(document_ids)
        self._choose_withdrawals_and_corrections()

    def positions(self) -> Iterator[int]:
        return compress(range(len(self._is_chosen)), self._is_chosen)

    def lines(self) -> Iterator[bytes]:
        for positions in bulk.batches(self.positions(), bulk.ROWS_PER_STATEMENT):
            entries = self._entries.filter(position__in=positions).order_by("position")
            yield "".join(f"{body}\n" for body in entries.values_list("body", flat=True)).encode()

    def _choose(self, positions: Iterable[int]) -> None:
        for position in positions:
            self._is_chosen[position] = True

    def _choose_reviews_of(self, document_ids: Iterable[str]) -> None:
        """Their reviews, and the changes of id that tie those to them."""
        id_history = self._selection.id_history
        reviews = Review.objects.filter(pk__lt=self._selection.head.length)
        moved_ids: set[str] = set()
        for batch in bulk.batches(document_ids, bulk.ROWS_PER_STATEMENT):
            self._choose(reviews.filter(document__public_id__in=bulk.among(set(batch))).values_list("pk", flat=True))
            moved_ids.update(public_id for public_id in batch if public_id in id_history.touched_ids)

        for event in reading.events(self._entries.filter(kind="id_changed")):
            if id_history.at_position(str(event.document), event.position) in moved_ids:
                self._is_chosen[event.position] = True

    def _choose_withdrawals_and_corrections(self) -> None:
        for event in reading.events(self._entries.filter(kind__in=["withdrawal", "correction"])):
            if self._is_chosen[int(str(event.subject))]:
                self._is_chosen[event.position] = True
