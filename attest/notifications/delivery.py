"""Empties the outbox. Any number of processes may do so at once."""

from collections.abc import Iterator

from django.conf import settings
from django.utils import timezone

from attest.core.clock import clock
from attest.core.errors import Refused
from attest.notifications import chat, digests, escalation, mail, outbox, schedule, webhooks
from attest.notifications.digests import Digest
from attest.notifications.letters import Letter
from attest.notifications.models import Channel, Message, Route
from attest.notifications.outbox import Undelivered


def deliver() -> list[Message]:
    """Tries every message that is due, and returns each as its attempt left it."""
    webhooks.follow_log()
    tried = []
    for route in _routes():
        while message := outbox.claim(route):
            _attempt(message)
            tried.append(message)
    return tried


def _routes() -> Iterator[str]:
    """Direct messages go before mail, which takes those that Slack cannot deliver; webhooks, the bulkiest, go last."""
    yield Route.SLACK
    if settings.EMAIL_URL:
        yield Route.EMAIL
    channels = Channel.objects.filter(messages__state=Message.State.WAITING).distinct().order_by("kind")
    yield from (channel.route for channel in channels)


def _attempt(message: Message) -> None:
    """A message that goes in the end keeps its last error, so that admins can see what held it up."""
    digest = _written(message) if message.kind == Message.Kind.DIGEST else Digest(Letter(message.subject, message.body))
    if not digest:
        outbox.finish(message, Message.State.DROPPED)
        return
    try:
        _send(message, digest.letter)
    except Undelivered as trouble:
        _after_trouble(message, trouble)
    else:
        outbox.finish(message, Message.State.SENT)
    # An address that takes no mail will not answer either, so its documents escalate too.
    if message.state != Message.State.WAITING:
        escalation.start_waiting(digest.asked, clock().today)


def _written(message: Message) -> Digest | None:
    """The digest as of now. The weekly limit is checked here too, as a slow sweep may post after a quick one's send."""
    if schedule.this_week(timezone.now()).sent().filter(to=message.to).exists():
        return None
    if digest := digests.for_message(message, clock().today):
        message.subject, message.documents = digest.letter.subject, [one.public_id for one in digest.named]
        outbox.write(message, "subject", "documents")
    return digest


def _send(message: Message, letter: Letter) -> None:
    try:
        if message.channel and message.channel.kind == Channel.Kind.WEBHOOK:
            webhooks.send(message.channel, message)
        elif message.channel:
            chat.to_channel(message.channel, letter)
        elif message.route == Route.SLACK:
            chat.to_person(message.to, letter)
        else:
            mail.send(message, letter)
    except Refused as refusal:  # a setting is wrong, and can be put right
        raise Undelivered(str(refusal)) from None


def _after_trouble(message: Message, trouble: Undelivered) -> None:
    message.error = str(trouble)
    if not trouble.permanent and message.attempts < outbox.MAX_ATTEMPTS:
        outbox.put_off(message, trouble)
    elif message.route == Route.SLACK and settings.EMAIL_URL:
        outbox.reroute(message, Route.EMAIL)
    else:
        outbox.finish(message, Message.State.FAILED)
