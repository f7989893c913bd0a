from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from attest.core.errors import Refused
from attest.imports.readers import values
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables import columns
from scoring import intervals
from tests.importing import day


def read(field, cell, **options):
    return values.parse_field(field, cell, ReadOptions(**options))


@pytest.mark.parametrize(
    ("text", "meant"),
    {
        "6 months": "6 months",
        "6 month": "6 months",
        "1 months": "1 month",
        "1 year": "1 year",
        "6 weeks": "6 weeks",
        "191 days": "191 days",
        "1095-days": "1095 days",
        "730": "730 days",
        "P6M": "6 months",
        "quarterly": "3 months",
        "Annually": "1 year",
        "Every year": "1 year",
        "six-monthly": "6 months",
        "Every two years": "2 years",
        "3 yearly": "3 years",
        "Triennial": "3 years",
        "Annually or on change": "1 year",
        "At least once a year, or when the law changes": "1 year",
        "Once every 3 years (or sooner)": "3 years",
        "Annual review": "1 year",
    }.items(),
)
def test_intervals_are_read_as_meant(text, meant):
    assert read("review_interval", text) == {"review_interval": meant}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Bi-annual", "“6 months” or “2 years”"),
        ("Annually or every 2 years", "not an interval"),
        ("1 year and six months", "not an interval"),
        ("1 or two", "not an interval"),
        ("1/2 year", "not an interval"),
        ("3 (years)", "not an interval"),
    ],
)
def test_an_interval_with_two_meanings_is_not_guessed(text, message):
    with pytest.raises(Refused, match=message):
        read("review_interval", text)


@pytest.mark.parametrize("text", ["February 2024", "Feb. 2024", "Feb-24", "02/2024", "2024-02"])
def test_a_month_is_its_first_day_for_a_review_and_its_last_for_a_due_date(text):
    assert read("reviewed_at", text) == {"reviewed_at": day("2024-02-01")}
    assert read("next_review_on", text) == {"next_review_on": day("2024-02-29")}


@pytest.mark.parametrize(
    "cell",
    [
        "Tom Lee [tom@example.org]",
        "[mailto:tom@example.org]",
        "[tom@example.org](mailto:tom@example.org?subject=Hello)",
        "Tom Lee/tom@example.org",
        "Tom Lee; tom@example.org",
        "tom@example.org; Lee, Tom",
        "Thomas Lee\ntom@example.org",
        "'tom@example.org'",
        "tom@example.org.",
    ],
)
def test_an_address_is_found_however_it_is_typed(cell):
    assert read("owner", cell) == {"owner": "tom@example.org", "delegates": ()}


@pytest.mark.parametrize("cell", ["<tom@>", "Tom Lee <tom@>", "tom @ example.org", "ada@example.org, tom@"])
def test_a_broken_address_is_no_owner(cell):
    with pytest.raises(Refused, match="whole e-mail address"):
        read("owner", cell)


@given(st.lists(st.sampled_from([*"0169-. pP²", "every ", "days", "w", "month", "ly", "years", "two"]), max_size=6))
def test_any_interval_that_is_accepted_is_plain_and_moves_a_date_on(parts):
    try:
        plain = intervals.parse_interval("".join(parts))
    except Refused:
        return
    assert intervals.parse_interval(plain) == plain
    assert intervals.add_interval(date(2024, 2, 29), plain) > date(2024, 2, 29)


@pytest.mark.parametrize(
    ("cell", "owner", "delegates"),
    [
        ("#platform", "#platform", ()),
        ("@ada", "@ada", ()),
        ("https://github.com/orgs/example/teams/sig-docs", "sig-docs", ()),
        (("#platform", "Bo@Example.org"), "#platform", ("bo@example.org",)),
        ("Ada Example <ada@example.org>", "ada@example.org", ()),
        ("Example, Ada <ada@example.org>", "ada@example.org", ()),
        ("ada@example.org, bo@example.org", "ada@example.org", ("bo@example.org",)),
        ("Finance; ada@example.org; o'bo@example.org", "finance", ("ada@example.org", "o'bo@example.org")),
        ("Ada Example (@ada)", "@ada", ()),
        ("@ada, @bo", "@ada", ("@bo",)),
        ("Health, Safety and Environment", "health, safety and environment", ()),
        ("TBD", "", ()),
    ],
)
def test_owners_are_people_or_teams(cell, owner, delegates):
    assert read("owner", cell) == {"owner": owner, "delegates": delegates}


def test_an_owners_name_can_be_matched_to_a_person():
    assert read("owner", "Ada  Example", owners={"ada example": "ada@example.org"})["owner"] == "ada@example.org"


def test_a_review_may_be_up_to_a_day_ahead():
    now = day("2026-03-01 20:00")
    assert read("reviewed_at", "2026-03-02", now=now) == {"reviewed_at": day("2026-03-02")}
    with pytest.raises(Refused, match="future"):
        read("reviewed_at", "2026-03-03", now=now)


def test_a_dash_is_no_successor():
    assert read("superseded_by", "-") == read("superseded_by", "N/A") == {"superseded_by": ()}


@given(st.dates(date(2000, 1, 1), date(2030, 1, 1)), st.integers(1, 4000))
def test_the_next_review_falls_due_on_the_day_given(reviewed, days):
    due = reviewed + timedelta(days)
    found = {"reviewed_at": day(str(reviewed)), "next_review_on": day(str(due))}
    values.convert_next_review(found, ReadOptions())
    assert intervals.add_interval(reviewed, found["review_interval"]) == due


@given(st.sampled_from([*columns.LABELS]), st.text(min_size=1) | st.tuples(st.text(), st.text()))
def test_no_cell_crashes_the_reader(field, cell):
    try:
        assert field in read(field, cell)
    except Refused as error:
        assert str(error)
