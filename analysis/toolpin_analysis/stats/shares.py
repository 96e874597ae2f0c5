"""Ranges and tests for shares. They rest on the likelihood, which stays honest for rare events and small groups."""

import numpy as np
from numpy.typing import ArrayLike

from toolpin_analysis.stats import ranges
from toolpin_analysis.stats.arrays import Flags, Floats, Ints

_HALVINGS, _HALVINGS_AT_ONCE, _FEW_SHARES = 24, 6, 8
_TINY = 1e-12


def divergence(seen: Floats, true: Floats | float) -> Floats:
    """Kullback-Leibler. Twice this, times the number of trials, is the square of a z score."""
    seen, true = np.clip(seen, _TINY, 1 - _TINY), np.clip(true, _TINY, 1 - _TINY)
    total: Floats = seen * np.log(seen / true) + (1 - seen) * np.log((1 - seen) / (1 - true))
    return total


def share_bounds(share: Floats, trials: Floats, critical_value: Floats | float) -> tuple[Floats, Floats]:
    """The lowest and highest true shares that lie within `critical_value` standard errors."""
    near, far = np.stack([share, share]), np.stack([np.zeros_like(share), np.ones_like(share)])
    # For a few shares NumPy's calls are the whole cost, so several halvings are then tried at once.
    at_once = _HALVINGS_AT_ONCE if share.size <= _FEW_SHARES else 1
    cuts = np.arange(1, 2**at_once).reshape(-1, *[1] * near.ndim)
    for _ in range(_HALVINGS // at_once):
        step = (far - near) / 2**at_once
        near = near + step * (2 * trials * divergence(share, near + step * cuts) <= critical_value**2).sum(axis=0)
        far = near + step
    return far[0], far[1]


def gap_in_errors(first: Floats, first_trials: Floats, second: Floats, second_trials: Floats) -> Floats:
    """How many standard errors the second share lies above the first: the signed root of the G statistic."""
    both = (first * first_trials + second * second_trials) / (first_trials + second_trials)
    statistic = 2 * (first_trials * divergence(first, both) + second_trials * divergence(second, both))
    gap: Floats = np.sign(second - first) * np.sqrt(np.maximum(statistic, 0))
    return gap


def log_odds_of_a_gap(means: Floats, trials: Floats) -> Floats:
    """The evidence that the two rows have different shares: a Jeffreys mixture for each, against the best common one.

    By Ville's inequality, equal shares ever take it above log(1 / alpha) with a chance of at most alpha.
    """
    from scipy import special

    hits, misses = means * trials, (1 - means) * trials
    apart = (special.betaln(hits + 0.5, misses + 0.5) - special.betaln(0.5, 0.5)).sum(axis=0)
    counts = np.array([hits.sum(axis=0), misses.sum(axis=0)])
    odds: Floats = apart - special.xlogy(counts, counts / trials.sum(axis=0)).sum(axis=0)
    return odds


def chances_of_falls(hits: Ints, trials: Ints) -> Floats:
    """By column: the chance that any column would fall as far from row 0 to row 1, if nothing had changed.

    This is Fisher's exact test, one-sided. A column that could never look so bad takes none of the allowance.
    """
    from scipy import special

    tails, own = [], np.ones(hits.shape[1])
    for column, (total, first, second) in enumerate(zip(hits.sum(axis=0), *trials, strict=True)):
        could = np.arange(max(0, total - first), min(total, second) + 1)
        ways = -special.gammaln(1 + np.array([could, second - could, total - could, first - total + could])).sum(axis=0)
        tail = np.cumsum(np.exp(ways - ways.max()))
        tails.append(tail / tail[-1])
        own[column] = tails[-1][hits[1, column] - could[0]]
    none = np.ones(len(own))
    for tail in tails:
        none *= 1 - np.append(0, tail)[np.searchsorted(tail, own * (1 + 1e-9), side="right")]
    return 1 - none


def share_at_least(hits: ArrayLike, trials: ArrayLike, share: float) -> Flags:
    """Whether the true share is above `share` with 95% confidence, by the score test."""
    expected = np.multiply(trials, share)
    above: Flags = np.subtract(hits, expected) > ranges.Z90 * np.sqrt(expected * (1 - share))
    return above
