"""Taking back a decision that was a slip. Both events stay in the log."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec
from django.db import transaction
from django.utils import timezone
from msgspec.structs import replace

from attest.core.errors import Conflict, NotFound
from attest.documents import former_ids, permissions, storage
from attest.documents.actions import editing, withdrawals
from attest.documents.actions.double_clicks import latest_event
from attest.documents.models import Document, Flag
from attest.documents.state import DocumentState, differences, event_fields
from attest.history.events import Actor, Event
from attest.history.log import writing
from attest.history.models import LogEntry

KINDS = ("edited", "flagged", "not_mine", "snooze_ended", "snoozed", "tracked")
# After that, whoever was handed a document may be working on it.
TIME_TO_UNDO = timedelta(days=1)


def find_undoable(document: Document, actor: Actor) -> Event | None:
    """The document's latest event, if it is a recent decision of the actor's own."""
    event = latest_event(document)
    if event is None or event.kind not in KINDS or not _is_by(event, actor):
        return None
    return event if abs(timezone.now() - event.at) < TIME_TO_UNDO else None


@transaction.atomic
def undo(positions: Sequence[int], *, actor: Actor) -> list[Document]:
    """Takes back all of these events of the actor's, or none. A review is withdrawn. Returns their documents."""
    documents = []
    for position in positions:
        event = _get_own_event(position, actor)
        document = _get_document(event)
        if event.kind == "review":
            withdrawals.withdraw(document.public_id, position, actor=actor)
        else:
            _undo_decision(document, event, actor)
        documents.append(document)
    return documents


def _undo_decision(document: Document, event: Event, actor: Actor) -> None:
    with writing(actor) as write:
        latest = latest_event(document)
        if latest and latest.kind == "undone" and latest.subject == str(event.position):
            return

        old = storage.state_of(document)
        new = _restore(old, event)
        if latest != event or new is None:
            raise Conflict(f"“{event.title or event.document}” has changed again since, so nothing was undone.")
        if find_undoable(document, actor) is None:
            raise Conflict("It is too late to undo that: a decision can be undone for a day.")

        editing.check_edit(old, new, actor)
        storage.save(write, [new], {old.id: old})
        if event.kind == "flagged":
            Flag.objects.filter(pk=event.position).delete()
        else:
            # Only now, as someone who has handed a document on has no say in it until it is back.
            permissions.authorise(actor, Document.objects.get(pk=document.pk))
        write.record(
            "undone",
            subject=str(event.position),
            on_behalf_of=event.on_behalf_of,
            **event_fields(new),
            **differences(old, new, event.before or {}),
        )


def _restore(state: DocumentState, event: Event) -> DocumentState | None:
    """The state with the values from before the event. None if one of them has moved on since."""
    fields = event.before or {}
    before = msgspec.convert({"id": state.id, **fields}, DocumentState)
    after = msgspec.convert({"id": state.id, **(event.after or {})}, DocumentState)
    if any(getattr(state, field) != getattr(after, field) for field in fields):
        return None
    return replace(state, **{field: getattr(before, field) for field in fields})


def _get_own_event(position: int, actor: Actor) -> Event:
    for event in LogEntry.objects.filter(position=position, kind__in=["review", *KINDS]).events():
        if _is_by(event, actor):
            return event
    raise NotFound("You have made no such decision.")


def _get_document(event: Event) -> Document:
    public_id = event.document or ""
    present_id = former_ids.load([public_id]).at_position(public_id, event.position)
    return Document.objects.get(public_id=present_id)


def _is_by(event: Event, actor: Actor) -> bool:
    """An import is nobody's decision, though it names whoever ran it."""
    return event.actor == actor.email and event.via != "import"
