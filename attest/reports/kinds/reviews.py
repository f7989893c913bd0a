"""The two reports with a row for each review: whether it came on time, and how strong it is as evidence."""

from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec import Struct

from attest.accounts.models import Person
from attest.documents.outcomes import CONFIRMING
from attest.documents.past.loading import DocumentPast
from attest.documents.past.reviews import PastReview
from attest.documents.past.status_history import StatusEntry
from attest.documents.state import DocumentState
from attest.reports.selection import Selection


class ReviewRow(Struct, frozen=True, gc=False):
    """The fields that both reports have."""

    event: int
    document: str | None
    title: str | None
    version: str | None
    owner: str | None
    doc_class: str | None
    outcome: str | None
    reviewer: str | None
    on_behalf_of: str | None
    via: str
    reviewed_on: date
    recorded_on: date


class TimingRow(ReviewRow, frozen=True):
    due_on: date | None
    timing: str | None
    days_late: int | None
    former_id: str | None  # the id in its event, if `document` is another
    reviewer_name: str | None


class StrengthRow(ReviewRow, frozen=True):
    bulk: bool
    by_email_link: bool
    imported: bool
    changed_since: bool | None  # None if that is not known
    withdrawn: bool
    gone: bool
    former_id: str | None
    reviewer_name: str | None


class ChosenReview(NamedTuple):
    review: PastReview
    before: StatusEntry
    after: StatusEntry


def read_timing_rows(selection: Selection) -> Iterator[TimingRow]:
    names = _load_names()
    for past in selection.load_pasts(selection.reviewed_documents()):
        for chosen in _choose_reviews(past, selection):
            timing = _judge_timing(chosen)
            due_on = chosen.before.due_on if timing in ("on_time", "late", "withdrawn") else None
            days_late = (chosen.review.day - due_on).days if due_on and timing == "late" else None
            fields = _shared_fields(past, chosen, selection, names)
            yield TimingRow(**fields, due_on=due_on, timing=timing, days_late=days_late)


def read_strength_rows(selection: Selection) -> Iterator[StrengthRow]:
    names = _load_names()
    for past in selection.load_pasts(selection.reviewed_documents()):
        present = past.read_state(past.revisions[-1])
        for chosen in _choose_reviews(past, selection):
            review = chosen.review
            yield StrengthRow(
                **_shared_fields(past, chosen, selection, names),
                bulk=review.event.bulk,
                by_email_link=review.event.via == "email_link",
                imported=review.is_imported,
                changed_since=_has_changed_since(review, present),
                withdrawn=review.withdrawn,
                gone=present.gone,
            )


def _choose_reviews(past: DocumentPast, selection: Selection) -> Iterator[ChosenReview]:
    """Those made in the period, while the document had a chosen owner and class, in the order that they were made."""
    for before, after in pairwise(past.status_history.entries):
        review = after.review
        if review and selection.overlaps(review.day, review.day) and selection.matches(after.phase.state):
            yield ChosenReview(review, before, after)


def _load_names() -> dict[str, str]:
    return dict(Person.objects.exclude(name="").values_list("email", "name"))


def _shared_fields(
    past: DocumentPast, chosen: ChosenReview, selection: Selection, names: dict[str, str]
) -> dict[str, Any]:
    review = chosen.review
    event = review.event
    state = chosen.after.phase.state
    return {
        "event": event.position,
        "document": past.public_id,
        "title": event.title,
        "version": review.version or None,
        "owner": state.owner or None,
        "doc_class": state.doc_class,
        "outcome": event.outcome,
        "reviewer": review.reviewer or None,
        "on_behalf_of": event.on_behalf_of,
        "via": event.via,
        "reviewed_on": review.day,
        "recorded_on": selection.clock.local(event.at).date(),
        "former_id": None if event.document == past.public_id else event.document,
        "reviewer_name": _name_reviewer(review, names),
    }


def _name_reviewer(review: PastReview, names: dict[str, str]) -> str | None:
    """An imported review's actor is whoever imported it. Its reviewer is an address or a name."""
    if not review.is_imported:
        return review.event.actor_name
    if "@" in review.reviewer:
        return names.get(review.reviewer.lower())
    return review.reviewer or None


def _has_changed_since(review: PastReview, present: DocumentState) -> bool | None:
    """Texts are compared only with the one last confirmed. For an earlier one, any other version is a change."""
    if not review.version or not present.version:
        is_before_edit = present.reviewed_at is not None and review.made_at <= present.reviewed_at
        return True if present.changed_since_review and is_before_edit else None

    if review.version == present.version:
        return False
    if review.version == present.reviewed_version:
        return present.changed_since_review
    if review.event.outcome == "needs_changes" and review.event.position == present.last_review:
        return True if present.edited_since_request else None
    return True


def _judge_timing(chosen: ChosenReview) -> str | None:
    """Only a review that would end a lapse can be late or on time."""
    review = chosen.review
    before = chosen.before
    if review.withdrawn:
        return "withdrawn"

    is_confirming = review.event.outcome in CONFIRMING
    if review.event.outcome == "needs_changes" or (review.is_imported and not is_confirming):
        return None
    if before.due_on is not None:
        return "late" if before.is_overdue(chosen.after.day) else "on_time"

    if not is_confirming:
        return None
    if before.confirmation is None:
        return "first_review"
    return "no_schedule" if before.phase.state.in_force else None
