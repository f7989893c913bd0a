"""Why messages are late or will not be sent, in sentences for the admins' pages."""

from django.conf import settings
from django.db.models import Max, Q
from django.template.defaultfilters import date as date_text
from django.utils import timezone

from attest.background import heartbeats
from attest.notifications.models import Channel, Message, MessageQuerySet, Route


def explain_undeliverable(messages: MessageQuerySet) -> list[str]:
    """One sentence for each reason why some of these are not tried at all."""
    reasons = []
    for channel in Channel.objects.filter(enabled=False, messages__in=messages.open()).distinct().order_by("id"):
        reasons.append(describe_disabled(channel))

    if messages.failed().codes().exists():
        reasons.append("A sign-in code is not sent again. Whoever needs one asks for a new one.")
    return reasons


def explain_delays(waiting: MessageQuerySet) -> list[str]:
    """One sentence for each reason why some of these do not go within seconds, even after a retry."""
    reasons = []
    if not settings.EMAIL_URL and waiting.filter(route=Route.EMAIL).exists():
        reasons.append("No mail server is set, so e-mail goes on waiting.")

    is_in_the_way = Q(pk__in=waiting) | Q(blocking=True, route__in=waiting.values("route"))
    held = Message.objects.waiting().filter(is_in_the_way, held_until__gt=timezone.now()).exclude(error="")
    held_until = held.aggregate(latest=Max("held_until"))["latest"]
    if held_until:
        time = date_text(timezone.localtime(held_until), "j M, H:i")
        reasons.append(f"A receiver is busy or has asked for a pause, which Attest keeps until {time}.")

    return reasons + heartbeats.list_warnings()


def describe_disabled(channel: Channel) -> str:
    return f"{channel} is off, and gets nothing until you switch it on."
