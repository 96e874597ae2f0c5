"""What it costs to give each task its own pins: sessions of different tasks no longer warm the cache for each other."""

import numpy as np

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.estimate.prices import READ, WRITE, WRITE_LONG
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.replay.caching import cache_lifetime
from toolpin_analysis.replay.observed import Observed


class SeparatePrefixes:
    """`whole` holds every pass, since sessions that are not replayed warm the cache too. `layout` is by setup."""

    def __init__(self, evidence: Evidence, estimates: Estimates, whole: Observed, layout: Ints) -> None:
        request, prices = estimates.passes.request, estimates.prices
        self._whole, self._time = whole, evidence.requests.time[request]
        self._lifetime = cache_lifetime(evidence)[request]
        self._observed_idle = self._idle(layout[whole.setup])
        # Only a pass that its own session had not warmed can have relied on another.
        opens = whole.works & ~whole.warm
        self._borrowed: Flags = opens & (whole.prefix_billed_as == READ)
        # A read long after any request that the log shows means that other traffic, as beside a sample, warms it too.
        alone = opens & (self._observed_idle >= self._lifetime)
        self._unseen_warmth = float((self._borrowed & alone).sum() / (alone.sum() + 1))
        rates = prices.rates(whole.tariff, whole.split.sum(axis=0))
        self._surcharge = rates[WRITE] + (rates[WRITE_LONG] - rates[WRITE]) * whole.long_share - rates[READ]

    def cost(self, group: Ints, added_tokens: Floats) -> Floats:
        """All by session. Only those of one `group` share a prefix, which has grown by `added_tokens`."""
        whole = self._whole
        idle = self._idle(group[whole.session])
        lost = self._borrowed & (idle >= self._lifetime) & (idle > self._observed_idle)
        # Unseen requests arrive at random, and a group keeps its share of them.
        share = np.bincount(group)[group] / len(group)
        cold = lost * (1 - self._unseen_warmth) ** share[whole.session]
        tokens = np.maximum(whole.split[READ] + added_tokens[whole.session], 0)
        return np.bincount(whole.session, cold * tokens * self._surcharge, len(group)).astype(np.float64)

    def _idle(self, group: Ints) -> Floats:
        """By pass: the time since the last one of its group."""
        working = np.flatnonzero(self._whole.works)
        order = working[np.lexsort((self._time[working], group[working]))]
        idle = np.full(len(group), np.inf)
        follows = np.diff(group[order]) == 0
        idle[order[1:][follows]] = np.diff(self._time[order])[follows]
        return idle
