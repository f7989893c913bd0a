"""What a document is left with once reviews have been withdrawn."""

from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from attest.core.clock import clock
from attest.documents.past.reviews import PastReview, merge_repeats
from attest.documents.review_log import undo_reviews
from attest.documents.state import DocumentState


def without_withdrawn_reviews(old: DocumentState, reviews: Sequence[PastReview]) -> DocumentState:
    """Takes all of its reviews. The latest confirmation that stands is in force, even if it was imported later."""
    new = undo_reviews(old, {review.event.position: review.event for review in reviews if review.withdrawn})

    confirmations = [review for review in merge_repeats(reviews) if review.confirms]
    latest = max(confirmations, key=attrgetter("made_at"), default=None)
    reviewed_on = clock(new.reviewed_at).today if new.reviewed_at else None
    if latest is None:
        is_withdrawn = any(review.withdrawn and review.made_at == new.reviewed_at for review in reviews)
        return replace(new, reviewed_at=None, reviewed_version="", next_due_on=None) if is_withdrawn else new
    if latest.day == reviewed_on:
        return new
    return replace(
        new,
        approval_state=new.approval_state or "approved",
        reviewed_at=latest.made_at,
        reviewed_version=latest.version or old.reviewed_version,
        next_due_on=None,
    )
