"""The cache rewrites that native search avoids: a loaded list that grows in mid-session starts a new prefix."""

from dataclasses import replace
from functools import cache

import numpy as np

from toolpin_analysis.estimate.prices import READ, WRITE
from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.replay.observed import Observed


def without_rewrites(evidence: Evidence, observed: Observed, pinnable: Flags) -> Observed:
    """The same table if there were none. Otherwise each such pass reads what the one before it had cached."""
    split, length = observed.split, observed.split.sum(axis=0)
    cached = np.where(observed.new_input_billed_as == WRITE, length, split[READ] + split[WRITE])
    expected = np.minimum(np.roll(cached, 1), length)
    missed = observed.warm & (observed.tariff == np.roll(observed.tariff, 1)) & (split[READ] < expected / 2)
    rewrote = _list_grew(evidence, observed, pinnable, missed)
    if not rewrote.any():
        return observed
    lost = (expected - split[READ]) * rewrote
    written = np.minimum(lost, split[WRITE])
    moved = np.array([written - lost, lost, -written])
    return replace(
        observed,
        split=split + moved,
        prefix_billed_as=np.where(rewrote, READ, observed.prefix_billed_as),
        history_billed_as=np.where(rewrote & (observed.new_input_billed_as == WRITE), READ, observed.history_billed_as),
    )


def _list_grew(evidence: Evidence, observed: Observed, pinnable: Flags, among: Flags) -> Flags:
    """By pass: it loads every tool of the one before, and more that could have been deferred."""

    @cache
    def grew(before: int, after: int) -> bool:
        old, new = evidence.setups[before], evidence.setups[after]
        if new.strategy == "search" or len(new.tools) <= len(old.tools):
            return False
        added = np.setdiff1d(new.tools, old.tools, assume_unique=True)
        return len(added) == len(new.tools) - len(old.tools) and bool(pinnable[added].all())

    previous = np.roll(observed.setup, 1)
    changed: Flags = among & (previous >= 0) & (observed.setup >= 0) & (previous != observed.setup)
    changed[changed] = list(map(grew, previous[changed].tolist(), observed.setup[changed].tolist()))
    return changed
