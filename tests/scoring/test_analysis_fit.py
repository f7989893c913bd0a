import math
from datetime import date
from random import Random

import pytest

from scoring.analysis.fit import Engagement, Page, fit

TODAY = date(2026, 3, 1).toordinal()


def simulated(half_life, *, floor=0, median_age=90, pages=2500, daily=600, unevenness=0.5, name="notes", seed=1):
    """Thirty days of choices among pages of log-normal ages. A fifth of the pages are edited along the way."""
    chance, edits, log = Random(seed), {}, []
    for number in range(pages):
        days = {TODAY - int(chance.lognormvariate(math.log(median_age), 1))}
        edits[f"{name}-{number}"] = sorted(days | {TODAY - chance.randrange(30)} if number % 5 == 0 else days)
    appeal = {page: chance.lognormvariate(0, unevenness) for page in edits}
    for day in range(TODAY - 30, TODAY):
        ages = {
            page: day - (days[-1] if days[-1] <= day else days[0]) for page, days in edits.items() if days[0] <= day
        }
        weights = [appeal[page] * (floor + (1 - floor) * 0.5 ** (age / half_life)) for page, age in ages.items()]
        log += [Engagement(page, date.fromordinal(day), "all") for page in chance.choices(list(ages), weights, k=daily)]
    return log, {page: Page(name, tuple(days)) for page, days in edits.items()}


@pytest.mark.parametrize(("half_life", "median_age"), [(7, 90), (30, 90), (120, 90), (120, 1170), (540, 1170)])
def test_a_known_half_life_is_recovered_from_young_and_old_corpora(half_life, median_age):
    found = fit(*simulated(half_life, median_age=median_age)).fits["notes"]
    assert found.half_life == pytest.approx(half_life, rel=0.15)
    assert found.low < found.half_life < found.high < 1.5 * found.low


def test_lasting_interest_in_old_pages_is_a_floor_and_does_not_lengthen_the_half_life():
    found = fit(*simulated(30, floor=0.25, unevenness=0.2)).fits["notes"]
    assert (found.half_life, found.floor) == pytest.approx((30, 0.25), rel=0.15)
    assert all(seen == pytest.approx(0.25 + 0.75 * 0.5 ** (age / 30), rel=0.2) for age, seen in found.points)


@pytest.mark.parametrize(("median_age", "unevenness"), [(90, 0.5), (1170, 0.5), (400, 2)])
def test_no_decay_is_found_where_there_is_none(median_age, unevenness):
    found = fit(*simulated(math.inf, median_age=median_age, unevenness=unevenness)).fits["notes"]
    assert (found.verdict, found.half_life) == ("no decay", None)


def test_the_interval_usually_holds_the_truth_though_a_few_pages_draw_most_clicks():
    fits = [fit(*simulated(60, pages=300, daily=100, unevenness=1, seed=seed)).fits["notes"] for seed in range(20)]
    assert sum(found.low <= 60 <= found.high for found in fits) >= 17


def test_a_popular_young_class_beside_an_old_one_is_not_decay_in_their_profile():
    young, old = simulated(math.inf, pages=800), simulated(math.inf, pages=800, median_age=1170, daily=60, name="old")
    assert fit(young[0] + old[0], young[1] | old[1], by_profile=True).fits["all"].verdict == "no decay"


@pytest.mark.parametrize(
    "scene", [{"daily": 3, "pages": 200}, {"pages": 15}, {"pages": 100, "median_age": 5, "half_life": 400}]
)
def test_few_clicks_few_pages_or_pages_of_one_age_are_too_little_data(scene):
    found = fit(*simulated(**{"half_life": 30} | scene)).fits["notes"]
    assert (found.verdict, found.half_life) == ("too little data", None)


def test_pages_all_edited_on_one_day_say_nothing_of_age():
    pages = {str(number): Page("notes", (TODAY - 50,)) for number in range(200)}
    log = [Engagement(page, date.fromordinal(TODAY - days), "") for page in pages for days in (1, 40)]
    assert fit(log, pages).fits["notes"].verdict == "too little data"


def test_a_click_from_before_any_known_edit_is_left_out():
    log = [Engagement(page, date.fromordinal(TODAY - 1), "") for page in ("edited-since", "nobody", "old")]
    assert fit(log, {"edited-since": Page("notes", (TODAY,)), "old": Page("notes", (1,))}).left_out == 2
