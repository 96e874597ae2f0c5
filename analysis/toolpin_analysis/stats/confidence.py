"""How many standard errors a range reaches, for one look or for any number of looks."""

from dataclasses import dataclass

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
        from scipy import special

        if self.sequential:
            # This is Robbins' normal mixture, with the variance estimated: an asymptotic confidence sequence.
            ratio = size / _MIXTURE_SIZE
            tail = special.ndtr(-np.sqrt((1 + 1 / ratio) * np.log((1 + ratio) / alpha**2)))
        else:
            tail = np.full_like(size, alpha / 2)
        value: Floats = np.abs(special.stdtrit(freedom, tail))
        return value


ONE_LOOK, ANY_LOOKS = Confidence(sequential=False), Confidence(sequential=True)
