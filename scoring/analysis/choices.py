"""Engagement as a series of choices: each day, among the documents of one class, at the ages that they had then.

The model is a conditional logit: a document is chosen in proportion to a weight that depends on its age alone. Ages
are counted in bands a tenth wide, and weights and features are lists with one value for each band.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate, pairwise
from operator import mul
from typing import NamedTuple

NEVER = 10**7  # later than any ordinal day, and greater than any age
_EDGES = [0, *sorted({int(1.1**power) for power in range(110)})]
BAND_AGES = [(start + end - 1) / 2 for start, end in pairwise(_EDGES)]  # the middle of each band
BAND_EDGES = [*_EDGES[:-1], NEVER]  # the last band has no end

PerBand = Sequence[float]


class Pick(NamedTuple):
    """How often a document was chosen on one day, and the band that it was in."""

    day: int
    band: int
    times: int


class Edit(NamedTuple):
    day: int
    previous_day: int | None


def multiply(left: Iterable[float], right: Iterable[float]) -> list[float]:
    return list(map(mul, left, right))


def dot(left: Iterable[float], right: Iterable[float]) -> float:
    return float(sum(map(mul, left, right)))


def find_band(age: int) -> int:
    return bisect_right(BAND_EDGES, age) - 1


class Choices:
    """The choices made within one class.

    `edits` has each document's known edit days, in order. `engagements` counts by document and day, and has no day
    before a document's first edit.
    """

    def __init__(self, edits: Mapping[str, Sequence[int]], engagements: Mapping[tuple[str, int], int]) -> None:
        self.edits = edits
        self.picks: dict[str, list[Pick]] = defaultdict(list)
        self.band_counts = [0] * len(BAND_AGES)

        counts_by_day = Counter[int]()
        for (document, day), count in engagements.items():
            edit_days = edits[document]
            last_edit = edit_days[bisect_right(edit_days, day) - 1]
            band = find_band(day - last_edit)

            self.picks[document].append(Pick(day=day, band=band, times=count))
            self.band_counts[band] += count
            counts_by_day[day] += count

        self.days = sorted(counts_by_day)
        self.daily_counts = [counts_by_day[day] for day in self.days]
        self.daily_band_sizes = self._count_band_sizes()

    def daily_totals(self, weights: PerBand) -> list[float]:
        """For each day, the weight of all that was on offer."""
        return [dot(sizes, weights) for sizes in self.daily_band_sizes]

    def daily_means(self, weights: PerBand, feature: PerBand) -> list[float]:
        """For each day, the value of the feature that the model expects of a chosen document."""
        feature_totals = self.daily_totals(multiply(weights, feature))
        totals = self.daily_totals(weights)
        return [feature_total / total for feature_total, total in zip(feature_totals, totals, strict=True)]

    def daily_rates(self, weights: PerBand) -> list[float]:
        """For each day, the engagements that the model expects of a document of weight 1."""
        totals = self.daily_totals(weights)
        return [count / total for count, total in zip(self.daily_counts, totals, strict=True)]

    def covariance(self, weights: PerBand, first: PerBand, second: PerBand) -> float:
        """The covariance of two features under the model, summed over all engagements."""
        means_of_product = self.daily_means(weights, multiply(first, second))
        products_of_means = multiply(self.daily_means(weights, first), self.daily_means(weights, second))
        return dot(self.daily_counts, means_of_product) - dot(self.daily_counts, products_of_means)

    def exposure(self, weights: PerBand) -> list[float]:
        """For each band, the engagements that the model would expect if that band's weight were 1."""
        rates = self.daily_rates(weights)

        exposure = []
        for band in range(len(BAND_AGES)):
            daily_sizes = [sizes[band] if band < len(sizes) else 0 for sizes in self.daily_band_sizes]
            exposure.append(dot(rates, daily_sizes))
        return exposure

    def document_scores(self, weights: PerBand, feature: PerBand) -> list[float]:
        """Each document's part in the likelihood's slope. Their spread shows how unevenly documents are liked."""
        rates = self.daily_rates(weights)
        means = self.daily_means(weights, feature)
        means_by_day = dict(zip(self.days, means, strict=True))
        running_rates = [0, *accumulate(rates)]
        running_means = [0, *accumulate(multiply(rates, means))]

        @cache
        def expected_score(edit_day: int, next_edit_day: int) -> float:
            """Adds up the days between two edits, taking all the days in one band at once."""
            start = bisect_left(self.days, edit_day)
            stop = bisect_left(self.days, next_edit_day)

            total = 0.0
            while start < stop:
                band = find_band(self.days[start] - edit_day)
                end = bisect_left(self.days, edit_day + BAND_EDGES[band + 1], start, stop)
                rate = running_rates[end] - running_rates[start]
                mean = running_means[end] - running_means[start]
                total += weights[band] * (feature[band] * rate - mean)
                start = end
            return total

        scores = []
        for document, edit_days in self.edits.items():
            picks = self.picks.get(document, [])
            observed = math.fsum(pick.times * (feature[pick.band] - means_by_day[pick.day]) for pick in picks)
            expected = math.fsum(expected_score(day, next_day) for day, next_day in pairwise([*edit_days, NEVER]))
            scores.append(observed - expected)
        return scores

    def _count_band_sizes(self) -> list[list[int]]:
        """For each day, how many documents there were in each band, up to the oldest band that had any."""
        pending = []
        for edit_days in self.edits.values():
            previous_day = None
            for day in edit_days:
                pending.append(Edit(day=day, previous_day=previous_day))
                previous_day = day
        pending.sort(key=lambda edit: edit.day, reverse=True)

        last_edits: list[int] = []  # in order, one for each document that exists by the day
        daily_sizes = []
        for day in self.days:
            while pending and pending[-1].day <= day:
                edit = pending.pop()
                if edit.previous_day is not None:
                    del last_edits[bisect_left(last_edits, edit.previous_day)]
                insort(last_edits, edit.day)

            at_least_as_old = [bisect_right(last_edits, day - edge) for edge in BAND_EDGES]
            daily_sizes.append([count - older for count, older in pairwise(at_least_as_old) if count])
        return daily_sizes
