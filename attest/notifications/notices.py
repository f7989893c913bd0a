"""Messages that other parts of Attest send. Posting under a key again does nothing, for a month."""

from collections.abc import Iterable, Mapping
from datetime import datetime

import msgspec
from django.utils import timezone

from attest.notifications import outbox
from attest.notifications.letters import one_line
from attest.notifications.models import Channel, Message, Route


def mail(key: str, to: Iterable[str], subject: str, text: str, attachments: Mapping[str, str] | None = None) -> None:
    """`attachments` holds text files by name."""
    content = {"key": key, "subject": one_line(subject), "body": text, "attachments": dict(attachments or {})}
    outbox.post(Message(kind=Message.Kind.NOTICE, route=Route.EMAIL, to=address, **content) for address in to)


def announce(key: str, kind: str, data: object) -> None:
    """Tells the webhooks that take checkpoints."""
    listening = Channel.objects.filter(enabled=True, topic__in=[Channel.Topic.EVERYTHING, Channel.Topic.CHECKPOINTS])
    outbox.post(for_webhook(webhook, key, kind, timezone.now(), data) for webhook in listening)


def for_webhook(webhook: Channel, key: str, kind: str, at: datetime, data: object) -> Message:
    """The payload has the shape that the Standard Webhooks specification recommends."""
    body = msgspec.json.encode({"type": kind, "timestamp": at, "data": data}).decode()
    return outbox.for_channel(webhook, Message.Kind.EVENT, key=key, subject=kind, body=body)
