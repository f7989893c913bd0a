"""Reads the header with which a server asks to be left alone."""

import math
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

# About 31 years: longer than any caller waits, and short enough to be added to a date.
MAX_SECONDS = 999_999_999


def parse_retry_after(response: httpx.Response, *, default: int) -> int:
    """Returns the seconds to wait. `Retry-After` holds a number or a date; `default` applies if it holds neither."""
    value = response.headers.get("Retry-After", "")
    try:
        seconds = float(value)
    except ValueError:
        return _count_seconds_until(value, default)
    return math.ceil(min(seconds, MAX_SECONDS)) if seconds >= 0 else default


def _count_seconds_until(http_date: str, default: int) -> int:
    try:
        moment = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return default

    wait = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)
    return max(0, math.ceil(wait.total_seconds()))
