"""When messages will go, for the pages that would otherwise promise it."""

from django.conf import settings
from django.db.models import Max, Q
from django.template.defaultfilters import date as date_text
from django.utils import timezone

from attest.background import heartbeats
from attest.notifications.models import Channel, Message, MessageQuerySet, Route


def explain_undeliverable(messages: MessageQuerySet) -> list[str]:
    """One sentence for each reason why some of these are not tried at all."""
    found = []
    for channel in Channel.objects.filter(enabled=False, messages__in=messages.open()).distinct().order_by("id"):
        found.append(describe_off(channel))

    if messages.failed().codes().exists():
        found.append("A sign-in code is not sent again. Whoever needs one asks for a new one.")
    return found


def explain_delays(waiting: MessageQuerySet) -> list[str]:
    """One sentence for each reason why some of these do not go within seconds, even after a retry."""
    found = []
    if not settings.EMAIL_URL and waiting.filter(route=Route.EMAIL).exists():
        found.append("No mail server is set, so e-mail goes on waiting.")

    is_in_the_way = Q(pk__in=waiting) | Q(blocking=True, route__in=waiting.values("route"))
    held = Message.objects.waiting().filter(is_in_the_way, held_until__gt=timezone.now()).exclude(error="")
    held_until = held.aggregate(latest=Max("held_until"))["latest"]
    if held_until:
        time = date_text(timezone.localtime(held_until), "j M, H:i")
        found.append(f"A receiver is busy or has asked for a pause, which Attest keeps until {time}.")

    return found + heartbeats.list_warnings()


def describe_off(channel: Channel) -> str:
    return f"{channel} is off, and gets nothing until you switch it on."
