"""Estimates how fast engagement falls with age: `floor + (1 − floor) × 0.5^(age / half_life)`."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from scoring.analysis.choices import BAND_AGES, Choices, PerBand, dot
from scoring.analysis.confidence import Z
from scoring.curves import Curve
from scoring.errors import Refused

MIN_ENGAGEMENTS = 100
MIN_DOCUMENTS = 20
MIN_HALF_LIFE = 0.5
MAX_HALF_LIFE = 36_500
NO_DECAY_HALF_LIFE = 730  # the verdict is "no decay" only if the log rules out every half-life below this
SIGNIFICANT_ERRORS = 3  # standard errors; stricter than the interval, as many half-lives and classes are tried
MAX_INTERVAL_RATIO = 3  # a half-life that is not known within this factor is not reported
FLAT_WEIGHTS = [1.0] * len(BAND_AGES)


class Page(Struct, frozen=True, gc=False):
    doc_class: str
    edits: tuple[int, ...]  # every known `updated_at`, as ordinal days in order


class Engagement(Struct, frozen=True, gc=False):
    document: str
    day: date
    profile: str


class Fit(Struct, frozen=True, kw_only=True):
    """`low` and `high` bound the half-life with 95% confidence. `points` has the engagement seen at each age."""

    verdict: Literal["decay", "no decay", "too little data"] = "too little data"
    engagements: int
    documents: int
    half_life: float | None = None
    low: float | None = None
    high: float | None = None
    floor: float | None = None
    points: Sequence[tuple[float, float]] = ()


class Fits(Struct, frozen=True):
    fits: dict[str, Fit]
    left_out: int  # engagements with a document that is unknown, retired, or of unknown age on that day


class Decay(NamedTuple):
    """A candidate curve. Each of its methods gives one value for each band."""

    half_life: float
    floor: float = 0

    def weights(self) -> list[float]:
        curve = Curve(half_life=self.half_life, floor=max(self.floor, 1e-9))  # never 0, which has no logarithm
        return [curve.at(age) for age in BAND_AGES]

    def half_life_slopes(self) -> list[float]:
        """The slope of each weight's logarithm by the logarithm of the half-life."""
        bands = zip(BAND_AGES, Decay(self.half_life).weights(), self.weights(), strict=True)
        return [(1 - self.floor) * bare * age * math.log(2) / self.half_life / weight for age, bare, weight in bands]

    def floor_slopes(self) -> list[float]:
        """The slope of each weight's logarithm by the floor."""
        bands = zip(Decay(self.half_life).weights(), self.weights(), strict=True)
        return [(1 - bare) / weight for bare, weight in bands]


class Effect(NamedTuple):
    size: float
    error: float  # one standard error


class Maximum(NamedTuple):
    position: float
    value: float


def fit(log: Iterable[Engagement], pages: Mapping[str, Page], *, by_profile: bool = False) -> Fits:
    """Fits a curve for each class, or for each profile.

    Documents are compared only within their class, also for a profile, as classes differ in both age and appeal.
    """
    # By the name of the fit, then by class, then by document and day.
    counts: dict[str, dict[str, Counter[tuple[str, int]]]] = defaultdict(lambda: defaultdict(Counter))
    left_out = 0
    for engagement in log:
        page = pages.get(engagement.document)
        day = engagement.day.toordinal()
        if page is None or day < page.edits[0]:
            left_out += 1
            continue

        name = engagement.profile if by_profile else page.doc_class
        counts[name][page.doc_class][engagement.document, day] += 1

    if not counts:
        raise Refused("No engagement in the log is with a document in the register whose age on that day is known.")

    edits_by_class: dict[str, dict[str, tuple[int, ...]]] = defaultdict(dict)
    for document, page in pages.items():
        edits_by_class[page.doc_class][document] = page.edits

    fits = {}
    for name in sorted(counts):
        classes = [Choices(edits_by_class[doc_class], engagements) for doc_class, engagements in counts[name].items()]
        fits[name] = _fit_curve(classes)
    return Fits(fits=fits, left_out=left_out)


def _fit_curve(classes: Sequence[Choices]) -> Fit:
    undecided = Fit(
        engagements=sum(sum(choices.daily_counts) for choices in classes),
        documents=sum(len(choices.picks) for choices in classes),
    )
    if undecided.engagements < MIN_ENGAGEMENTS or undecided.documents < MIN_DOCUMENTS:
        return undecided

    decay = _find_likeliest_decay(classes, with_floor=True)
    effect_of_age = _estimate_effect(classes, FLAT_WEIGHTS, Decay(decay.half_life).weights())
    if effect_of_age.size <= SIGNIFICANT_ERRORS * effect_of_age.error:
        return _report_no_decay(classes, undecided)
    return _report_decay(classes, decay, undecided)


def _report_no_decay(classes: Sequence[Choices], undecided: Fit) -> Fit:
    """Where no decay shows, tells whether there is none or the log is too small to show it."""
    points = _plot_engagement(classes, FLAT_WEIGHTS)

    rate = _estimate_effect(classes, FLAT_WEIGHTS, [-age for age in BAND_AGES])
    shortest_half_life = math.log(2) / (max(rate.size, 0) + Z * rate.error)
    if shortest_half_life >= NO_DECAY_HALF_LIFE:
        return replace(undecided, verdict="no decay", low=round(shortest_half_life, 1), points=points)
    return replace(undecided, points=points)


def _report_decay(classes: Sequence[Choices], decay: Decay, undecided: Fit) -> Fit:
    """Gives the half-life with its interval. The floor stays only if it is clearly above 0."""
    floor_effect = _estimate_effect(classes, decay.weights(), decay.floor_slopes(), decay.half_life_slopes())
    if decay.floor > SIGNIFICANT_ERRORS * floor_effect.error:
        half_life_effect = _estimate_effect(classes, decay.weights(), decay.half_life_slopes(), decay.floor_slopes())
    else:
        decay = _find_likeliest_decay(classes, with_floor=False)
        half_life_effect = _estimate_effect(classes, decay.weights(), decay.half_life_slopes())

    points = _plot_engagement(classes, decay.weights())
    log_margin = Z * half_life_effect.error
    if log_margin > math.log(MAX_INTERVAL_RATIO):
        return replace(undecided, points=points)

    return replace(
        undecided,
        verdict="decay",
        half_life=round(decay.half_life, 1),
        low=round(decay.half_life * math.exp(-log_margin), 1),
        high=round(decay.half_life * math.exp(log_margin), 1),
        floor=round(decay.floor, 3),
        points=points,
    )


def _find_likeliest_decay(classes: Sequence[Choices], *, with_floor: bool) -> Decay:
    band_counts = _sum_by_band(choices.band_counts for choices in classes)
    daily_counts = _concatenate(choices.daily_counts for choices in classes)
    daily_sizes = _concatenate(choices.daily_totals(FLAT_WEIGHTS) for choices in classes)

    def find_best_floor(log_half_life: float) -> Maximum:
        bare_weights = Decay(math.exp(log_half_life)).weights()
        bare_totals = _concatenate(choices.daily_totals(bare_weights) for choices in classes)

        def log_likelihood(floor: float) -> float:
            log_weights = [math.log(floor + (1 - floor) * weight) for weight in bare_weights]
            days = zip(daily_sizes, bare_totals, strict=True)
            log_totals = [math.log(floor * size + (1 - floor) * total) for size, total in days]
            return dot(band_counts, log_weights) - dot(daily_counts, log_totals)

        if with_floor:
            return _maximise(log_likelihood, 0, 1)
        return Maximum(position=0, value=log_likelihood(0))

    def best_log_likelihood(log_half_life: float) -> float:
        return find_best_floor(log_half_life).value

    # With a floor the likelihood can have several peaks, so a coarse search comes first.
    steps = math.ceil(math.log(MAX_HALF_LIFE / MIN_HALF_LIFE))
    grid = [math.log(MIN_HALF_LIFE) + step for step in range(1, steps)]
    nearest = max(grid, key=best_log_likelihood)

    log_half_life = _maximise(best_log_likelihood, nearest - 1, nearest + 1).position
    return Decay(half_life=math.exp(log_half_life), floor=find_best_floor(log_half_life).position)


def _maximise(function: Callable[[float], float], low: float, high: float) -> Maximum:
    """Golden-section search, to a two-thousandth of the range."""
    start = low + (math.sqrt(5) - 1) / 2 * (high - low)
    best = Maximum(position=start, value=function(start))

    for _ in range(16):
        opposite = low + high - best.position
        value = function(opposite)
        if value > best.value:
            worse_position = best.position
            best = Maximum(position=opposite, value=value)
        else:
            worse_position = opposite

        if worse_position < best.position:
            low = worse_position
        else:
            high = worse_position
    return best


def _estimate_effect(
    classes: Sequence[Choices], weights: PerBand, feature: PerBand, controlling_for: PerBand | None = None
) -> Effect:
    """Estimates a feature's effect on top of the weights. The error takes each document as one observation."""

    def covariance(first: PerBand, second: PerBand) -> float:
        return sum(choices.covariance(weights, first, second) for choices in classes)

    if controlling_for:
        variance = covariance(controlling_for, controlling_for)
        share = covariance(feature, controlling_for) / variance if variance else 0
        feature = [value - share * control for value, control in zip(feature, controlling_for, strict=True)]

    information = covariance(feature, feature)
    if information < 1e-3:
        return Effect(size=0, error=math.inf)

    scores = _concatenate(choices.document_scores(weights, feature) for choices in classes)
    spread = math.sqrt(max(dot(scores, scores), information))
    return Effect(size=sum(scores) / information, error=spread / information)


def _plot_engagement(classes: Sequence[Choices], weights: PerBand) -> list[tuple[float, float]]:
    """Returns points of age and relative engagement.

    Neighbouring bands are joined until they should hold a twentieth of the engagements, or their age doubles.
    """
    band_counts = _sum_by_band(choices.band_counts for choices in classes)
    exposure = _sum_by_band(choices.exposure(weights) for choices in classes)

    points = []
    first = 0
    for last in range(len(BAND_AGES)):
        bands = slice(first, last + 1)
        expected = dot(exposure[bands], weights[bands])
        has_a_twentieth = expected >= sum(band_counts) / 20
        has_doubled_in_age = expected >= 50 and BAND_AGES[last] > 2 * BAND_AGES[first] + 7
        if not (has_a_twentieth or has_doubled_in_age):
            continue

        total_exposure = sum(exposure[bands])
        mean_age = dot(exposure[bands], BAND_AGES[bands]) / total_exposure
        engagement = sum(band_counts[bands]) / total_exposure
        points.append((round(mean_age, 1), round(engagement, 3)))
        first = last + 1
    return points


def _sum_by_band(rows: Iterable[PerBand]) -> list[float]:
    return [sum(band) for band in zip(*rows, strict=True)]


def _concatenate(rows: Iterable[Sequence[float]]) -> list[float]:
    return [value for row in rows for value in row]
