"""When a digest is sent. `find_due_digests` holds the rules, and `sweep` applies them twice a minute."""

from datetime import date, datetime

from django.db.models import Exists, Q
from django.utils import timezone
from msgspec import Struct

from attest.accounts import ownership
from attest.accounts.models import Person, Role
from attest.accounts.names import is_person
from attest.core import bulk
from attest.core.clock import clock
from attest.documents.models import Delegation, Document
from attest.documents.queue import pressing_documents
from attest.notifications import digests, escalation, not_mine, outbox
from attest.notifications.models import (
    WEEK,
    Channel,
    Message,
    MessageQuerySet,
    Preference,
    ReviewRequest,
    Route,
)

FIRST_HOUR = 8  # of a chosen day, in the installation's time zone


class Recipient(Struct, frozen=True):
    """A person, or a team's chat channel."""

    to: str
    route: str = Route.EMAIL
    weekday: int | None = None
    channel: Channel | None = None


def find_due_digests(now: datetime, *, any_day: bool) -> list[Message]:
    """Returns an unsaved message for each person and chat channel that is due a digest."""
    today = clock(now).today
    local_time = timezone.localtime(now)
    had_one_this_week = set(digests_of_past_week(now).values_list("to", flat=True))
    has_one_waiting = set(Message.objects.digests().waiting().values_list("to", flat=True))

    due = []
    for recipient in _list_recipients(today):
        # Nobody gets two within seven times 24 hours, whatever the calendar or their preference says.
        if recipient.to in had_one_this_week or recipient.to in has_one_waiting:
            continue

        # Someone who has chosen a weekday gets theirs on that day, from 08:00. Others get it at once.
        is_chosen_time = local_time.weekday() == recipient.weekday and local_time.hour >= FIRST_HOUR
        if recipient.weekday is not None and not is_chosen_time and not any_day:
            continue

        # There is a digest only if a document needs them.
        message = _build_message(recipient, today)
        if message is not None:
            due.append(message)
    return due


def digests_of_past_week(now: datetime) -> MessageQuerySet:
    """A digest that failed counts too, so that a bad address is tried once a week."""
    return Message.objects.digests().filter(finished_at__gt=now - WEEK).exclude(state=Message.State.DROPPED)


def sweep(*, any_day: bool = False) -> None:
    """Clears away what is finished, and puts the notices and digests that are due in the outbox."""
    now = timezone.now()
    outbox.delete_expired()
    escalation.close_requests(clock(now).today)
    not_mine.enqueue_notices(now)
    outbox.enqueue(find_due_digests(now, any_day=any_day))


def _list_recipients(today: date) -> list[Recipient]:
    preferences = Preference.objects.in_bulk()
    recipients = []
    for email in sorted(_find_candidates(today)):
        preference = preferences.get(email)
        if preference is None:
            recipients.append(Recipient(to=email))
        else:
            recipients.append(Recipient(to=email, route=preference.route, weekday=preference.weekday))

    for channel in Channel.objects.chats().enabled():
        recipients.append(Recipient(to=channel.route, route=channel.route, channel=channel))
    return recipients


def _find_candidates(today: date) -> set[str]:
    """The addresses of all who might have something pressing, so that the rest of the company costs no queries."""
    pressing = pressing_documents(Document.objects.all(), today)
    owners = pressing.filter(owner__isnull=False).values_list("owner__name", flat=True)
    delegates = Delegation.objects.filter(document__tracked=True).values_list("delegate__name", flat=True)
    names = {*owners.distinct(), *delegates.distinct()}

    among_names = bulk.among(names)
    is_in_team = Q(teams__name__in=among_names) | Q(leads__name__in=among_names)
    acts_for_owner = Q(acts_for__email__in=among_names)
    may_have_to_approve = Q(role=Role.ADMIN) & Q(Exists(pressing.with_status("draft", today)))
    may_get_escalations = Q(leads__isnull=False) & Q(Exists(ReviewRequest.objects.overdue(today)))
    involved = Person.objects.filter(is_in_team | acts_for_owner | may_have_to_approve | may_get_escalations)

    addresses = {name for name in names if is_person(name)}
    addresses.update(involved.values_list("email", flat=True))
    addresses.update(ownership.fallback_people())
    return addresses


def _build_message(recipient: Recipient, today: date) -> Message | None:
    """Returns None if there is nothing to say. Only the subject is stored, for the outbox's page."""
    if recipient.channel:
        digest = digests.build_for_team(recipient.channel.team, today)
    else:
        digest = digests.build_for_person(recipient.to, today)
    if digest is None:
        return None

    subject = digest.content.subject
    if recipient.channel:
        return outbox.build_channel_message(recipient.channel, Message.Kind.DIGEST, subject=subject)
    return Message(kind=Message.Kind.DIGEST, to=recipient.to, route=recipient.route, subject=subject)
