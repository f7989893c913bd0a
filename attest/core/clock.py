"""The installation's clock."""

from datetime import date, datetime, timedelta

from django.conf import settings
from django.utils import timezone

from scoring.clock import Clock

# No work is scheduled more than a day ahead. The second day is for clocks that differ, or are set back by hours.
MAX_AHEAD = timedelta(days=2)


def clock(moment: date | datetime | None = None) -> Clock:
    """Returns the clock at this moment, by default the present, in the installation's time zone."""
    return Clock.at(moment or timezone.now(), settings.ZONE)


def horizon() -> datetime:
    """A stored time that lies beyond this was read from a clock that has since been set back."""
    return timezone.now() + MAX_AHEAD


def is_ahead(moment: datetime) -> bool:
    return moment > horizon()


def format_time(moment: datetime) -> str:
    """For a message about the next hours: “14:05:30 CET”, with the day if that is not today."""
    local = moment.astimezone(settings.ZONE)
    time_of_day = f"{local:%H:%M:%S %Z}"
    return time_of_day if local.date() == clock().today else f"{time_of_day} on {local.day} {local:%b}"
