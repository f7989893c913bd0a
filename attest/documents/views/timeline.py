"""A document's events, in words."""

from datetime import date
from typing import Any

from django.template.defaultfilters import date as date_text
from django.template.defaultfilters import truncatechars
from msgspec import Struct

from attest.accounts.models import Person
from attest.core.clock import clock
from attest.core.template_tags import words
from attest.documents import former_ids, permissions
from attest.documents.models import Document, Review
from attest.history.events import Event

MAX_ENTRIES = 50
HEADLINES = {
    "approve": "Approved",
    "retire": "Retired",
    "return_to_draft": "Returned to draft",
    "withdrawal": "Review withdrawn",
    "flagged": "Flagged as out of date",
    "undone": "Decision undone",
    "tracked": "Tracking started",
    "correction": "Record of a review corrected",
}
VIA_IN_WORDS = {
    "web": "in the browser",
    "email_link": "from an e-mail link",
    "api": "over the API",
    "import": "by import",
}
LABELS = {
    "id": "Id",
    "title": "Title",
    "url": "URL",
    "owner": "Owner",
    "delegates": "Delegates",
    "given_class": "Class",
    "approval_state": "State",
    "review_interval": "Review interval",
    "family": "Family",
    "version_state": "Place in its family",
    "superseded_by": "Replaced by",
    "first_review_on": "First review from",
    "first_due_on": "First review due",
    "next_due_on": "Next review due",
    "snoozed_until": "Until",
    "fix_by": "Changes due by",
    "gone": "Gone from its source",
}
DATE_FIELDS = ("first_review_on", "first_due_on", "next_due_on", "snoozed_until", "fix_by")
HIDDEN_DOCUMENT = "a document that you cannot see"
MAX_VERSION_LENGTH = 16


class TimelineEntry(Struct, frozen=True):
    event: Event
    headline: str
    changes: list[str]
    via: str
    review: Review | None  # the event's own, as it stands after any correction or withdrawal
    is_undone: bool


def build_timeline(document: Document, reader: Person) -> list[TimelineEntry]:
    """The latest events, newest first."""
    entries = former_ids.log_entries_of(document)
    events = entries.order_by("-position")[:MAX_ENTRIES].events()
    corrected = {event.position: int(event.subject or 0) for event in events if event.kind == "correction"}
    reviews = document.reviews.in_bulk([*(event.position for event in events), *corrected.values()])
    undone = {event.subject for event in events if event.kind == "undone"}
    successors = SuccessorNames(events, reader)

    timeline = []
    for event in events:
        review = reviews.get(event.position)
        if event.position in corrected:
            changes = [_describe_correction(event, reviews[corrected[event.position]])]
        else:
            changes = _describe_changes(event, successors)
        if review and review.via == "import" and not review.version:
            changes.append("The text that was reviewed is not known.")

        entry = TimelineEntry(
            event=event,
            headline=_headline(event),
            changes=changes,
            via=VIA_IN_WORDS.get(event.via, ""),
            review=review,
            is_undone=str(event.position) in undone,
        )
        timeline.append(entry)
    return timeline


class SuccessorNames:
    """Names the successors in some events by their present ids, if the reader may see them."""

    def __init__(self, events: list[Event], reader: Person) -> None:
        named = [(public_id, event.position) for event in events for public_id in _list_successors(event)]
        self.id_history = former_ids.load({public_id for public_id, _ in named})
        self.sees_everything = reader.sees_everything
        present_ids = {self.id_history.at_position(public_id, position) or "" for public_id, position in named}
        self.visible_ids = permissions.visible_ids(reader, present_ids)

    def name(self, public_id: str, event: Event) -> str:
        present_id = self.id_history.at_position(public_id, event.position)
        if self.sees_everything or present_id in self.visible_ids:
            return present_id or f"{public_id} (since deleted)"
        return HIDDEN_DOCUMENT


def _list_successors(event: Event) -> list[str]:
    return [*(event.before or {}).get("superseded_by", ()), *(event.after or {}).get("superseded_by", ())]


def _headline(event: Event) -> str:
    name = event.outcome or event.kind
    return HEADLINES.get(name) or words(name)


def _describe_correction(event: Event, review: Review) -> str:
    day = date_text(clock().local(review.reviewed_at))
    before = truncatechars((event.before or {}).get("version") or "", MAX_VERSION_LENGTH)
    after = truncatechars((event.after or {}).get("version") or "", MAX_VERSION_LENGTH)
    if not after:
        return f"The review of {day} was recorded for version {before}, but the text that it saw is not known."
    if not before:
        return f"The text that the review of {day} saw was not known. It is version {after}."
    return f"The review of {day} was recorded for version {before}, but the text that it saw is version {after}."


def _describe_changes(event: Event, successors: SuccessorNames) -> list[str]:
    # The headline of a review or a withdrawal already says what it does to the other fields.
    fields = ["superseded_by", "fix_by"] if event.kind in ("review", "withdrawal") else list(LABELS)
    changes = []
    for field in fields:
        if not event.after or field not in event.after:
            continue
        before = (event.before or {}).get(field)
        after = event.after[field]
        if field == "superseded_by":
            before = [successors.name(public_id, event) for public_id in before or []]
            after = [successors.name(public_id, event) for public_id in after]

        if field in DATE_FIELDS:
            if after:
                changes.append(f"{LABELS[field]}: {date_text(date.fromisoformat(after))}")
        elif before:
            changes.append(f"{LABELS[field]}: {_as_text(before)} → {_as_text(after)}")
        else:
            changes.append(f"{LABELS[field]}: {_as_text(after)}")
    return changes


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        value = ", ".join(value)
    return str(value or "none")
