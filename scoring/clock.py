"""The moment that a factor is computed for, and ages counted up to it in whole buckets."""

from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, tzinfo
from typing import Literal, Self

from msgspec import Struct

from scoring.errors import Refused

Bucket = Literal["hour", "day", "week"]
BUCKET_DAYS = {"hour": 1 / 24, "day": 1, "week": 7}
FIRST_YEAR = 1900
LAST_YEAR = 9000


class Clock(Struct, frozen=True):
    """`now` is a wall-clock time in `zone`, the installation's."""

    now: datetime
    zone: tzinfo

    @classmethod
    def at(cls, moment: date | datetime, zone: tzinfo = UTC) -> Self:
        """A date means the start of that day; a time without a zone is in `zone`."""
        _check_year(moment, "as_of")
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone)

        # By way of UTC, so that a time which the clocks skipped becomes one that exists.
        now = moment.astimezone(UTC).astimezone(zone)
        return cls(now, zone)

    @property
    def today(self) -> date:
        return self.now.date()

    def local(self, moment: datetime) -> datetime:
        """Converts to the installation's zone. A time without a zone is there already."""
        if moment.tzinfo is None:
            return moment
        if moment.year in (MINYEAR, MAXYEAR):
            return moment  # a conversion could overflow, and hours no longer matter
        return moment.astimezone(self.zone)

    def age(self, moment: datetime, bucket: Bucket = "day") -> float:
        """Days since `moment`, in whole buckets and never negative."""
        buckets = _count_buckets(self.now, bucket) - _count_buckets(self.local(moment), bucket)
        return max(0, buckets) * BUCKET_DAYS[bucket]


def read_moment(text: str, field: str) -> datetime:
    """Parses a date or an instant in any ISO 8601 spelling. A date is its first moment, with no zone."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise Refused(f"{field}: {text!r} is not a date like 2026-03-01 or 2026-03-01T09:14:00Z.", field) from None

    _check_year(moment, field)
    return moment


def _check_year(moment: date, field: str) -> None:
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise Refused(f"{field} must lie between the years {FIRST_YEAR} and {LAST_YEAR}.", field)


def _count_buckets(local: datetime, bucket: Bucket) -> int:
    """Counts the calendar's hours, days or weeks up to a time. Weeks start on Monday."""
    day = local.toordinal()
    if bucket == "day":
        return day
    if bucket == "hour":
        return day * 24 + local.hour
    return (day - 1) // 7
