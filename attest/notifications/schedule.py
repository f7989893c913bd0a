"""Who is due a digest. Nobody gets two within seven times 24 hours, whatever the calendar or their preference says."""

from datetime import date, datetime

from django.db.models import Q
from django.utils import timezone

from attest.accounts import ownership
from attest.accounts.models import Person
from attest.accounts.names import is_person
from attest.core.clock import clock
from attest.documents.models import Delegation, Document
from attest.documents.queue import QueueItem
from attest.notifications import digests, escalation, outbox
from attest.notifications.models import WEEK, Channel, Message, MessageSet, Preference, Route, Sweep

FIRST_HOUR = 8  # of a chosen day


def sweep(*, any_day: bool = False) -> None:
    """Puts the digests that are due in the outbox."""
    now = timezone.now()
    pressing = digests.pressing(Document.objects.all(), clock(now).today)
    outbox.tidy()
    escalation.close_answered(pressing)
    outbox.post(due(pressing, now, any_day=any_day))
    Sweep.objects.update_or_create(pk=1, defaults={"at": now})


def due(pressing: list[QueueItem], now: datetime, *, any_day: bool) -> list[Message]:
    """The digests that a sweep would post. Changes nothing."""
    today, local = clock(now).today, timezone.localtime(now)
    served = set((this_week(now) | Message.objects.digests().waiting()).values_list("to", flat=True))
    messages, chosen = [], Preference.objects.in_bulk()
    for email in sorted(_concerned(pressing, today) - served):
        wish = chosen.get(email) or Preference()
        on_the_day = wish.weekday is None or (wish.weekday == local.weekday() and local.hour >= FIRST_HOUR)
        if (any_day or on_the_day) and (digest := digests.for_person(email, today)):
            messages.append(
                Message(kind=Message.Kind.DIGEST, to=email, route=wish.route, subject=digest.letter.subject)
            )
    for channel in Channel.objects.filter(enabled=True).exclude(team=""):
        if channel.route not in served and (digest := digests.for_team(channel.team, today)):
            messages.append(outbox.for_channel(channel, Message.Kind.DIGEST, subject=digest.letter.subject))
    return messages


def this_week(now: datetime) -> MessageSet:
    """A digest that failed counts too, so that a bad address is tried once a week."""
    return Message.objects.digests().filter(finished_at__gt=now - WEEK).exclude(state=Message.State.DROPPED)


def choose(email: str, weekday: int | None, route: Route) -> None:
    Preference.objects.update_or_create(email=email, defaults={"weekday": weekday, "route": route})
    Message.objects.digests().waiting().filter(to=email).exclude(route=route).update(route=route, blocking=False)


def _concerned(pressing: list[QueueItem], today: date) -> set[str]:
    """Everyone who might have something pressing, so that the rest of the company costs no queries."""
    names = {item.document.owner_name for item in pressing}
    names.update(Delegation.objects.filter(document__tracked=True).values_list("delegate__name", flat=True))
    near = Q(teams__name__in=names) | Q(leads__name__in=names) | Q(acts_for__email__in=names)
    people = set(Person.objects.filter(near).values_list("email", flat=True))
    if escalation.overdue_questions(today).exists():
        people.update(Person.objects.filter(leads__isnull=False).values_list("email", flat=True))
    return people | set(filter(is_person, names)) | ownership.fallback_people()
