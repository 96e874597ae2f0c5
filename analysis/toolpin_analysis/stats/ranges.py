"""90% ranges: the noise of having seen only these sessions, widened by what is estimated or assumed."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from toolpin_analysis.figure import Basis, Figure
from toolpin_analysis.stats.arrays import Floats

Z90 = 1.645
_RESAMPLES = 400
_GROUPS = 256

Spread = tuple[float, float]  # how far the range reaches below and above the value


def mean_spread(totals: Floats, counts: Floats | None = None) -> Spread:
    """For the ratio of two sums over sessions. Many sessions are resampled in groups, which gives the same range."""
    sessions = len(totals)
    counts = np.ones(sessions) if counts is None else counts
    groups = min(sessions, _GROUPS)
    group = np.arange(sessions) % groups
    draws = _draws(groups)
    means = draws @ np.bincount(group, totals) / np.maximum(draws @ np.bincount(group, counts), 1e-12)
    low, high = quantiles(means - totals.sum() / max(counts.sum(), 1e-12), 0.05, 0.95)
    # Resampling understates the noise of a small sample; this is about Student's correction.
    widen = 1 + 1.5 / max(sessions - 1, 1)
    return max(-low, 0) * widen, max(high, 0) * widen


def quantile_spread(values: Floats, share: float = 0.5) -> Spread:
    margin = Z90 * math.sqrt(share * (1 - share) / len(values))
    low, value, high = quantiles(values, max(share - margin, 0), share, min(share + margin, 1))
    return value - low, high - value


def quantiles(values: Floats, *shares: float) -> list[float]:
    """As `np.quantile`, which takes five times as long on arrays as short as these."""
    places = np.multiply(shares, len(values) - 1)
    return [float(each) for each in np.interp(places, np.arange(len(values)), np.sort(values))]


def spread_of(value: float, alternatives: Iterable[float]) -> Spread:
    others = [value, *alternatives]
    return value - min(others), max(others) - value


def figure(value: float, spreads: Iterable[Spread], basis: Basis, floor: float = 0, bounds: Spread = (0, 0)) -> Figure:
    """Independent errors add in quadrature. `bounds` adds in full: the truth may well lie at either of its ends."""
    below, above = (math.hypot(*side) for side in zip((0.0, 0.0), *spreads, strict=True))
    below, above = below + bounds[0], above + bounds[1]
    return Figure(tidy(max(value, floor)), tidy(max(value - below, floor)), tidy(max(value + above, floor)), basis)


def tidy(value: float) -> float:
    """Drops the noise that the order of a sum leaves in the last digits."""
    return float(f"{round(value, 12):.9g}") + 0.0


@lru_cache(maxsize=64)
def _draws(groups: int) -> Floats:
    return np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES).astype(np.float64)
