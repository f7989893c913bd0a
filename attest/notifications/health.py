"""How the outbox is doing, for the admins' banner and for metrics."""

from datetime import datetime

from django.conf import settings
from django.db.models import Count, Min, Q
from msgspec import Struct

from attest.background import heartbeats
from attest.core.plurals import count_of
from attest.notifications.models import Message, Route


class Health(Struct, frozen=True):
    waiting: int
    waiting_mail: int
    retrying: int
    failed: int
    failed_codes: int
    oldest_waiting: datetime | None
    last_sweep: datetime | None


def measure() -> Health:
    is_waiting = Q(state=Message.State.WAITING)
    figures = Message.objects.open().aggregate(
        waiting=Count("id", filter=is_waiting),
        waiting_mail=Count("id", filter=is_waiting & Q(route=Route.EMAIL)),
        retrying=Count("id", filter=is_waiting & ~Q(error="") & ~Q(channel__enabled=False)),
        failed=Count("id", filter=Q(state=Message.State.FAILED)),
        failed_codes=Count("id", filter=Q(kind=Message.Kind.CODE)),
        oldest_waiting=Min("created_at", filter=is_waiting),
    )
    return Health(**figures, last_sweep=heartbeats.find_last_finish("send_digests"))


def list_warnings() -> list[str]:
    """One sentence for each thing that an admin should look into."""
    health = measure()
    warnings = []

    if health.waiting_mail and not settings.EMAIL_URL:
        messages_are = _messages_are(health.waiting_mail)
        warnings.append(f"{messages_are} waiting because no mail server is set. Set ATTEST_EMAIL_URL.")
    elif health.retrying:
        warnings.append(f"{_messages_are(health.waiting)} waiting after an error. Attest keeps trying.")

    if health.failed_codes:
        warnings.append(f"{count_of(health.failed_codes, 'sign-in code')} could not be sent.")
    if health.failed > health.failed_codes:
        warnings.append(f"{_messages_are(health.failed - health.failed_codes)} marked as failed.")
    return warnings


def _messages_are(count: int) -> str:
    return "1 message is" if count == 1 else f"{count:,} messages are"
