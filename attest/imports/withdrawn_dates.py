"""A source that moves its own review date back is correcting it, and takes back the later reviews that it brought."""

from collections.abc import Mapping
from datetime import date

from attest.core.clock import clock
from attest.core.plurals import count_of, join_first
from attest.documents.models import Review
from attest.documents.past.loading import read_reviews
from attest.documents.past.reviews import PastReview
from attest.documents.past.withdrawn import without_withdrawn_reviews
from attest.documents.review_log import REVIEW_FIELDS
from attest.documents.state import DocumentState, differences, event_fields
from attest.history.log import Write
from attest.imports.records import Record
from attest.imports.summary import MAX_NAMED, Summary


class WithdrawnDates:
    def __init__(self, write: Write, summary: Summary) -> None:
        self.write = write
        self.summary = summary
        self.positions: list[int] = []
        self.descriptions: list[str] = []

    def check(
        self, state: DocumentState, incoming: Record, previous: Record, others: Mapping[str, Record]
    ) -> DocumentState:
        """Returns the document without the reviews that the source takes back. `others` is by the source's name."""
        new_day = _get_review_day(incoming)
        old_day = _get_review_day(previous)
        if new_day is None or old_day is None or new_day >= old_day:
            return state

        reviews = [review for _, review in read_reviews(Review.objects.filter(document__public_id=state.id))]
        days_of_others = {source: _get_review_day(record) for source, record in others.items()}
        for review in sorted(reviews, key=lambda review: review.made_at, reverse=True):
            if review.day > new_day and self._is_taken_back(review, old_day, days_of_others):
                review.withdrawn = True
                review.withdrawn_by_source = True
                state = self._withdraw(state, review, reviews)
        return state

    def report(self) -> None:
        if self.descriptions:
            reviews = count_of(len(self.descriptions), "review")
            examples = join_first(self.descriptions, MAX_NAMED)
            self.summary.notes.append(f"Withdrew {reviews}, as the source now gives an earlier date: {examples}.")

    def save(self) -> None:
        Review.objects.filter(pk__in=self.positions).update(withdrawn=True, withdrawn_by_source=True)

    def _is_taken_back(self, review: PastReview, old_day: date, days_of_others: Mapping[str, date | None]) -> bool:
        """A review that two sources gave has one event, and stands until both have taken it back."""
        if not review.is_imported or not review.confirms or review.day in days_of_others.values():
            return False
        if review.event.subject == self.summary.source:
            return True
        day_of_its_source = days_of_others.get(str(review.event.subject))
        return review.day == old_day and day_of_its_source is not None and day_of_its_source < review.day

    def _withdraw(self, old: DocumentState, review: PastReview, reviews: list[PastReview]) -> DocumentState:
        new = without_withdrawn_reviews(old, reviews)
        self.write.record(
            "withdrawal",
            subject=str(review.event.position),
            comment=f"{self.summary.source} now gives an earlier date.",
            **event_fields(old),
            **differences(old, new, REVIEW_FIELDS),
        )
        self.positions.append(review.event.position)
        self.descriptions.append(f"{old.id!r} on {review.day}")
        return new


def _get_review_day(record: Record) -> date | None:
    return clock(record.reviewed_at).today if record.reviewed_at else None
