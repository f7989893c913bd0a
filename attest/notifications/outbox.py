"""The queue of messages. A message is claimed with a lease, and marked as sent only after it has been."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from attest.core import bulk
from attest.documents.models import Document
from attest.notifications.models import WEEK, Channel, DigestItem, Message, MessageQuerySet

LEASE = timedelta(minutes=2)
FIRST_WAIT = timedelta(seconds=10)
LONGEST_WAIT = timedelta(minutes=15)
MAX_DOUBLINGS = 10  # past the longest wait, and far from a `timedelta`'s limit
MAX_ATTEMPTS = 300  # about three days
RETENTION = timedelta(days=30)


def enqueue(messages: Iterable[Message]) -> None:
    """Skips a message whose key its recipient already has, and a digest for someone whose last is still open."""
    Message.objects.bulk_create(messages, ignore_conflicts=True, batch_size=bulk.ROWS_PER_STATEMENT)


def build_channel_message(
    channel: Channel, kind: Message.Kind, *, subject: str, body: str = "", key: str = ""
) -> Message:
    """The message is blocking, so that a channel gets its messages one at a time and in order."""
    return Message(
        kind=kind,
        key=key,
        to=channel.route,
        route=channel.route,
        channel=channel,
        subject=subject,
        body=body,
        blocking=True,
    )


def claim(route: str) -> Message | None:
    """Leases the next message on a route to the caller. Returns None if none is ready, or one blocks the route."""
    waiting = Message.objects.waiting().deliverable().filter(route=route).select_related("channel").order_by("id")
    while True:
        now = timezone.now()
        is_ready = Q(due_at__lte=now, held_until__lte=now)
        message = waiting.filter(is_ready | Q(blocking=True)).first()
        if message is None or message.next_try > now:
            return None

        unclaimed = _unless_taken_over(message).filter(is_ready)
        if unclaimed.update(held_until=now + LEASE, attempts=F("attempts") + 1):
            message.attempts += 1
            return message


def record_digest(message: Message, subject: str, documents: Iterable[Document]) -> None:
    """Stores the subject of a claimed digest and the documents that it names, in place of an earlier attempt's."""
    message.subject = subject
    items = [
        DigestItem(message=message, document=document, position=position) for position, document in enumerate(documents)
    ]
    with transaction.atomic():
        if _save_claimed(message, "subject"):
            message.items.all().delete()
            DigestItem.objects.bulk_create(items)


def finish(message: Message, state: Message.State) -> None:
    message.state = state
    message.finished_at = timezone.now()
    _save_claimed(message, "state", "finished_at", "error")

    if message.channel and state == Message.State.SENT:
        Channel.objects.filter(pk=message.channel.pk).update(delivered_at=message.finished_at)


def postpone(message: Message, *, blocking: bool, retry_after: int) -> None:
    """Each wait is twice the last, up to the longest. `retry_after` is the receiver's own wish, in seconds."""
    doublings = min(message.attempts - 1, MAX_DOUBLINGS)
    wait = min(FIRST_WAIT * 2**doublings, LONGEST_WAIT)

    now = timezone.now()
    message.blocking = blocking
    message.due_at = now + wait
    message.held_until = now + timedelta(seconds=retry_after)
    _save_claimed(message, "blocking", "due_at", "held_until", "error")


def reroute(message: Message, route: str) -> None:
    message.route = route
    message.blocking = False
    message.held_until = timezone.now()
    _save_claimed(message, "route", "blocking", "held_until", "error")


def retry(messages: MessageQuerySet) -> int:
    """Makes those that can be delivered due now, and returns how many. A lease or a Retry-After still holds."""
    now = timezone.now()
    deliverable = messages.deliverable()
    deliverable.failed().update(state=Message.State.WAITING, attempts=0, held_until=now, finished_at=None)

    in_the_way = Message.objects.waiting().filter(blocking=True, route__in=deliverable.waiting().values("route"))
    in_the_way.update(due_at=now)
    return deliverable.waiting().update(due_at=now)


def dismiss(messages: MessageQuerySet) -> int:
    return messages.failed().update(state=Message.State.DISMISSED)


def delete_expired() -> None:
    now = timezone.now()
    finished_long_ago = Q(finished_at__lt=now - RETENTION)
    outdated_notice = Q(kind=Message.Kind.NOTICE, state=Message.State.WAITING, created_at__lt=now - RETENTION)
    # A person has one open digest at most, so last week's failure must make way for this week's digest.
    failed_last_week = Q(kind=Message.Kind.DIGEST, state=Message.State.FAILED, finished_at__lte=now - WEEK)
    copy_of_logged_event = Q(kind=Message.Kind.EVENT, state=Message.State.SENT, key="")
    expired = Message.objects.filter(finished_long_ago | outdated_notice | failed_last_week | copy_of_logged_event)

    # The lock keeps an admin from retrying a message between its selection and its deletion.
    with transaction.atomic():
        pks = list(expired.select_for_update(skip_locked=True).values_list("pk", flat=True))
        for batch in bulk.batches(pks, bulk.ROWS_PER_STATEMENT):
            Message.objects.filter(pk__in=batch).only("pk").delete()


def _save_claimed(message: Message, *fields: str) -> bool:
    """Saves these fields, unless the lease ran out and another sender has the message. Returns whether it did."""
    values = {field: getattr(message, field) for field in fields}
    return _unless_taken_over(message).update(**values) > 0


def _unless_taken_over(message: Message) -> MessageQuerySet:
    """The message's row, or none if another sender has claimed it since it was read. Each claim counts an attempt."""
    return Message.objects.waiting().filter(pk=message.pk, attempts=message.attempts)
