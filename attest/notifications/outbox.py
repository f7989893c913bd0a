"""The queue of messages. One is claimed with a lease, and marked as sent only after it has been."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import F, Q
from django.utils import timezone

from attest.notifications.models import WEEK, Channel, Message, MessageSet

LEASE = timedelta(minutes=2)
FIRST_WAIT, LONGEST_WAIT = timedelta(seconds=10), timedelta(minutes=15)
MAX_ATTEMPTS = 300  # about three days
KEPT = timedelta(30)


class Undelivered(Exception):
    """Why a message did not go. Admins are shown the text, so it holds no secret."""

    def __init__(self, reason: str, *, permanent: bool = False, blocking: bool = True, retry_after: int = 0) -> None:
        """`blocking` says that the trouble is the route's, not this one recipient's."""
        super().__init__(reason)
        self.permanent, self.blocking, self.retry_after = permanent, blocking, retry_after


def post(messages: Iterable[Message]) -> None:
    """Skips a message whose key its recipient already has, and a digest for whom one is still open."""
    Message.objects.bulk_create(messages, ignore_conflicts=True, batch_size=500)


def for_channel(channel: Channel, kind: Message.Kind, **fields: str) -> Message:
    """A channel gets its messages one at a time and in order."""
    return Message(kind=kind, channel=channel, to=channel.route, route=channel.route, blocking=True, **fields)


def claim(route: str) -> Message | None:
    """The next message on a route, leased to the caller."""
    while True:
        now, waiting = timezone.now(), Message.objects.waiting().filter(route=route).exclude(channel__enabled=False)
        ready = Q(due_at__lte=now, held_until__lte=now)
        message = waiting.filter(ready | Q(blocking=True)).select_related("channel").order_by("id").first()
        if not message or message.next_try > now:
            return None
        if _as_claimed(message).filter(ready).update(held_until=now + LEASE, attempts=F("attempts") + 1):
            message.attempts += 1
            return message


def write(message: Message, *fields: str) -> None:
    """Does nothing if the lease ran out and another sender has taken the message over."""
    _as_claimed(message).update(**{field: getattr(message, field) for field in fields})


def finish(message: Message, state: Message.State) -> None:
    message.state, message.finished_at = state, timezone.now()
    write(message, "state", "finished_at", "error")
    if message.channel and state == Message.State.SENT:
        Channel.objects.filter(pk=message.channel.pk).update(delivered_at=message.finished_at)


def put_off(message: Message, trouble: Undelivered) -> None:
    """Each wait is twice the last, up to the longest."""
    now, wait = timezone.now(), min(FIRST_WAIT * 2 ** min(message.attempts - 1, 10), LONGEST_WAIT)
    message.blocking, message.due_at = trouble.blocking, now + wait
    message.held_until = now + timedelta(seconds=trouble.retry_after)
    write(message, "blocking", "due_at", "held_until", "error")


def reroute(message: Message, route: str) -> None:
    message.route, message.blocking, message.held_until = route, False, timezone.now()
    write(message, "route", "blocking", "held_until", "error")


def retry(messages: MessageSet) -> None:
    """Makes the failed wait again, and the waiting due now. A lease or a Retry-After still holds."""
    now = timezone.now()
    messages.failed().update(state=Message.State.WAITING, attempts=0, held_until=now, finished_at=None)
    messages.waiting().update(due_at=now)


def dismiss(messages: MessageSet) -> None:
    messages.failed().update(state=Message.State.DISMISSED)


def tidy() -> None:
    now, messages = timezone.now(), Message.objects.all()
    messages.filter(finished_at__lt=now - KEPT).delete()
    messages.waiting().filter(kind=Message.Kind.NOTICE, created_at__lt=now - KEPT).delete()  # no longer news
    messages.failed().digests().filter(finished_at__lte=now - WEEK).delete()  # makes way for this week's
    messages.sent().filter(kind=Message.Kind.EVENT, key="").delete()  # the log has them


def _as_claimed(message: Message) -> MessageSet:
    return Message.objects.waiting().filter(pk=message.pk, attempts=message.attempts)
