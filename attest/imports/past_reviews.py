"""Brings in a table of reviews that were made before Attest, as history marked as imported."""

from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from attest.core.errors import Refused
from attest.documents import policies, register, reviews
from attest.documents.document import Document, as_seen, check_text
from attest.history.events import Actor
from attest.history.log import Write
from attest.imports import local_decisions, merging, source_records
from attest.imports.records import PastReview, Problem, Record, ReviewListing, Summary
from attest.imports.runner import Progress, Run


def import_reviews(
    source: str, listing: ReviewListing, *, actor: Actor, dry_run: bool = False, progress: Progress | None = None
) -> Summary:
    """Each review is logged once. One that found a document current may move `reviewed_at`; none changes a state."""
    notes = ["Read as a table of past reviews.", *listing.notes]
    summary = Summary(source, problems=list(listing.problems), notes=notes)
    run = Run(summary, len(listing.reviews), actor, dry_run, progress)
    ordered = sorted(_identified(listing.reviews, summary), key=attrgetter("id", "reviewed_at"))
    for part in run.parts(ordered):
        with run.writing() as write:
            stored = register.load({review.id for review in part})
            documents = _record(write, part, stored, summary)
            if not dry_run:
                register.save(write, documents.values(), stored)
    return run.finished()


def _identified(past: Sequence[PastReview], summary: Summary) -> list[PastReview]:
    found = source_records.candidates([Record(id=key) for key in {review.id for review in past} if "\0" not in key])
    identified = []
    for review in past:
        try:
            if review.id not in found:
                raise Refused("There is no such document. Import the documents before their reviews.", "id")
            check_text(review.reviewed_by, "reviewed_by")
            check_text(review.comment, "comment", reviews.MAX_COMMENT_LENGTH)
            identified.append(replace(review, id=found[review.id][0]))
        except Refused as error:
            field = error.field or "id"
            summary.problems.append(Problem(str(error), review.file, review.line, field, getattr(review, field)[:200]))
    return identified


def _record(
    write: Write, batch: Sequence[PastReview], stored: dict[str, Document], summary: Summary
) -> dict[str, Document]:
    policy, past, documents = policies.current(), local_decisions.load(stored), dict(stored)
    logged = {(e.document, e.reviewed_at, e.outcome, e.reviewed_by or "") for one in past.values() for e in one.reviews}
    for review in batch:
        key = review.id, review.reviewed_at, review.outcome, review.reviewed_by
        if key in logged or not (old := documents.get(review.id)):
            summary.unchanged += 1
            continue
        logged.add(key)
        summary.reviews += 1
        how = {"subject": summary.source, "reviewed_by": review.reviewed_by or None, "comment": review.comment or None}
        later = not old.reviewed_at or review.reviewed_at > old.reviewed_at
        if later and review.outcome in ("still_current", "approve") and not past[old.id].withdrew(review.reviewed_at):
            new = merging.reviewed(old, review.reviewed_at, past[old.id])
            documents[old.id] = reviews.record_review(write, old, new, review.outcome, policy, **how)
        else:
            # Nobody knows which version it saw.
            about = as_seen(replace(old, version=""))
            write.record("review", outcome=review.outcome, reviewed_at=review.reviewed_at, **about, **how)
    for one, new in documents.items():
        if new != stored[one]:
            summary.count("updated", stored[one], new)
    return documents
