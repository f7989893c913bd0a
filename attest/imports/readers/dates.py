"""Dates as people write them. What could mean two days is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Literal

from dateutil.parser import parserinfo

from attest.core.errors import Refused

Order = Literal["dmy", "mdy"]

WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DAY, MONTH, YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4}|\d\d)"
TIME = (
    r"(?:(?:t|,? (?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?(?: utc)?)?"
)
EITHER_WAY = re.compile(r"(?P<first>\d\d?)(?:[/.] ?|-(?=\d\d?-\d{4}))(?P<next>\d\d?)[-/.] ?" + YEAR + TIME, re.A)
SPELLINGS = [
    re.compile(pattern + TIME, re.A)
    for pattern in (
        r"(?P<year>\d{4})[-/.] ?(?P<month>\d\d?|[a-z]{3,9})[-/.] ?(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        rf"{WEEKDAY}{DAY}\.?[-/ ](?:of )?{MONTH},?[-/ ]{YEAR}",
        rf"{WEEKDAY}{MONTH} {DAY},? {YEAR}",
    )
]
ISO = re.compile(r"(?:19|2\d)\d\d-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?", re.A)
UNIX = re.compile(r"(1\d{9})(\d{3}|\.\d+)?", re.A)
NAMES = parserinfo()


def read(text: str, zone: tzinfo, order: Order | None = None) -> datetime:
    """The instant in UTC. A date means the start of that day, and a time without a zone is in `zone`."""
    try:
        moment = datetime.fromisoformat(text if ISO.fullmatch(text) else _iso(_plain(text), order))
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except Refused:
        raise
    except (ValueError, OverflowError):
        way = {"dmy": " with the day first", "mdy": " with the month first", None: ""}[order]
        raise Refused(f"This is not a date{way if EITHER_WAY.fullmatch(text) else ', such as 2026-03-31'}.") from None


def order_of(column: Iterable[str], zone: tzinfo) -> Order | None:
    """The one order in which a column's dates can be read, if there is only one."""
    shown = set[Order]()
    for text in column:
        if (match := EITHER_WAY.fullmatch(_plain(text))) and max(int(match["first"]), int(match["next"])) > 12:
            with suppress(Refused):
                read(text, zone)
                shown.add("dmy" if int(match["first"]) > 12 else "mdy")
    return shown.pop() if len(shown) == 1 else None


def _plain(text: str) -> str:
    return " ".join(text.lower().strip("\"'").split())


def _iso(text: str, order: Order | None) -> str:
    if unix := UNIX.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC).isoformat()
    if match := EITHER_WAY.fullmatch(text):
        first, second = int(match["first"]), int(match["next"])
        if not order and first != second and 0 < first <= 12 and 0 < second <= 12:
            raise Refused("Day and month could be either way round in this column. Say which with --date-order.")
        day, month = (first, second) if order == "dmy" or (not order and first > 12) else (second, first)
    elif match := next(filter(None, (spelling.fullmatch(text) for spelling in SPELLINGS)), None):
        day, month = int(match["day"]), NAMES.month(match["month"]) or int(match["month"])
    elif re.fullmatch(r"[3-5]\d{4}(\.\d+)?", text):
        raise Refused("This looks like a spreadsheet's day number. Format the column as dates and save it again.")
    else:
        raise ValueError(text)
    year, hour = int(match["year"]), int(match["hour"] or 0)
    if len(match["year"]) == 2:
        year += 1900 if year >= 70 else 2000
    if year < 1900 or (match["half"] and hour > 12):
        raise ValueError(text)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    offset = "Z" if (match["zone"] or "").isalpha() else match["zone"] or ""
    return f"{year}-{month:02}-{day:02}T{hour:02}:{match['minute'] or '00'}:{match['second'] or '00'}{offset}"
