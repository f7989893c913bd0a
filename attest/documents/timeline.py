"""A document's events, in words."""

from datetime import date
from typing import Any

from django.template.defaultfilters import date as date_text
from msgspec import Struct

from attest.core.template_tags import words
from attest.documents.document import Document
from attest.history.events import Event
from attest.history.models import LogEntry

LATEST = 50
HEADLINES = {
    "approve": "Approved",
    "retire": "Retired",
    "return_to_draft": "Returned to draft",
    "withdrawal": "Review withdrawn",
    "flagged": "Flagged as out of date",
    "tracked": "Tracking started",
}
DOORS = {"web": "in the browser", "email_link": "from an e-mail link", "api": "over the API", "import": "by import"}
LABELS = {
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
    "snoozed_until": "Until",
    "gone": "Gone from its source",
}
DATES = ("first_review_on", "snoozed_until")


class Moment(Struct, frozen=True):
    event: Event
    headline: str
    changes: list[str]
    door: str
    withdrawn: bool


def timeline(document: Document) -> list[Moment]:
    """The latest events, newest first."""
    events = LogEntry.objects.filter(document=document.id).order_by("-position")[:LATEST].events()
    withdrawn = {event.subject for event in events if event.kind == "withdrawal"}
    return [_moment(event, str(event.position) in withdrawn) for event in events]


def _moment(event: Event, withdrawn: bool) -> Moment:
    name, before, after = event.outcome or event.kind, event.before or {}, event.after or {}
    # The headline of a review or a withdrawal already says what it does to the other fields.
    fields = ["superseded_by"] if event.kind in ("review", "withdrawal") else LABELS
    changes = [_change(field, before.get(field), after[field]) for field in fields if field in after]
    headline = HEADLINES.get(name) or words(name)
    return Moment(event, headline, list(filter(None, changes)), DOORS.get(event.via, ""), withdrawn)


def _change(field: str, before: Any, after: Any) -> str:
    if field in DATES:
        return f"{LABELS[field]}: {date_text(date.fromisoformat(after))}" if after else ""
    return f"{LABELS[field]}: {_text(before)} → {_text(after)}" if before else f"{LABELS[field]}: {_text(after)}"


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) if isinstance(value, list) else value) or "none"
