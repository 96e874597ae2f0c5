"""How many standard errors a range reaches, for one look or for any number of looks."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from toolpin_analysis.stats.arrays import Floats

# Sets where a sequence is tightest: at 8 to 10 times this size, such as 230 treated sessions beside 2,000 others.
_MIXTURE_SIZE = 25


@dataclass(frozen=True)
class Confidence:
    """A sequence misses the truth at any of its looks with a chance of `alpha`, as a fixed range does at its one."""

    sequential: bool

    def critical_value(self, alpha: float, size: Floats, freedom: Floats | float = np.inf) -> Floats:
        """Two-sided. `size` is 1 / (1/n + 1/m) for groups of n and m; `freedom` is that of the variance's estimate."""
        if not self.sequential:
            return student(np.full_like(size, NormalDist().inv_cdf(1 - alpha / 2)), freedom)
        # Robbins' normal mixture, with the variance estimated: an asymptotic confidence sequence.
        ratio = size / _MIXTURE_SIZE
        return student(np.sqrt((1 + 1 / ratio) * np.log((1 + ratio) / alpha**2)), freedom)


ONE_LOOK, ANY_LOOKS = Confidence(sequential=False), Confidence(sequential=True)


def student(z: Floats, freedom: Floats | float) -> Floats:
    """The quantile of Student's t that matches a normal one, by the first terms of the Cornish-Fisher expansion."""
    first, second = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
    third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    widened: Floats = z + (first + (second + third / freedom) / freedom) / freedom
    return widened
