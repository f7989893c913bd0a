"""Who has asked for changes to a document, and what they wrote."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from attest.documents.models import Document, Review


class ChangeRequest(Struct, frozen=True):
    reviewer: str
    at: datetime
    comment: str


def find_open_requests(documents: Iterable[Document]) -> dict[int, list[ChangeRequest]]:
    """The “needs changes” reviews of each document's open task, the earliest first, by the document's primary key.

    A task that a source has set has none.
    """
    pks = [document.pk for document in documents if document.needs_changes and not document.retired]
    reviews = Review.objects.not_overtaken().filter(document__in=pks, outcome="needs_changes")

    requests: dict[int, list[ChangeRequest]] = defaultdict(list)
    for review in reviews.select_related("event").order_by("reviewed_at", "pk"):
        event = review.event.event()
        # A source can close a task with a review that is dated before the request, or with none.
        opens_task = "needs_changes" in (event.before or {})
        if opens_task:
            requests[review.document_id].clear()
        requests[review.document_id].append(ChangeRequest(review.reviewer, review.reviewed_at, event.comment or ""))
    return dict(requests)
