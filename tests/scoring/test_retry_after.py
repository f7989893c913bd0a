from datetime import UTC, datetime

import httpx
import pytest
import time_machine

from scoring.retry_after import parse_retry_after


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("0", 0),
        ("1.5", 2),
        pytest.param("9" * 5000, 999_999_999, id="too many digits"),
        ("Sun, 01 Mar 2026 12:02:00 GMT", 120),
        ("Sun, 01 Mar 2026 13:02:00 +0100", 120),
        ("Sun Mar  1 12:02:00 2026", 120),
        ("Sun, 01 Mar 2026 11:00:00 GMT", 0),
    ],
)
@time_machine.travel(datetime(2026, 3, 1, 12, 0, 0, 500_000, UTC), tick=False)
def test_retry_after_is_a_number_of_seconds_or_a_date(value, seconds):
    response = httpx.Response(429, headers={"Retry-After": value})
    assert parse_retry_after(response, default=7) == seconds


@pytest.mark.parametrize("value", [None, "", "soon", "-5", "nan", "²", "Sun, 32 Mar 2026 12:00:00 GMT"])
def test_a_missing_or_unreadable_retry_after_gives_the_default(value):
    headers = {} if value is None else {"Retry-After": value.encode()}
    assert parse_retry_after(httpx.Response(429, headers=headers), default=7) == 7
