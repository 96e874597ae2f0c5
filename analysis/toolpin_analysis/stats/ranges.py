"""90% ranges: the noise of having seen only these sessions, widened by what is estimated or assumed."""

import math
from collections.abc import Iterable

import numpy as np

from toolpin_analysis.model.figure import Basis, Figure
from toolpin_analysis.stats.arrays import Floats

Z90 = 1.645

Spread = tuple[float, float]  # how far the range reaches below and above the value


def mean_spread(totals: Floats, counts: Floats | None = None) -> Spread:
    """For the ratio of two sums over sessions.

    A few costly sessions make a long tail, of which a sample has usually seen too little. So that side is widened by
    the sample's skew, as in Johnson's t test. The other side narrows only as far as resampling would show.
    """
    pulls = _residuals(totals, counts) / len(totals)
    squares = pulls * pulls
    if (error := math.sqrt(squares.sum())) < 1e-15:
        return 0.0, 0.0
    skew = float(squares @ pulls) / error**3
    error *= 1 + 1.5 / max(len(totals) - 1, 1)  # about Student's correction
    short, long = (error * (Z90 + abs(skew) * times / 6) for times in (1 - Z90**2, 2 * Z90**2 + 1))
    return (short, long) if skew > 0 else (long, short)


def trend_spread(totals: Floats, counts: Floats | None = None) -> Spread:
    """How far a line through the sessions, in order of time, has moved from their mean by the last. Less its noise."""
    place = np.arange(len(totals)) * (2 / max(len(totals) - 1, 1)) - 1
    pulls = _residuals(totals, counts) * place / (place @ place)
    moved = float(pulls.sum())
    beyond_noise = math.sqrt(max(moved**2 - float(pulls @ pulls), 0))
    return (beyond_noise, 0) if moved < 0 else (0, beyond_noise)


def _residuals(totals: Floats, counts: Floats | None) -> Floats:
    if counts is None:
        return totals - float(totals.sum()) / len(totals)
    count = max(float(counts.sum()), 1e-12)
    return (totals - counts * (float(totals.sum()) / count)) * (len(totals) / count)


def quantile_spread(values: Floats, share: float = 0.5) -> Spread:
    margin = Z90 * math.sqrt(share * (1 - share) / len(values)) + 0.5 / len(values)  # ranks are whole numbers
    low, value, high = np.quantile(values, (max(share - margin, 0), share, min(share + margin, 1)))
    return float(value - low), float(high - value)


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
