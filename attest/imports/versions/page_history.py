"""What an import asks a source that keeps earlier versions of its pages, and what it answers. Needs no Django.

A source that can answer implements `PageHistory`, calls `examine` for each page, and puts the findings in its listing.
"""

from datetime import datetime
from typing import Protocol

from msgspec import Struct

from attest.documents.changes import Change, ChangeDetails
from attest.imports.records import Comparison, Findings, Record, ReviewedText


class ImportedReview(Struct, frozen=True):
    reviewed_at: datetime
    recorded_at: datetime | None = None  # None for one that is being imported now
    version: str = ""  # the one that it names so far


class KnownPage(Struct, frozen=True, kw_only=True, gc=False):
    """What the register holds for one of a source's records."""

    record: Record  # as the source last gave it
    version: str = ""
    reviewed_at: datetime | None = None
    reviewed_version: str = ""  # the version that edits are counted from
    needs_changes: bool = False
    change: Change | None = None
    lacks_passages: bool = False  # the source may show them, and has not given those of this change
    unchecked_reviews: tuple[ImportedReview, ...] = ()  # whose text no history has been asked for


class SourceMemory(Struct, frozen=True, kw_only=True):
    pages: dict[str, KnownPage] = {}  # by record id
    show_changes: bool = False  # whether a comparison is to have its `details`


NO_MEMORY = SourceMemory()
NOTHING_KNOWN = KnownPage(record=Record(id=""))


class PageHistory(Protocol):
    def find_reviewed_text(self, review: ImportedReview) -> ReviewedText | None:
        """None if the history cannot tell yet. The next import asks again."""

    def compare(self, from_version: str) -> Comparison:
        """Compares that version with the present one."""


def examine(history: PageHistory, record: Record, known: KnownPage) -> Findings | None:
    """Asks the history what the register does not know yet. Returns None if there is nothing to add."""
    reviewed_texts = {}
    for review in _list_reviews_to_look_up(record, known):
        reviewed_text = history.find_reviewed_text(review)
        if reviewed_text is not None:
            reviewed_texts[review.reviewed_at] = reviewed_text

    comparisons = {}
    for from_version in _list_versions_to_compare(record, known, reviewed_texts):
        comparison = history.compare(from_version)
        if from_version == known.reviewed_version:
            comparison = _add_what_is_known(comparison, record, known)
        is_news = comparison.change != known.change or comparison.details is not None
        if is_news or from_version != known.reviewed_version or record.version != known.version:
            comparisons[from_version] = comparison

    if not reviewed_texts and not comparisons:
        return None
    return Findings(reviewed_texts, comparisons)


def _list_reviews_to_look_up(record: Record, known: KnownPage) -> list[ImportedReview]:
    reviews = list(known.unchecked_reviews)
    if record.reviewed_at is None or record.reviewed_at == known.record.reviewed_at:
        return reviews
    if all(review.reviewed_at != record.reviewed_at for review in reviews):
        reviews.append(ImportedReview(record.reviewed_at))
    return reviews


def _list_versions_to_compare(
    record: Record, known: KnownPage, reviewed_texts: dict[datetime, ReviewedText]
) -> set[str]:
    """Each version that edits may be counted from once the record is merged."""
    versions = set()
    if known.lacks_passages or not _has_share(record, known):
        versions.add(known.reviewed_version)
    for reviewed_at, reviewed_text in reviewed_texts.items():
        if known.reviewed_at is None or reviewed_at >= known.reviewed_at or reviewed_at == record.reviewed_at:
            versions.add(reviewed_text.counted_from)
    if known.needs_changes:
        # To tell an edit, which may be the fix, from a mere reformatting.
        versions.add(known.version)
    return versions - {"", record.version}


def _add_what_is_known(comparison: Comparison, record: Record, known: KnownPage) -> Comparison:
    """A history that has lost a text takes back no share, and is not asked for its passages again."""
    if comparison.change.share is None and known.change and _has_share(record, known):
        comparison = Comparison(known.change)
    if comparison.details is None and known.lacks_passages:
        comparison = Comparison(comparison.change, ChangeDetails())
    return comparison


def _has_share(record: Record, known: KnownPage) -> bool:
    change = known.change
    if change is None or change.share is None:
        return False
    return change.from_version == known.reviewed_version and change.to_version == record.version
