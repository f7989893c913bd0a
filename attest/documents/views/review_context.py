"""All that a reviewer is shown of one document before they answer."""

from datetime import date

from msgspec import Struct

from attest.documents import approvals, feedback, passages, permissions, queue
from attest.documents.changes import Change, ChangeDetails, EditWithMessage, Passage, list_edits
from attest.documents.feedback import ChangeRequest
from attest.documents.models import Document, Flag
from attest.documents.summaries import Summary, summarise
from attest.history.events import Actor, Event


class MarkedSpan(Struct, frozen=True):
    """A span whose leading space or line feed stands apart, so that only words are underlined or struck out."""

    kind: str
    gap: str
    text: str


class MarkedPassage(Struct, frozen=True):
    heading: str
    spans: list[MarkedSpan]


class ReviewContext(Struct, frozen=True, kw_only=True):
    item: queue.QueueItem
    summary: Summary
    details: ChangeDetails | None
    passages: list[MarkedPassage]
    edits: list[EditWithMessage]
    lacks_passages: bool  # its source has both texts, so there could be some
    source_may_show: bool
    reader_is_admin: bool
    reader_is_submitter: bool
    flags: list[Flag]
    objections: list[Event]
    requests: list[ChangeRequest]


def build_review_context(document: Document, reader: Actor, today: date) -> ReviewContext:
    """It may hold the document's text, so a page that shows it must not be cached."""
    summary = summarise(document, reader.email)
    details = passages.load(document, reader) if summary.change else None
    return ReviewContext(
        item=queue.build_item(document, today),
        summary=summary,
        details=details,
        passages=[_mark_passage(passage) for passage in details.passages] if details else [],
        edits=list_edits(summary.change, details) if summary.change else [],
        lacks_passages=details is None and _has_counted_words(summary.change),
        source_may_show=document.source_records.filter(source__show_changes=True).exists(),
        reader_is_admin=permissions.is_admin(reader),
        reader_is_submitter=approvals.is_submitter(reader.email, document),
        flags=feedback.find_open_flags([document]).get(document.pk, []),
        objections=feedback.find_objections([document]).get(document.pk, []),
        requests=feedback.find_open_requests([document]).get(document.pk, []),
    )


def _mark_passage(passage: Passage) -> MarkedPassage:
    spans: list[MarkedSpan] = []
    for span in passage.spans:
        text = span.text.lstrip()
        gap = span.text.removesuffix(text) if spans else ""
        spans.append(MarkedSpan(span.kind, gap, text))
    return MarkedPassage(passage.heading, spans)


def _has_counted_words(change: Change | None) -> bool:
    return change is not None and bool(change.words_added or change.words_removed)
