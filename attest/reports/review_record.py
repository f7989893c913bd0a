"""Each review in a period: whether it came on time, and how much it says."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from msgspec import Struct

from attest.documents import storage
from attest.documents.outcomes import CONFIRMING
from attest.history import reading
from attest.history.events import Event
from attest.history.models import LogEntry
from attest.reports.selection import Selection

AS_LOGGED = ("document", "title", "version", "owner", "doc_class", "outcome", "on_behalf_of", "via")


class Review(Struct, frozen=True, gc=False):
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


class Timed(Review, frozen=True):
    due_on: date | None
    timing: str | None
    days_late: int | None


class Weighed(Review, frozen=True):
    bulk: bool
    by_email_link: bool
    imported: bool
    changed_since: bool
    withdrawn: bool


def withdrawn(selection: Selection) -> set[int]:
    """The positions of the reviews that were taken back, whoever owned the document by then."""
    leaves = LogEntry.objects.filter(kind="withdrawal", position__lt=selection.head.length)
    leaves = leaves.filter(document=selection.document) if selection.document else leaves
    return {int(event.subject) for event in leaves.events() if event.subject}


def timed(selection: Selection) -> Iterator[Timed]:
    taken_back = withdrawn(selection)
    for batch in _batches(selection):
        for event, day in batch:
            timing = "withdrawn" if event.position in taken_back else _timing(event, day)
            days_late = (day - event.due_on).days if event.due_on and timing == "late" else None
            yield Timed(**_review(event, day, selection), due_on=event.due_on, timing=timing, days_late=days_late)


def weighed(selection: Selection) -> Iterator[Weighed]:
    taken_back = withdrawn(selection)
    for batch in _batches(selection):
        documents = storage.load({event.document or "" for event, _ in batch})
        for event, day in batch:
            now = documents.get(event.document or "")
            yield Weighed(
                **_review(event, day, selection),
                bulk=event.bulk,
                by_email_link=event.via == "email_link",
                imported=event.via == "import",
                changed_since=bool(event.version and now and now.version not in ("", event.version)),
                withdrawn=event.position in taken_back,
            )


def _batches(selection: Selection) -> Iterator[list[tuple[Event, date]]]:
    """A review belongs to the day on which it was made. An imported one was recorded later than that."""
    for leaves in reading.batches(selection.leaves().filter(kind="review")):
        dated = ((event, selection.day(event.reviewed_at or event.at)) for event in leaves.events())
        yield [(event, day) for event, day in dated if selection.overlaps(day, day)]


def _review(event: Event, day: date, selection: Selection) -> dict[str, Any]:
    return {name: getattr(event, name) for name in AS_LOGGED} | {
        "event": event.position,
        "reviewer": event.reviewed_by if event.via == "import" else event.actor or event.actor_name,
        "reviewed_on": day,
        "recorded_on": selection.day(event.at),
    }


def _timing(event: Event, day: date) -> str | None:
    """None where nothing is known, as for an old review that was imported for the record alone."""
    if event.due_on:
        return "late" if day > event.due_on else "on_time"
    if event.outcome not in CONFIRMING or event.before is None:
        return None
    return "no_schedule" if event.before.get("reviewed_at", True) else "first_review"
