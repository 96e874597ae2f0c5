"""The difference between two groups, within strata, at each of a series of looks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from toolpin_analysis.stats import shares
from toolpin_analysis.stats.arrays import Flags, Floats, Ints
from toolpin_analysis.stats.confidence import ANY_LOOKS, Confidence
from toolpin_analysis.stats.periods import drift


@dataclass(frozen=True)
class Layout:
    """By unit: who is compared with whom, and from when."""

    treated: Flags
    stratum: Ints  # only units of one stratum are compared
    first_look: Ints  # a unit counts from this look on; `looks` stands for never
    looks: int = 1
    confidence: Confidence = ANY_LOOKS
    paired: bool = False  # the strata are a sample of many, so what varies between them is the noise
    day: Ints | None = None  # set where the groups ran at different times, so that days differ too

    @property
    def is_live(self) -> bool:
        """The groups run side by side, and are looked at again and again."""
        return self.confidence.sequential and self.day is None

    @cached_property
    def counted(self) -> Flags:
        """By unit: it counts by the last look. So does one that no unit can be held against yet, while none can."""
        shared = self.totals(np.ones_like(self.treated))[:, -1].min(axis=0) > 0
        counted: Flags = (self.first_look < self.looks) & (shared[self.stratum] | ~shared.any())
        return counted

    @cached_property
    def _strata(self) -> int:
        return int(self.stratum.max(initial=0)) + 1

    @cached_property
    def _cell(self) -> Ints:
        cell: Ints = (self.treated * (self.looks + 1) + self.first_look) * self._strata + self.stratum
        return cell

    def totals(self, values: Floats | Flags) -> Floats:
        """By group, look and stratum."""
        sums = np.bincount(self._cell, values, 2 * (self.looks + 1) * self._strata)
        return np.cumsum(sums.reshape(2, self.looks + 1, self._strata)[:, :-1], axis=1, dtype=np.float64)


@dataclass(frozen=True)
class Contrast:
    """By look; a leading axis of two is control, then treatment. NaN where a group has nothing to compare."""

    confidence: Confidence
    counts: Floats
    sizes: Floats  # the counts that would be as precise without strata
    means: Floats
    variances: Floats  # of one unit
    error: Floats  # the standard error of the difference
    freedom: Floats
    bias_margin: Floats  # widens the range, and does not shrink with more units
    of_shares: bool
    paired: bool

    @property
    def value(self) -> Floats:
        difference: Floats = self.means[1] - self.means[0]
        return difference

    @property
    def size(self) -> Floats:
        size: Floats = 1 / (1 / self.sizes).sum(axis=0)
        return size

    def bounds(self, alpha: float) -> tuple[Floats, Floats]:
        if self.of_shares and not self.paired:
            # Newcombe's way to join the groups' own ranges.
            low, high = shares.share_bounds(self.means, self.sizes, self.confidence.critical_value(alpha, self.size))
            down, up = self.means - low, high - self.means
            below, above = np.hypot(down[1], up[0]), np.hypot(up[1], down[0])
        else:
            below = above = self.confidence.critical_value(alpha, self.size, self.freedom) * self.error
        limit = 1 if self.of_shares else np.inf
        below, above = np.hypot(below, self.bias_margin), np.hypot(above, self.bias_margin)
        return np.maximum(self.value - below, -limit), np.minimum(self.value + above, limit)

    def group_bounds(self, alpha: float) -> tuple[Floats, Floats]:
        critical_value = self.confidence.critical_value(
            alpha, self.sizes, np.inf if self.of_shares else np.maximum(self.counts - 1, 1)
        )
        if self.of_shares:
            return shares.share_bounds(self.means, self.sizes, critical_value)
        spread = critical_value * np.sqrt(self.variances / self.sizes)
        return self.means - spread, self.means + spread

    def moved(self, way: int, alpha: float) -> Flags:
        """Whether a share clearly rose (1) or fell (-1). It must hold with one treated unit the other way."""
        excess = way * self.value - 1 / self.sizes[1]
        if self.paired:
            gap, critical_value = (
                excess / self.error,
                self.confidence.critical_value(2 * alpha, self.size, self.freedom),
            )
        else:
            gap = way * shares.gap_in_errors(self.means[0], self.sizes[0], self.means[0] + way * excess, self.sizes[1])
            # A sequence has half of its misses on each side, as a fixed range does.
            critical_value = self.confidence.critical_value(2 * alpha, self.size)
        clear: Flags = (excess > 0) & (gap > 0) & ((critical_value / gap) ** 2 + (self.bias_margin / excess) ** 2 < 1)
        return clear

    def grown(self, factors: Floats) -> "Contrast":
        """The last look as it would be with that many times the units, one look for each factor."""
        ones = np.ones_like(factors)
        return replace(
            self,
            counts=self.counts[:, -1:] * factors,
            sizes=self.sizes[:, -1:] * factors,
            means=self.means[:, -1:] * ones,
            variances=self.variances[:, -1:] * ones,
            error=self.error[-1] / np.sqrt(factors),
            freedom=self.freedom[-1] * factors,
            bias_margin=self.bias_margin[-1] * ones,
        )


def contrast(layout: Layout, values: Floats | Flags, of_shares: bool = False) -> Contrast:
    """NaN is unknown. Strata are weighted as Mantel and Haenszel do, so one with a single group drops out."""
    values = np.asarray(values, np.float64)
    known = ~np.isnan(values)
    centre = values[known].mean() if known.any() and not of_shares else 0.0  # keeps the squares exact
    centred = np.where(known, values - centre, 0)
    count, total, squares = (layout.totals(each) for each in (known, centred, centred**2))
    shared = (count > 0).all(axis=0)
    filled = np.maximum(count, 1)
    mean = total / filled
    weight = shared * count.prod(axis=0) / filled.sum(axis=0)
    weight /= weight.sum(axis=-1, keepdims=True)
    counts, strata = (count * shared).sum(axis=-1), shared.sum(axis=-1)
    sizes = 1 / (weight**2 / filled).sum(axis=-1)
    means = (weight * mean).sum(axis=-1) + centre
    if layout.paired:
        variances = np.maximum((squares * shared).sum(axis=-1) / counts - (means - centre) ** 2, 0)
        apart = mean[1] - mean[0] - (means[1] - means[0])[:, None]
        variance, freedom = ((weight * apart) ** 2).sum(axis=-1) * strata / (strata - 1), strata - 1.0
        if of_shares:
            # Pairs that all agree do not prove equality, so one that differs each way is added (Bonett and Price).
            variance += 2 / (sizes.min(axis=0) + 2) ** 2
    else:
        scatter, left = (np.maximum(squares - total * mean, 0) * shared).sum(axis=-1), counts - strata
        variances = scatter / left
        # A small group that has not met its long tail yet looks cheap and steady. The pooled variance knows better.
        pooled = scatter.sum(axis=0) / left.sum(axis=0)
        variance = np.maximum((variances / sizes).sum(axis=0), pooled * (1 / sizes).sum(axis=0))
        freedom = left.min(axis=0)
    bias_margin = np.zeros(layout.looks)
    if layout.day is not None:
        counted = known & layout.counted
        bias_margin += drift(values[counted], layout.treated[counted], layout.day[counted], of_shares)
    error = np.sqrt(variance)
    return Contrast(
        layout.confidence, counts, sizes, means, variances, error, freedom, bias_margin, of_shares, layout.paired
    )
