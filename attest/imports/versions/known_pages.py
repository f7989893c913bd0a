"""Tells a source what the register holds of its pages, so that it looks up only what is missing."""

from collections import defaultdict

from django.db.models import F, Q

from attest.documents import text_changes
from attest.documents.models import Document, DocumentQuerySet, Review, TextChange
from attest.imports import source_records
from attest.imports.models import Source, SourceRecord
from attest.imports.versions.page_history import ImportedReview, KnownPage, SourceMemory

DOCUMENT_FIELDS = (
    "document__version",
    "document__reviewed_at",
    "document__reviewed_version",
    "document__needs_changes",
)


def recall(source_name: str, *, tracked_only: bool = False, show_changes: bool | None = None) -> SourceMemory:
    """`show_changes` stands in for the source's own setting, for a run that is about to change that."""
    if show_changes is None:
        show_changes = Source.objects.filter(name=source_name, show_changes=True).exists()

    records = SourceRecord.objects.filter(source__name=source_name)
    if tracked_only:
        records = records.filter(document__tracked=True)
    documents = Document.objects.filter(pk__in=records.values("document"))

    changes = text_changes.load(TextChange.objects.filter(document__in=documents))
    reviews = _load_unchecked_reviews(documents)
    lacking_passages = set(documents.filter(_lacks_passages()).values_list("pk", flat=True)) if show_changes else set()

    pages = {}
    for row in records.values("values", "document", *DOCUMENT_FIELDS).iterator():
        record = source_records.from_json(row["values"])
        pk = row["document"]
        pages[record.id] = KnownPage(
            record=record,
            version=row["document__version"],
            reviewed_at=row["document__reviewed_at"],
            reviewed_version=row["document__reviewed_version"],
            needs_changes=row["document__needs_changes"],
            change=changes.get(pk),
            lacks_passages=pk in lacking_passages,
            unchecked_reviews=tuple(reviews.get(pk, ())),
        )
    return SourceMemory(pages=pages, show_changes=show_changes)


def has_questions(source: Source) -> bool:
    """Whether the source's history could tell something new even if none of its pages has changed.

    That is so after a table has brought reviews of its pages, after an upgrade, and once it may show changes.
    """
    documents = Document.objects.filter(source_records__source=source, tracked=True, gone=False)
    is_compared = Q(text_change__from_version=F("reviewed_version"), text_change__to_version=F("version"))
    to_compare = documents.filter(changed_since_review=True).exclude(pk__in=documents.filter(is_compared))
    if to_compare.exists() or Review.objects.unchecked().filter(document__in=documents).exists():
        return True
    return source.show_changes and documents.filter(_lacks_passages()).exists()


def _lacks_passages() -> Q:
    has_counted_change = Q(changed_since_review=True, text_change__words_added__isnull=False)
    is_in_use = Q(gone=False) & ~Q(base_status="retired")
    return has_counted_change & is_in_use & Q(text_change__passages=None)


def _load_unchecked_reviews(documents: DocumentQuerySet) -> dict[int, list[ImportedReview]]:
    reviews = defaultdict(list)
    rows = Review.objects.unchecked().filter(document__in=documents)
    for pk, reviewed_at, recorded_at, version in rows.values_list("document", "reviewed_at", "recorded_at", "version"):
        reviews[pk].append(ImportedReview(reviewed_at, recorded_at, version))
    return reviews
