"""Copies new events from the log into the outbox, for each webhook that follows them."""

from datetime import datetime

import msgspec
from django.db import transaction

from attest.history.log import head
from attest.history.models import LogEntry
from attest.notifications import outbox
from attest.notifications.models import Channel, Message

BATCH = 1_000
REVIEW_KINDS = ["review", "withdrawal"]


def enqueue_new_events() -> None:
    """A webhook that still has messages waiting gets no more until it catches up. Its backlog stays in the log."""
    log_length = head().length
    followers = Channel.objects.webhooks().enabled().exclude(topic=Channel.Topic.CHECKPOINTS)
    for webhook in followers.filter(position__lt=log_length).exclude(messages__state=Message.State.WAITING):
        _enqueue_batch(webhook, log_length)


def build_message(webhook: Channel, kind: str, at: datetime, data: object, *, key: str = "") -> Message:
    """The payload has the shape that the Standard Webhooks specification recommends."""
    body = msgspec.json.encode({"type": kind, "timestamp": at, "data": data}).decode()
    return outbox.build_channel_message(webhook, Message.Kind.EVENT, key=key, subject=kind, body=body)


def _enqueue_batch(webhook: Channel, log_length: int) -> None:
    new_entries = LogEntry.objects.filter(position__gte=webhook.position, position__lt=log_length)
    if webhook.topic == Channel.Topic.REVIEWS:
        new_entries = new_entries.filter(kind__in=REVIEW_KINDS)
    entries = list(new_entries.order_by("position").only("kind", "at", "body")[:BATCH])

    next_position = log_length
    if len(entries) == BATCH:
        next_position = entries[-1].position + 1

    messages = [build_message(webhook, entry.kind, entry.at, msgspec.Raw(entry.body)) for entry in entries]
    with transaction.atomic():
        # Of several processes that have read the same events, only one moves the position.
        moved = Channel.objects.filter(pk=webhook.pk, position=webhook.position).update(position=next_position)
        if moved:
            outbox.enqueue(messages)
