"""The installation's clock."""

from datetime import date, datetime

from django.conf import settings
from django.utils import timezone

from scoring.clock import Clock


def clock(moment: date | datetime | None = None) -> Clock:
    """Returns the clock at this moment, by default the present, in the installation's time zone."""
    return Clock.at(moment or timezone.now(), settings.ZONE)
