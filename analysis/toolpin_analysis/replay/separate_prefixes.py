"""What it costs to give each task its own pins: sessions of different tasks no longer warm the cache for each other."""

import numpy as np

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.estimate.prices import READ, WRITE, WRITE_LONG
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.replay.caching import cache_lifetime
from toolpin_analysis.replay.observed import Observed
from toolpin_analysis.stats.arrays import sums


class SeparatePrefixes:
    """`whole` holds every pass, since sessions that are not replayed warm the cache too. `layout` is by setup."""

    def __init__(self, evidence: Evidence, estimates: Estimates, whole: Observed, layout: Ints) -> None:
        request, prices = estimates.passes.request, estimates.prices
        time, working = evidence.requests.time[request], np.flatnonzero(whole.works)
        in_time = working[np.argsort(time[working], kind="stable")]
        self._time, self._session = time[in_time], whole.session[in_time]
        lifetime, idle = cache_lifetime(evidence)[request[in_time]], self._idle(layout[whole.setup[in_time]])
        # Only a pass that its own session had not warmed can have relied on another.
        opens = ~whole.warm[in_time]
        borrowed: Flags = opens & (whole.prefix_billed_as[in_time] == READ)
        # A read long after any request that the log shows means that other traffic, as beside a sample, warms it too.
        alone = opens & (idle >= lifetime)
        self._unseen_warmth = float((borrowed & alone).sum() / (alone.sum() + 1))
        self._borrowed, passes = np.flatnonzero(borrowed), in_time[borrowed]
        self._lifetime, self._observed_idle, self._read = lifetime[borrowed], idle[borrowed], whole.split[READ, passes]
        rates = prices.rates(whole.tariff[passes], whole.split[:, passes].sum(axis=0))
        self._surcharge = rates[WRITE] + (rates[WRITE_LONG] - rates[WRITE]) * whole.long_share[passes] - rates[READ]
        self._known_cold: dict[bytes, Floats] = {}

    def cost(self, group: Ints, added_tokens: Floats) -> Floats:
        """All by session. Only those of one `group` share a prefix, which has grown by `added_tokens`."""
        session = self._session[self._borrowed]
        if (key := group.tobytes()) not in self._known_cold:
            self._known_cold[key] = self._cold(group)
        tokens = np.maximum(self._read + added_tokens[session], 0)
        return sums(session, self._known_cold[key] * tokens * self._surcharge, len(group))

    def _cold(self, group: Ints) -> Floats:
        """For each pass that relied on another session: the chance that it now finds nothing in the cache."""
        idle = self._idle(group[self._session])[self._borrowed]
        lost = (idle >= self._lifetime) & (idle > self._observed_idle)
        # Unseen requests arrive at random, and a group keeps its share of them.
        share = np.bincount(group) / len(group)
        cold: Floats = lost * ((1 - self._unseen_warmth) ** share)[group[self._session[self._borrowed]]]
        return cold

    def _idle(self, group: Ints) -> Floats:
        """For each working pass, in order of time: the time since the last one of its group."""
        # NumPy sorts small integers in one pass.
        order = np.argsort(group.astype(np.min_scalar_type(group.max(initial=0))), kind="stable")
        idle = np.full(len(group), np.inf)
        idle[order[1:]] = np.where(np.diff(group[order]) == 0, np.diff(self._time[order]), np.inf)
        return idle
