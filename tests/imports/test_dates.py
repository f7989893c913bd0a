from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from attest.core.errors import Refused
from attest.imports.readers import dates
from tests.importing import day


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2021/02/23", "2021-02-23"),
        ("2017-5-02", "2017-05-02"),
        ('"2024-05-09"', "2024-05-09"),
        ("September 20, 2024", "2024-09-20"),
        ("2025-09-23T00:00:00.0000000Z", "2025-09-23"),
        ("Monday, 2nd Sept. 2024", "2024-09-02"),
        ("11-Feb-26", "2026-02-11"),
        ("20240509", "2024-05-09"),
        ("25.04.26", "2026-04-25"),
        ("03/03/2026", "2026-03-03"),
        ("4/25/2026 12:05 AM", "2026-04-25 00:05"),
        ("2024-05-09 14:30:00 +0200", "2024-05-09 12:30"),
        ("Thu, 09 May 2024 14:30:00 GMT", "2024-05-09 14:30"),
        ("1715265000000", "2024-05-09 14:30"),
    ],
)
def test_dates_are_read_as_meant(text, meant):
    assert dates.parse_date(text, UTC) == day(meant)


@pytest.mark.parametrize(
    "text",
    [
        *("2019-03-2r9", "2024-023-2706", "2025-02-30", "2026", "TBD", "May 2024", "24-05-09", "2026-W05", "45000"),
        *("2024-05-02-1200", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-05:00", "03/04/2026", "2024-05-09 9:00 EST"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(Refused):
        dates.parse_date(text, UTC)


def test_a_date_without_a_zone_is_in_the_installations():
    assert dates.parse_date("2024-05-09", ZoneInfo("America/New_York")) == day("2024-05-09 04:00")


@pytest.mark.parametrize(
    ("other", "order"),
    [(["25/04/2026"], "dmy"), (["4/25/2026"], "mdy"), (["31/02/2026"], None), (["25/04/2026", "04/25/2026"], None)],
)
def test_a_column_shows_its_order_only_by_valid_dates_that_agree(other, order):
    assert dates.detect_order(["03/04/2026", *other], UTC) == order


@given(
    st.dates(date(1970, 1, 1), date(2069, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%y", "%d-%m-%Y", "%d %b %Y", "%A, %B %d, %Y"]),
)
def test_any_day_survives_any_spelling(meant, spelling):
    assert dates.parse_date(meant.strftime(spelling), UTC, "dmy").date() == meant


@given(st.lists(st.sampled_from([*"0139-/.:T Z+,²٣", "2024", "9999", "12", "31", "may", "pm"]), max_size=12))
def test_no_text_crashes_the_reader(parts):
    try:
        assert dates.parse_date("".join(parts), ZoneInfo("Pacific/Kiritimati")) > datetime(1899, 12, 1, tzinfo=UTC)
    except Refused as error:
        assert str(error).endswith(".")
