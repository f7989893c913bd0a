"""The two reports with a row for each review: whether it came on time, and how strong it is as evidence."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from msgspec import Struct

from attest.documents.outcomes import CONFIRMING
from attest.history import events
from attest.history.events import Event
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


class StrengthRow(ReviewRow, frozen=True):
    bulk: bool
    by_email_link: bool
    imported: bool
    changed_since: bool
    withdrawn: bool


def read_timing_rows(selection: Selection) -> Iterator[TimingRow]:
    withdrawn = selection.withdrawn_reviews()
    reviews = selection.review_entries().values_list("body", "review__reviewer")
    for body, reviewer in reviews.iterator():
        event = events.decode(body)
        fields = _shared_fields(event, reviewer, selection)
        reviewed_on = fields["reviewed_on"]

        timing = "withdrawn" if event.position in withdrawn else _judge_timing(event, reviewed_on)
        days_late = (reviewed_on - event.due_on).days if timing == "late" else None
        yield TimingRow(**fields, due_on=event.due_on, timing=timing, days_late=days_late)


def read_strength_rows(selection: Selection) -> Iterator[StrengthRow]:
    withdrawn = selection.withdrawn_reviews()
    reviews = selection.review_entries().values_list("body", "review__reviewer", "review__document__version")
    for body, reviewer, present_version in reviews.iterator():
        event = events.decode(body)
        versions_are_known = bool(event.version and present_version)
        yield StrengthRow(
            **_shared_fields(event, reviewer, selection),
            bulk=event.bulk,
            by_email_link=event.via == "email_link",
            imported=event.via == "import",
            changed_since=versions_are_known and event.version != present_version,
            withdrawn=event.position in withdrawn,
        )


def _shared_fields(event: Event, reviewer: str | None, selection: Selection) -> dict[str, Any]:
    """The fields of `ReviewRow`. Only the event has the document's title, owner and class as they were then."""
    return {
        "event": event.position,
        "document": event.document,
        "title": event.title,
        "version": event.version,
        "owner": event.owner,
        "doc_class": event.doc_class,
        "outcome": event.outcome,
        "reviewer": reviewer or None,
        "on_behalf_of": event.on_behalf_of,
        "via": event.via,
        "reviewed_on": selection.local_date(event.reviewed_at or event.at),
        "recorded_on": selection.local_date(event.at),
    }


def _judge_timing(event: Event, reviewed_on: date) -> str | None:
    """None where nothing is known, as for an old review that was imported for the record alone."""
    if event.due_on:
        return "late" if reviewed_on > event.due_on else "on_time"
    if event.outcome not in CONFIRMING or event.before is None:
        return None

    # `before` holds only the fields that the review changed.
    is_first = "reviewed_at" in event.before and event.before["reviewed_at"] is None
    return "first_review" if is_first else "no_schedule"
