"""Empties the outbox. Any number of processes may do so at once."""

from collections.abc import Iterator
from contextlib import closing

from django.conf import settings
from django.utils import timezone

from attest.background import threads
from attest.core.clock import clock
from attest.core.errors import Refused
from attest.notifications import digests, escalation, outbox, schedule, webhook_feed
from attest.notifications.content import Content
from attest.notifications.models import Channel, Message, Route
from attest.notifications.senders import slack, teams, webhooks
from attest.notifications.senders.errors import BadAddress, DeliveryError
from attest.notifications.senders.mail import Mailer


def deliver() -> list[Message]:
    """Tries every message that is due, and returns each as its attempt left it."""
    webhook_feed.enqueue_new_events()

    attempted = []
    for route in iterate_routes():
        attempted += deliver_route(route)
    return attempted


def deliver_route(route: str) -> list[Message]:
    """As `deliver`, for the messages that go to one server."""
    attempted = []
    with closing(Mailer()) as mailer:
        while not threads.stopping.is_set() and (message := outbox.claim(route)):
            if message.kind == Message.Kind.DIGEST:
                _attempt_digest(message, mailer)
            else:
                _attempt(message, Content(subject=message.subject, text=message.body), mailer)
            attempted.append(message)
    return attempted


def iterate_routes() -> Iterator[str]:
    """Direct messages go before mail, which takes those that Slack cannot deliver. Webhooks, the bulkiest, go last."""
    yield Route.SLACK
    if settings.EMAIL_URL:
        yield Route.EMAIL
    for channel in Channel.objects.filter(messages__state=Message.State.WAITING).distinct().order_by("kind"):
        yield channel.route


def _attempt_digest(message: Message, mailer: Mailer) -> None:
    """Writes the digest as of now and tries to send it. Drops it if nothing is left to say."""
    # A slow sweep may enqueue a digest after a quick one's has been sent.
    if schedule.digests_of_past_week(timezone.now()).sent().filter(to=message.to).exists():
        outbox.finish(message, Message.State.DROPPED)
        return

    digest = digests.build_for_message(message, clock().today)
    if digest is None:
        outbox.finish(message, Message.State.DROPPED)
        return

    outbox.record_digest(message, digest.content.subject, digest.linked_documents)
    error = _attempt(message, digest.content, mailer)

    # An address that takes no mail will not answer either, so its documents escalate too. After any other failure
    # the owner has not been asked, and is not to blame.
    is_unreachable = message.state == Message.State.FAILED and isinstance(error, BadAddress)
    if error is None or is_unreachable:
        escalation.open_requests(digest.requested_documents, clock().today)


def _attempt(message: Message, content: Content, mailer: Mailer) -> DeliveryError | None:
    """A message that is sent in the end keeps its last error, so that admins can see what held it up."""
    try:
        _send(message, content, mailer)
    except DeliveryError as error:
        failure = error
    except Refused as refusal:
        # A setting is wrong, and can be put right.
        failure = DeliveryError(str(refusal))
    else:
        outbox.finish(message, Message.State.SENT)
        return None

    _handle_error(message, failure)
    return failure


def _send(message: Message, content: Content, mailer: Mailer) -> None:
    if message.channel:
        _send_to_channel(message.channel, message, content)
    elif message.route == Route.SLACK:
        slack.send_to_person(message.to, content)
    else:
        mailer.send(message, content)


def _send_to_channel(channel: Channel, message: Message, content: Content) -> None:
    if channel.kind == Channel.Kind.SLACK:
        slack.send_to_channel(channel, content)
    elif channel.kind == Channel.Kind.TEAMS:
        teams.send_to_channel(channel, content)
    else:
        webhooks.send(channel, message)


def _handle_error(message: Message, error: DeliveryError) -> None:
    message.error = str(error)
    if not error.permanent and message.attempts < outbox.MAX_ATTEMPTS:
        outbox.postpone(message, blocking=error.blocking, retry_after=error.retry_after)
    elif message.route == Route.SLACK and settings.EMAIL_URL:
        outbox.reroute(message, Route.EMAIL)
    else:
        outbox.finish(message, Message.State.FAILED)
