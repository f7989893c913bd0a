"""Webhooks follow the event log, and are signed as the Standard Webhooks specification says."""

import msgspec
from django.db import transaction
from django.utils import timezone
from standardwebhooks import Webhook

from attest.core import encryption
from attest.history.log import head
from attest.history.models import LogEntry
from attest.notifications import notices, outbox, posting
from attest.notifications.models import Channel, Message

BATCH = 1_000


def follow_log() -> None:
    """A webhook that is behind gets no more until it catches up. Its backlog stays in the log."""
    length = head().length
    behind = Channel.objects.filter(enabled=True, kind=Channel.Kind.WEBHOOK, position__lt=length)
    for webhook in behind.exclude(topic=Channel.Topic.CHECKPOINTS).exclude(messages__state=Message.State.WAITING):
        leaves = LogEntry.objects.filter(position__gte=webhook.position, position__lt=length).order_by("position")
        if webhook.topic == Channel.Topic.REVIEWS:
            leaves = leaves.filter(kind__in=["review", "withdrawal"])
        rows = list(leaves.values_list("position", "kind", "at", "body")[:BATCH])
        reached = rows[-1][0] + 1 if len(rows) == BATCH else length
        with transaction.atomic():
            if Channel.objects.filter(pk=webhook.pk, position=webhook.position).update(position=reached):
                outbox.post(notices.for_webhook(webhook, "", kind, at, msgspec.Raw(body)) for _, kind, at, body in rows)


def send(webhook: Channel, message: Message) -> None:
    now, name = timezone.now(), f"msg_{message.uuid.hex}"
    headers = {
        "Content-Type": "application/json",
        "webhook-id": name,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(encryption.decrypt(webhook.secret)).sign(name, now, message.body),
    }
    try:
        posting.post(encryption.decrypt(webhook.url), content=message.body, headers=headers)
    except posting.Rejected as rejected:
        if rejected.status == 410:
            Channel.objects.filter(pk=webhook.pk).update(enabled=False)
            rejected.permanent = True
        raise
