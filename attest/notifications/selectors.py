"""Finds the documents that are worth a message."""

from datetime import date

from django.db.models import Q

from attest.documents.models import Document, DocumentQuerySet, has_status
from attest.documents.queue import QueueItem, build_queue


def list_pressing_items(documents: DocumentQuerySet, today: date) -> list[QueueItem]:
    """The most important come first."""
    return [item for item in build_queue(documents, today) if item.pressing]


def pressing_documents(today: date) -> DocumentQuerySet:
    """The same documents as a query, so that the sweep loads none of them twice a minute.

    tests/notifications/test_selectors.py holds the two together.
    """
    first_review_is_due = Q(first_review_on=None) | Q(first_review_on__lte=today)
    is_due = has_status("lapsed", today) | has_status("due_soon", today)
    is_due |= has_status("never_reviewed", today) & first_review_is_due
    has_news = (Q(gone=True) | Q(changed_since_review=True)) & ~has_status("needs_changes", today)
    return Document.objects.live().filter(is_due | has_news | Q(flagged=True)).exclude(snoozed_until__gt=today)
