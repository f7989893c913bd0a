"""How the outbox is doing, for the admins' banner and for metrics."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Min, Q
from django.utils import timezone
from msgspec import Struct

from attest.notifications.models import Message, Route, Sweep

STALLED = timedelta(minutes=15)


class Health(Struct, frozen=True):
    waiting: int
    waiting_mail: int
    retrying: int
    failed: int
    oldest_waiting: datetime | None
    last_sweep: datetime | None


def measure() -> Health:
    waiting, failed = Q(state=Message.State.WAITING), Q(state=Message.State.FAILED)
    figures = Message.objects.open().aggregate(
        waiting=Count("id", filter=waiting),
        waiting_mail=Count("id", filter=waiting & Q(route=Route.EMAIL)),
        retrying=Count("id", filter=waiting & ~Q(error="")),
        failed=Count("id", filter=failed),
        oldest_waiting=Min("created_at", filter=waiting),
    )
    return Health(**figures, last_sweep=Sweep.objects.values_list("at", flat=True).first())


def warnings() -> list[str]:
    health, found = measure(), []
    if health.waiting_mail and not settings.EMAIL_URL:
        found.append(f"{_messages(health.waiting_mail)} waiting because no mail server is set. Set ATTEST_EMAIL_URL.")
    elif health.retrying:
        found.append(f"{_messages(health.waiting)} waiting after an error. Attest keeps trying.")
    if health.failed:
        found.append(f"{_messages(health.failed)} marked as failed.")
    if settings.REDIS_URL and (not health.last_sweep or timezone.now() - health.last_sweep > STALLED):
        found.append("Reminders are not running. Check that `attest worker` and `attest beat` are up.")
    return found


def _messages(count: int) -> str:
    return "1 message is" if count == 1 else f"{count:,} messages are"
