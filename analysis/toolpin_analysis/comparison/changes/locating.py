"""Where in a row of sessions a measure stepped, so that an effect is tied to the change that brought it."""

import numpy as np

from toolpin_analysis.model.evidence import Floats, Ints
from toolpin_analysis.stats import shares

# One place fits clearly better than another from this gap in G. The true place trails by as much in 1 row of 1,000.
CLEARLY_BETTER = 16.0
_WITH_NO_CANDIDATE = 2 * CLEARLY_BETTER
_LARGE = 0.1
_RECOVERED = np.log(1000)


@np.errstate(divide="ignore", invalid="ignore")
def fit_of_steps(values: Floats, of_shares: bool) -> Floats:
    """By place: the G statistic for a step just before it. NaN is unknown."""
    known = ~np.isnan(values)
    count, total = (np.cumsum(each, dtype=np.float64) - each for each in (known, np.nan_to_num(values)))
    rest, remainder = known.sum() - count, np.nansum(values) - total
    if of_shares:
        fit = shares.gap_in_errors(total / count, count, remainder / rest, rest) ** 2
    else:
        fit = (total / count - remainder / rest) ** 2 / (np.nanvar(values) * (1 / count + 1 / rest))
    return np.where((count > 0) & (rest > 0) & np.isfinite(fit), fit, 0)


def large_step(values: Floats, candidates: Ints) -> int | None:
    """The place at which a share clearly moved by much: one of the `candidates` if any fits."""
    fit = fit_of_steps(values, of_shares=True)
    likely = candidates[fit[candidates] > max(fit.max(initial=0) - CLEARLY_BETTER, CLEARLY_BETTER)]
    if not len(likely) and fit.max(initial=0) < _WITH_NO_CANDIDATE:
        return None
    place = int(likely[fit[likely].argmax()] if len(likely) else fit.argmax())
    return place if abs(np.nanmean(values[place:]) - np.nanmean(values[:place])) > _LARGE else None


def has_recovered(values: Floats, before: tuple[int, int], after: tuple[int, int]) -> bool:
    """Whether the latest sessions clearly have the earlier share again. Each share is given as hits and trials."""
    was, became = ((hits + 0.5) / (trials + 1) for hits, trials in (before, after))
    latest_first = values[~np.isnan(values)][::-1]
    evidence = np.where(latest_first == 1, np.log(was / became), np.log((1 - was) / (1 - became)))
    return bool(np.cumsum(evidence).max(initial=0) > _RECOVERED)
