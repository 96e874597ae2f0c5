"""The cache rewrites that native search avoids: a loaded list that grows in mid-session starts a new prefix."""

from dataclasses import replace
from functools import cache

import numpy as np

from toolpin_analysis.estimate.prices import READ, WRITE
from toolpin_analysis.evidence import Evidence, Flags
from toolpin_analysis.replay.caching import session_warm
from toolpin_analysis.replay.ledger import Ledger


def without_rewrites(evidence: Evidence, ledger: Ledger, pinnable: Flags) -> Ledger:
    """The same ledger if there were none. Otherwise each such request reads what the one before it had cached."""
    first, size = ledger.first, ledger.first.sum(axis=0)
    cached = np.where(ledger.news_billed_as == WRITE, size, first[READ] + first[WRITE])
    expected = np.minimum(np.roll(cached, 1), size)
    missed = session_warm(evidence) & (ledger.model == np.roll(ledger.model, 1)) & (first[READ] < expected / 2)
    rewrote = _list_grew(evidence, ledger, pinnable, missed)
    if not rewrote.any():
        return ledger
    lost = (expected - first[READ]) * rewrote
    written = np.minimum(lost, first[WRITE])
    moved = np.array([written - lost, lost, -written])
    return replace(
        ledger,
        first=first + moved,
        billed=ledger.billed + moved,
        prefix_billed_as=np.where(rewrote, READ, ledger.prefix_billed_as),
        history_billed_as=np.where(rewrote & (ledger.news_billed_as == WRITE), READ, ledger.history_billed_as),
    )


def _list_grew(evidence: Evidence, ledger: Ledger, pinnable: Flags, among: Flags) -> Flags:
    """By request: it loads every tool of the one before, and more that could have been deferred."""

    @cache
    def grew(before: int, after: int) -> bool:
        old, new = evidence.setups[before], evidence.setups[after]
        if new.strategy == "search" or len(new.tools) <= len(old.tools):
            return False
        added = np.setdiff1d(new.tools, old.tools, assume_unique=True)
        return len(added) == len(new.tools) - len(old.tools) and bool(pinnable[added].all())

    previous = np.roll(ledger.setup, 1)
    changed: Flags = among & (previous >= 0) & (ledger.setup >= 0) & (previous != ledger.setup)
    changed[changed] = list(map(grew, previous[changed].tolist(), ledger.setup[changed].tolist()))
    return changed
