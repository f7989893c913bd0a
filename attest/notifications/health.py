"""How the outbox is doing, for the admins' banner and for metrics."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Min, Q
from django.utils import timezone
from msgspec import Struct

from attest.notifications.models import Message, Route, Sweep

STALLED_AFTER = timedelta(minutes=15)


class Health(Struct, frozen=True):
    waiting: int
    waiting_mail: int
    retrying: int
    failed: int
    oldest_waiting: datetime | None
    last_sweep: datetime | None


def measure() -> Health:
    is_waiting = Q(state=Message.State.WAITING)
    figures = Message.objects.open().aggregate(
        waiting=Count("id", filter=is_waiting),
        waiting_mail=Count("id", filter=is_waiting & Q(route=Route.EMAIL)),
        retrying=Count("id", filter=is_waiting & ~Q(error="")),
        failed=Count("id", filter=Q(state=Message.State.FAILED)),
        oldest_waiting=Min("created_at", filter=is_waiting),
    )
    last_sweep = Sweep.objects.values_list("at", flat=True).first()
    return Health(**figures, last_sweep=last_sweep)


def list_warnings() -> list[str]:
    """One sentence for each thing that an admin should look into."""
    health = measure()
    found = []

    if health.waiting_mail and not settings.EMAIL_URL:
        messages_are = _messages_are(health.waiting_mail)
        found.append(f"{messages_are} waiting because no mail server is set. Set ATTEST_EMAIL_URL.")
    elif health.retrying:
        found.append(f"{_messages_are(health.waiting)} waiting after an error. Attest keeps trying.")

    if health.failed:
        found.append(f"{_messages_are(health.failed)} marked as failed.")

    # Without Redis, the process that serves the pages runs the sweep itself.
    is_stalled = health.last_sweep is None or timezone.now() - health.last_sweep > STALLED_AFTER
    if settings.REDIS_URL and is_stalled:
        found.append("Reminders are not running. Check that `attest worker` and `attest beat` are up.")
    return found


def _messages_are(count: int) -> str:
    return "1 message is" if count == 1 else f"{count:,} messages are"
