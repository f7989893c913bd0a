"""Sets imported reviews right once their source's history has told which text each saw."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

from django.db.models import F
from msgspec.structs import replace

from attest.core import bulk
from attest.documents.models import Review
from attest.documents.outcomes import CONFIRMING
from attest.documents.state import DocumentState, event_fields
from attest.history.log import Write
from attest.imports.local_decisions import LocalDecisions
from attest.imports.records import ReviewedText

ROWS_PER_STATEMENT = 500


class Corrections:
    """A correction is an event of its own and no new review. The review's event stays as it was signed."""

    def __init__(self, write: Write, source: str, public_ids: Collection[str]) -> None:
        self.write = write
        self.source = source
        self.checked: list[Review] = []
        self.corrected: list[Review] = []

        self.unchecked: defaultdict[str, list[Review]] = defaultdict(list)
        reviews = Review.objects.unchecked().filter(document__public_id__in=bulk.among(public_ids))
        for review in reviews.annotate(public_id=F("document__public_id")).order_by("pk"):
            self.unchecked[review.public_id].append(review)

    def check(
        self, state: DocumentState, reviewed_texts: Mapping[datetime, ReviewedText], local: LocalDecisions
    ) -> DocumentState:
        """Returns the document with its edits counted from the text that its review really saw."""
        for review in self.unchecked.pop(state.id, []):
            text = reviewed_texts.get(review.reviewed_at)
            if text is None:
                continue
            self.checked.append(review)
            if self._is_written_back(review, text, local):
                continue

            if text.version != review.version:
                self._correct(state, review, text)
            is_in_force = review.reviewed_at == state.reviewed_at and review.outcome in CONFIRMING
            if is_in_force and text.counted_from:
                state = replace(state, reviewed_version=text.counted_from)
        return state

    def save(self) -> None:
        Review.objects.bulk_update(self.corrected, ["version", "reviewer"], ROWS_PER_STATEMENT)
        for reviews in bulk.batches(self.checked, ROWS_PER_STATEMENT):
            Review.objects.filter(pk__in=[review.pk for review in reviews]).update(version_checked=True)

    def _is_written_back(self, review: Review, text: ReviewedText, local: LocalDecisions) -> bool:
        """A date that came from another source, and was put into the page later, says nothing of what was read."""
        if text.written_at is None or text.written_at <= review.recorded_at:
            return False
        return not any(event.position == review.pk and event.subject == self.source for event in local.events)

    def _correct(self, state: DocumentState, review: Review, text: ReviewedText) -> None:
        before = {"version": review.version or None}
        after = {"version": text.version or None}
        review.version = text.version
        review.reviewer = review.reviewer or text.reviewer
        self.corrected.append(review)
        self.write.record(
            "correction",
            subject=str(review.pk),
            reviewed_at=review.reviewed_at,
            reviewed_by=review.reviewer or None,
            before=before,
            after=after,
            **event_fields(state) | after,
        )
