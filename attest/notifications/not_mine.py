"""Tells an owner, or a team's lead, that someone else has answered “not mine” for one of their documents."""

from collections.abc import Iterable
from datetime import datetime

from django.template.loader import render_to_string

from attest.accounts import ownership
from attest.documents import feedback
from attest.history.events import Event
from attest.notifications import notices
from attest.notifications.models import WEEK, Message


def enqueue_notices(now: datetime) -> None:
    """Looks back a week, which outlasts an outage and is well within the time for which a notice's key holds."""
    since = now - WEEK
    recent = Message.objects.filter(kind=Message.Kind.NOTICE, created_at__gte=since)
    sent_keys = set(recent.values_list("key", flat=True))
    events = feedback.list_not_mine_and_undos_since(since)

    for event in feedback.select_not_mine(events):
        if event.subject and _key_of(event.position) not in sent_keys:
            _send_notice(event, ownership.people_to_tell(event.subject) - {event.actor or ""})

    undos = [event for event in events if event.kind == "undone"]
    for event in undos:
        undone_key = _key_of(int(event.subject or 0))
        if undone_key in sent_keys and _key_of(event.position) not in sent_keys:
            _send_retraction(event, recent.filter(key=undone_key).values_list("to", flat=True))


def _send_notice(event: Event, recipients: Iterable[str]) -> None:
    text = render_to_string("notifications/not_mine.txt", {"event": event})
    notices.send_mail(_key_of(event.position), sorted(recipients), f"Not mine: {_name_of(event)}", text)


def _send_retraction(event: Event, recipients: Iterable[str]) -> None:
    text = f"{event.actor} has taken back their “not mine” for “{_name_of(event)}”. There is nothing to do."
    notices.send_mail(_key_of(event.position), recipients, f"Taken back: {_name_of(event)}", text)


def _key_of(position: int) -> str:
    return f"not-mine:{position}"


def _name_of(event: Event) -> str:
    return event.title or event.document or ""
