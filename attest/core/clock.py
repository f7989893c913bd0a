"""The installation's clock."""

from datetime import date, datetime

from django.conf import settings
from django.utils import timezone

from scoring.clock import Clock


def clock(moment: date | datetime | None = None) -> Clock:
    return Clock.at(moment or timezone.now(), settings.ZONE)
