"""What was recorded while the clock was ahead. Events keep their times, but their order bounds the true ones."""

from datetime import datetime

from django.db.models import F, Min
from django.utils import timezone

from attest.core.clock import horizon, is_ahead
from attest.history.events import Event
from attest.history.models import Commit, LogEntry, LogEntryQuerySet

SET_BACK = "clock_set_back"  # Attest has found stored times that lie ahead
CONFIRMED = "clock_confirmed"  # an admin has said that the clock is right now


def find_open_alarm() -> LogEntry | None:
    """The `clock_set_back` event that no admin has answered yet."""
    latest = _find_latest(SET_BACK, CONFIRMED)
    return latest if latest and latest.kind == SET_BACK else None


def unconfirmed_entries() -> LogEntryQuerySet:
    """The events that lie ahead, and that no admin has dealt with."""
    confirmation = _find_latest(CONFIRMED)
    # The sum keeps the database from walking the log by position, where the index of times finds nothing at once.
    ahead = LogEntry.objects.filter(at__gt=horizon()).alias(place=F("position") + 0)
    return ahead.filter(place__gt=confirmation.position) if confirmation else ahead


def estimate_time(event: Event) -> datetime:
    """Its own time or, if that lies ahead, the latest at which it can have happened."""
    if not is_ahead(event.at):
        return event.at
    later = LogEntry.objects.filter(position__gt=event.position, at__lte=horizon()).order_by("position")
    return later.values_list("at", flat=True).first() or timezone.now()


def estimate_commit_times() -> dict[int, datetime]:
    """For each revision whose time lies ahead, the latest at which it can have been made. Usually there is none."""
    limit = horizon()
    first = Commit.objects.filter(at__gt=limit).aggregate(first=Min(F("revision") + 0))["first"]
    if first is None:
        return {}

    alarm = find_open_alarm()
    last_right = Commit.objects.filter(revision__lt=first).order_by("revision").last()
    is_alarm_later = alarm is not None and (last_right is None or last_right.at <= alarm.at)
    noticed_at = alarm.at if alarm and is_alarm_later else timezone.now()

    times = {}
    next_right_time = noticed_at
    for revision, at in Commit.objects.filter(revision__gte=first).order_by("-revision").values_list("revision", "at"):
        if at > limit:
            times[revision] = next_right_time
        else:
            next_right_time = min(at, noticed_at)
    return times


def _find_latest(*kinds: str) -> LogEntry | None:
    return LogEntry.objects.filter(document="", kind__in=kinds).order_by("position").last()
