"""95% intervals that hold up for small samples, and for values near their bounds."""

import math
from collections.abc import Sequence
from statistics import fmean, pstdev

from msgspec import Struct

Z = 1.96


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float


def estimate_share(count: int, total: int) -> Estimate:
    """Returns `count / total` with Wilson's interval."""
    share = count / total
    adjusted_count = count + Z**2 / 2
    adjusted_total = total + Z**2
    spread = Z * math.sqrt(count * (1 - share) + Z**2 / 4)

    low = (adjusted_count - spread) / adjusted_total
    high = (adjusted_count + spread) / adjusted_total
    return Estimate(value=share, low=max(0, low), high=min(1, high))


def estimate_mean_score(scores: Sequence[float]) -> Estimate:
    """Returns the mean of values from 0 to 1, with an interval after Agresti and Coull."""
    return _estimate_mean(scores, padding=(0, 0, 1, 1))


def estimate_mean_change(changes: Sequence[float]) -> Estimate:
    """Returns the mean of paired differences from −1 to 1, with an interval after Bonett and Price."""
    return _estimate_mean(changes, padding=(-1, 1))


def _estimate_mean(values: Sequence[float], padding: Sequence[float]) -> Estimate:
    # With made-up values at each extreme, a few real ones that happen to agree do not look certain.
    padded = [*values, *padding]
    centre = fmean(padded)
    margin = Z * pstdev(padded) / math.sqrt(len(padded))

    mean = fmean(values)
    low = min(mean, centre - margin)
    high = max(mean, centre + margin)
    return Estimate(value=mean, low=max(min(padding), low), high=min(max(padding), high))
