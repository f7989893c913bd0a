"""Messages that other parts of Attest send. For a month, sending under the same key again does nothing."""

from collections.abc import Iterable, Mapping

from django.utils import timezone

from attest.notifications import outbox, webhook_feed
from attest.notifications.content import shorten_to_line
from attest.notifications.models import Channel, Message, Route


def send_mail(
    key: str, to: Iterable[str], subject: str, text: str, attachments: Mapping[str, str] | None = None
) -> None:
    """Puts an e-mail to each address in the outbox. `attachments` holds text files by name."""
    messages = [
        Message(
            kind=Message.Kind.NOTICE,
            key=key,
            to=address,
            route=Route.EMAIL,
            subject=shorten_to_line(subject),
            body=text,
            attachments=dict(attachments or {}),
        )
        for address in to
    ]
    outbox.enqueue(messages)


def post_to_webhooks(key: str, kind: str, data: object) -> None:
    """Puts a message in the outbox for each webhook that takes checkpoints."""
    now = timezone.now()
    webhooks = Channel.objects.enabled().filter(topic__in=[Channel.Topic.EVERYTHING, Channel.Topic.CHECKPOINTS])
    outbox.enqueue(webhook_feed.build_message(webhook, kind, now, data, key=key) for webhook in webhooks)
