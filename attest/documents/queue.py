"""What needs an owner's attention, most important first. The queue, the review page and the digests all ask here.

The database chooses the documents and orders them, so that a page loads only its own. Python words the reasons.
"""

import json
from datetime import date, timedelta
from functools import lru_cache

from django.db.models import Case, Expression, F, FloatField, Q, When
from django.db.models.functions import Cast, Coalesce, Ln
from django.template.defaultfilters import date as date_text
from msgspec import Struct

from attest.core import bulk
from attest.core.plurals import count_of
from attest.documents import approvals, permissions
from attest.documents.models import Document, DocumentQuerySet, has_status, is_overdue
from attest.documents.outcomes import TIME_FOR_FIRST_REVIEW
from attest.documents.summaries import label_change
from scoring.factor import SHARE_IF_UNKNOWN
from scoring.facts import Status

RETRIEVALS = Coalesce("usage__count", 0)
OFTEN_RETRIEVED = 10
# One real edit in twenty leaves no more than this of the reviewed words.
REWRITTEN_SHARE = 0.7
# What a `QueueItem` and those who show it read of a document.
QUEUE_FIELDS = (
    "public_id",
    "title",
    "url",
    "version",
    "owner__name",
    "last_review",
    "base_status",
    "doc_class",
    "submitted_by",
    "due_on",
    "snoozed_until",
    "changed_since_review",
    "reviewed_share",
    "needs_changes",
    "fix_by",
    "edited_since_request",
    "flagged",
    "gone",
)


class QueueItem(Struct, frozen=True):
    document: Document
    status: Status
    reasons: tuple[str, ...]
    snoozed: bool

    @property
    def checkbox_value(self) -> str:
        """What its box sends to a bulk review: the document, and what its row showed of it."""
        return json.dumps([self.document.public_id, self.document.version, str(self.document.last_review_id)])


# Which documents


def asked_of(email: str) -> DocumentQuerySet:
    """What a person's queue and digest choose from."""
    is_left_to_admin = Q(public_id__in=bulk.among(approvals.left_to_admin(email)))
    return permissions.assigned_to(email, is_left_to_admin)


def queued_documents(documents: DocumentQuerySet, today: date) -> DocumentQuerySet:
    """Includes the snoozed. A draft, or a task that has time left, is listed though it is not worth a message."""
    return documents.live().filter(_needs_an_answer(today) | has_status("draft", today) | Q(needs_changes=True))


def pressing_documents(documents: DocumentQuerySet, today: date, *, reader: str = "") -> DocumentQuerySet:
    """Those that are worth a message. Nobody is asked to approve what they submitted."""
    awaits_approval = _awaits_second_person(today) & ~Q(submitted_by=reader)
    return documents.live().filter(_needs_an_answer(today) | awaits_approval).exclude(is_snoozed(today))


def is_snoozed(today: date) -> Q:
    return Q(snoozed_until__gt=today)


def _needs_an_answer(today: date) -> Q:
    is_due = has_status("lapsed", today) | has_status("due_soon", today) | _awaits_first_review(today)
    return is_due | _task_is_back(today) | _has_unanswered_edit() | Q(flagged=True) | Q(gone=True)


def _awaits_first_review(today: date) -> Q:
    return has_status("never_reviewed", today) & Q(due_on__lte=today + TIME_FOR_FIRST_REVIEW)


def _awaits_second_person(today: date) -> Q:
    """An approver who has asked for changes is left alone until the task is back."""
    return approvals.needs_second_person() & (Q(needs_changes=False) | _task_is_back(today))


def _task_is_back(today: date) -> Q:
    return Q(needs_changes=True) & (Q(edited_since_request=True) | Q(fix_by__lt=today))


def _has_unanswered_edit() -> Q:
    """Link targets alone leave the share at 1. “Needs changes” answers the edits that were made before it."""
    words_differ = Q(changed_since_review=True, gone=False) & (Q(reviewed_share__lt=1) | Q(reviewed_share=None))
    return words_differ & (Q(needs_changes=False) | Q(edited_since_request=True))


# In which order


def order_by_importance(documents: DocumentQuerySet, today: date) -> DocumentQuerySet:
    """Takes documents that have been filtered, and no more: annotations would be lost."""
    return _order_all(today, _awaits_second_person(today)) & documents.order_by()


# The query is kept, never its rows. Django would take 3 ms to build it anew, which is a third of a digest.
@lru_cache(maxsize=2)
def _order_all(today: date, awaits_approval: Q) -> DocumentQuerySet:
    """What may be misleading readers comes first. After that, reasons add weight and retrievals multiply it."""
    documents = Document.objects.alias(share=Coalesce("reviewed_share", SHARE_IF_UNKNOWN))

    is_rewritten = _has_unanswered_edit() & Q(share__lte=REWRITTEN_SHARE)
    may_mislead = _weigh(is_rewritten | Q(flagged=True) | Q(gone=True), 1.0)
    # Ten thousand retrievals about double the weight.
    popularity = 1 + Ln(Cast(RETRIEVALS + 1, FloatField())) / 9
    weight = _weigh_reasons(today, awaits_approval) * popularity
    documents = documents.annotate(may_mislead=may_mislead, weight=weight)
    return documents.order_by("-may_mislead", "-weight", F("due_on").asc(nulls_last=True), "public_id")


def _weigh_reasons(today: date, awaits_approval: Q) -> Expression:
    is_lapsed = is_overdue(today) & Q(needs_changes=False)
    schedule = Case(
        When(is_lapsed & Q(due_on__lte=today - timedelta(days=365)), then=5.0),
        When(is_lapsed & Q(due_on__lte=today - timedelta(days=90)), then=4.5),
        When(is_lapsed | _task_is_back(today), then=4.0),
        When(awaits_approval, then=4.0),
        When(_awaits_first_review(today), then=1.5),
        When(has_status("due_soon", today), then=1.0),
        When(needs_changes=True, then=0.5),
        When(has_status("draft", today), then=0.2),
        default=0.0,
    )
    # From 2 for one word, by 4 for a fifth of them, to 12 for all.
    edit = _weigh(_has_unanswered_edit(), 2 + 10 * (1 - F("share")))
    return schedule + edit + _weigh(Q(flagged=True), 6.0) + _weigh(Q(gone=True), 2.0)


def _weigh(condition: Q, weight: float | Expression) -> Case:
    return Case(When(condition, then=weight), default=0.0, output_field=FloatField())


# With their reasons


def list_first_items(documents: DocumentQuerySet, today: date, limit: int) -> list[QueueItem]:
    """The most important of the documents. No others are loaded."""
    return build_items(order_by_importance(documents, today)[:limit], today)


def build_items(ordered: DocumentQuerySet, today: date) -> list[QueueItem]:
    """Takes what `order_by_importance` returns, or a slice of it."""
    documents = ordered.select_related("owner").only(*QUEUE_FIELDS).annotate(retrievals=RETRIEVALS)
    return [build_item(document, today, document.retrievals) for document in documents]


def build_item(document: Document, today: date, retrievals: int = 0) -> QueueItem:
    status = document.status(today)
    reasons = [_describe_status(document, status, today), _describe_task(document, today), label_change(document)]
    if document.flagged:
        reasons.append("Flagged by a reader")
    if retrievals >= OFTEN_RETRIEVED:
        reasons.append(f"Retrieved {retrievals:,} times")
    return QueueItem(document, status, tuple(filter(None, reasons)), document.is_snoozed(today))


def _describe_status(document: Document, status: Status, today: date) -> str:
    days_overdue = (today - document.due_on).days if document.due_on else 0
    if status == "lapsed":
        return f"{count_of(days_overdue, 'day')} overdue"
    if status == "needs_changes" and days_overdue > 0:
        return f"Review {count_of(days_overdue, 'day')} overdue"
    if status == "due_soon":
        return f"Due on {date_text(document.due_on, 'j M')}" if days_overdue else "Due today"
    if status == "never_reviewed" and days_overdue > 0:
        return f"First review {count_of(days_overdue, 'day')} overdue"
    if status == "never_reviewed" and -days_overdue <= TIME_FOR_FIRST_REVIEW.days:
        return f"Awaits its first review, due on {date_text(document.due_on, 'j M')}"
    if status == "draft":
        return "Awaits approval"
    return ""


def _describe_task(document: Document, today: date) -> str:
    if not document.needs_changes or document.retired:
        return ""
    if document.edited_since_request:
        return "Edited since changes were asked for"
    if document.fix_by and document.fix_by < today:
        return f"Changes were due by {date_text(document.fix_by)}"
    return f"Changes are due by {date_text(document.fix_by)}"
