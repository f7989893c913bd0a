"""A document's events, in words."""

from datetime import date
from typing import Any

from django.template.defaultfilters import date as date_text
from msgspec import Struct

from attest.accounts.models import Person
from attest.core.template_tags import words
from attest.documents import permissions
from attest.documents.models import Document
from attest.history.events import Event
from attest.history.models import LogEntry

MAX_ENTRIES = 50
HEADLINES = {
    "approve": "Approved",
    "retire": "Retired",
    "return_to_draft": "Returned to draft",
    "withdrawal": "Review withdrawn",
    "flagged": "Flagged as out of date",
    "tracked": "Tracking started",
}
VIA_IN_WORDS = {
    "web": "in the browser",
    "email_link": "from an e-mail link",
    "api": "over the API",
    "import": "by import",
}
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
DATE_FIELDS = ("first_review_on", "snoozed_until")
HIDDEN_DOCUMENT = "a document that you cannot see"


class TimelineEntry(Struct, frozen=True):
    event: Event
    headline: str
    changes: list[str]
    via: str
    withdrawn: bool


def build_timeline(document: Document, reader: Person) -> list[TimelineEntry]:
    """The latest events, newest first."""
    events = LogEntry.objects.filter(document=document.public_id).order_by("-position")[:MAX_ENTRIES].events()
    withdrawn = {event.subject for event in events if event.kind == "withdrawal"}
    hidden = _hidden_successors(events, reader)
    return [
        TimelineEntry(
            event=event,
            headline=_headline(event),
            changes=_describe_changes(event, hidden),
            via=VIA_IN_WORDS.get(event.via, ""),
            withdrawn=str(event.position) in withdrawn,
        )
        for event in events
    ]


def _hidden_successors(events: list[Event], reader: Person) -> set[str]:
    if reader.sees_everything:
        return set()
    named: set[str] = set()
    for event in events:
        named.update((event.before or {}).get("superseded_by", ()))
        named.update((event.after or {}).get("superseded_by", ()))
    return named - permissions.visible_ids(reader, named)


def _headline(event: Event) -> str:
    name = event.outcome or event.kind
    return HEADLINES.get(name) or words(name)


def _describe_changes(event: Event, hidden: set[str]) -> list[str]:
    # The headline of a review or a withdrawal already says what it does to the other fields.
    fields = ["superseded_by"] if event.kind in ("review", "withdrawal") else list(LABELS)
    changes = []
    for field in fields:
        if not event.after or field not in event.after:
            continue
        before = (event.before or {}).get(field)
        after = event.after[field]
        if field == "superseded_by":
            before = _mask(before or [], hidden)
            after = _mask(after, hidden)

        if field in DATE_FIELDS:
            if after:
                changes.append(f"{LABELS[field]}: {date_text(date.fromisoformat(after))}")
        elif before:
            changes.append(f"{LABELS[field]}: {_as_text(before)} → {_as_text(after)}")
        else:
            changes.append(f"{LABELS[field]}: {_as_text(after)}")
    return changes


def _mask(public_ids: list[str], hidden: set[str]) -> list[str]:
    return [HIDDEN_DOCUMENT if public_id in hidden else public_id for public_id in public_ids]


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        value = ", ".join(value)
    return str(value or "none")
