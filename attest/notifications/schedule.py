"""When a digest is sent. `find_due_digests` holds the rules, and `sweep` applies them twice a minute."""

from datetime import date, datetime

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from msgspec import Struct

from attest.accounts import ownership
from attest.accounts.models import Owner, Person, Role
from attest.accounts.names import is_person
from attest.core import bulk
from attest.core.clock import clock
from attest.documents.models import Delegation, Document
from attest.documents.queue import pressing_documents
from attest.notifications import digests, escalation, not_mine, outbox
from attest.notifications.models import WEEK, Channel, Message, MessageQuerySet, Preference, Route

FIRST_HOUR = 8  # of a chosen day, in the installation's time zone
PLACEHOLDER_SUBJECT = "Weekly digest"  # for the outbox's page, until the first attempt to send it


class Recipient(Struct, frozen=True):
    """A person, or a team's chat channel."""

    to: str
    route: str = Route.EMAIL
    weekday: int | None = None
    channel: Channel | None = None


class Candidates(Struct, frozen=True):
    """Who may be due a digest. A few queries find them all, so that most people need no query of their own."""

    people: set[str]  # the addresses of all who might have something pressing
    owners: set[str]  # these have a document that is pressing for whoever answers for it


def find_due_digests(now: datetime, *, any_day: bool) -> list[Message]:
    """Returns an unsaved message for each person and chat channel that is due a digest."""
    today = clock(now).today
    local_time = timezone.localtime(now)
    had_one_this_week = set(digests_of_past_week(now).values_list("to", flat=True))
    has_one_waiting = set(Message.objects.digests().waiting().values_list("to", flat=True))
    candidates = _find_candidates(today)

    due = []
    for recipient in _list_recipients(candidates.people):
        # Nobody gets two within seven times 24 hours, whatever the calendar or their preference says.
        if recipient.to in had_one_this_week or recipient.to in has_one_waiting:
            continue

        # Someone who has chosen a weekday gets theirs on that day, from 08:00. Others get it at once.
        is_chosen_time = local_time.weekday() == recipient.weekday and local_time.hour >= FIRST_HOUR
        if recipient.weekday is not None and not is_chosen_time and not any_day:
            continue

        # There is a digest only if a document needs them.
        message = _build_message(recipient)
        if _owns_something_pressing(recipient, candidates) or digests.find_subject(message, today):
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


def _list_recipients(addresses: set[str]) -> list[Recipient]:
    preferences = Preference.objects.in_bulk()
    recipients = []
    for email in sorted(addresses):
        preference = preferences.get(email)
        if preference is None:
            recipients.append(Recipient(to=email))
        else:
            recipients.append(Recipient(to=email, route=preference.route, weekday=preference.weekday))

    for channel in Channel.objects.chats().enabled():
        recipients.append(Recipient(to=channel.route, route=channel.route, channel=channel))
    return recipients


def _find_candidates(today: date) -> Candidates:
    pressing = pressing_documents(Document.objects.all(), today)
    of_owner = pressing.filter(owner=OuterRef("pk"))
    # A document that someone has submitted may be pressing for everyone but them.
    owners = Owner.objects.filter(Exists(of_owner)).annotate(is_certain=Exists(of_owner.filter(submitted_by="")))
    is_certain_by_owner = dict(owners.values_list("name", "is_certain"))
    delegates = Delegation.objects.filter(Exists(pressing.filter(pk=OuterRef("document"))))
    names = {*is_certain_by_owner, *delegates.values_list("delegate__name", flat=True).distinct()}

    among_names = bulk.among(names)
    people = {name for name in names if is_person(name)}
    people |= _select_addresses(Q(teams__name__in=among_names) | Q(leads__name__in=among_names))
    people |= _select_addresses(Q(acts_for__email__in=among_names))
    people |= escalation.find_leads(today)
    people |= ownership.fallback_people()
    if pressing.with_status("draft", today).exists():
        people |= _select_addresses(Q(role=Role.ADMIN))
    people -= _select_addresses(Q(is_active=False))

    certain_owners = {owner for owner, is_certain in is_certain_by_owner.items() if is_certain}
    return Candidates(people=people, owners=certain_owners)


def _owns_something_pressing(recipient: Recipient, candidates: Candidates) -> bool:
    """Settles most people far more cheaply than a count of their documents would."""
    if recipient.channel:
        return False
    return recipient.to in candidates.owners or not ownership.own_names(recipient.to).isdisjoint(candidates.owners)


def _select_addresses(condition: Q) -> set[str]:
    return set(Person.objects.filter(condition).values_list("email", flat=True))


def _build_message(recipient: Recipient) -> Message:
    if recipient.channel:
        return outbox.build_channel_message(recipient.channel, Message.Kind.DIGEST, subject=PLACEHOLDER_SUBJECT)
    return Message(kind=Message.Kind.DIGEST, to=recipient.to, route=recipient.route, subject=PLACEHOLDER_SUBJECT)
