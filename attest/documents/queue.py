"""What needs an owner's attention, most important first. The queue page and the digests both ask here."""

import json
import math
from datetime import date

from django.db.models import Q
from django.db.models.functions import Coalesce
from django.template.defaultfilters import date as date_text
from msgspec import Struct

from attest.core.plurals import count_of
from attest.documents.models import Document, DocumentQuerySet, has_status
from scoring.facts import Status

OFTEN_RETRIEVED = 10
# What the queue, its page and the digests read of a document.
QUEUE_FIELDS = (
    "public_id",
    "title",
    "url",
    "version",
    "owner__name",
    "last_review",
    "base_status",
    "due_on",
    "first_review_on",
    "snoozed_until",
    "changed_since_review",
    "flagged",
    "gone",
)


class QueueItem(Struct, frozen=True):
    document: Document
    status: Status
    reasons: tuple[str, ...]
    weight: float
    snoozed: bool

    @property
    def pressing(self) -> bool:
        """Whether it is worth a message by itself. A draft, or a document already found wanting, is only listed."""
        if self.snoozed:
            return False
        if self.status in ("lapsed", "due_soon", "never_reviewed") or self.document.flagged:
            return True
        return self.status != "needs_changes" and (self.document.gone or self.document.changed_since_review)

    @property
    def checkbox_value(self) -> str:
        """What its box sends to a bulk review: the document, and what its row showed of it."""
        return json.dumps([self.document.public_id, self.document.version, str(self.document.last_review_id)])


def build_queue(documents: DocumentQuerySet, today: date) -> list[QueueItem]:
    """Includes the snoozed, which come last."""
    may_need_attention = ~has_status("current", today) | Q(flagged=True) | Q(gone=True) | Q(changed_since_review=True)
    candidates = documents.live().filter(may_need_attention).select_related("owner").only(*QUEUE_FIELDS)

    items = []
    for document in candidates.annotate(retrievals=Coalesce("usage__count", 0)):
        item = build_item(document, today, document.retrievals)
        if item.reasons:
            items.append(item)
    return sorted(items, key=lambda item: (item.snoozed, -item.weight, item.document.public_id))


def list_pressing_items(documents: DocumentQuerySet, today: date) -> list[QueueItem]:
    """The most important come first."""
    return [item for item in build_queue(documents, today) if item.pressing]


def pressing_documents(today: date) -> DocumentQuerySet:
    """`QueueItem.pressing` as a query, so that the sweep loads no document twice a minute.

    tests/documents/test_queue.py holds the two together.
    """
    first_review_is_due = Q(first_review_on=None) | Q(first_review_on__lte=today)
    is_due = has_status("lapsed", today) | has_status("due_soon", today)
    is_due |= has_status("never_reviewed", today) & first_review_is_due
    has_news = (Q(gone=True) | Q(changed_since_review=True)) & ~has_status("needs_changes", today)
    return Document.objects.live().filter(is_due | has_news | Q(flagged=True)).exclude(snoozed_until__gt=today)


def build_item(document: Document, today: date, retrievals: int = 0) -> QueueItem:
    """Each reason adds weight, and being retrieved often multiplies it."""
    status = document.status(today)
    weights = _weigh_reasons(document, status, today)
    reasons = list(weights)
    if reasons and retrievals >= OFTEN_RETRIEVED:
        reasons.append(f"Retrieved {retrievals:,} times")
    weight = sum(weights.values()) * (1 + math.log10(1 + retrievals) / 4)
    return QueueItem(document, status, tuple(reasons), weight, document.is_snoozed(today))


def _weigh_reasons(document: Document, status: Status, today: date) -> dict[str, float]:
    days = abs((document.due_on - today).days) if document.due_on else 0
    weights: dict[str, float] = {}
    if status == "lapsed":
        weights[f"{count_of(days, 'day')} overdue"] = 4 + min(days, 365) / 365
    elif status == "due_soon":
        reason = f"Due on {date_text(document.due_on, 'j M')}" if days else "Due today"
        weights[reason] = 1 - days / 100
    elif status == "never_reviewed" and (document.first_review_on or today) <= today:
        weights["Awaits its first review"] = 1.5
    elif status == "needs_changes":
        weights["Confirm it once the changes are made"] = 0.5
    elif status == "draft":
        weights["Awaits approval"] = 0.2

    if document.changed_since_review and status != "draft":
        weights["Changed since its review"] = 3
    if document.flagged:
        weights["Flagged by a reader"] = 2.5
    if document.gone:
        weights["No longer in its source"] = 2
    return weights
