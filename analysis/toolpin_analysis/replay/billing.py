"""Pricing each pass after a plan has changed what it carries. This is the only cost model."""

from typing import NamedTuple

import numpy as np

from toolpin_analysis.estimate.prices import OUTPUT, READ, UNCACHED, WRITE, WRITE_LONG, Prices
from toolpin_analysis.model.evidence import Flags, Floats
from toolpin_analysis.replay.observed import Observed

_KEPT_RATES = 3  # each holds nine numbers a pass


class Change(NamedTuple):
    """By pass, against what was observed, with a row for each case. The first four are tokens."""

    prefix: Floats
    history: Floats  # carried from earlier passes of the session
    new_input: Floats  # first sent in this pass
    output: Floats
    added_passes: Floats  # for searches that were not observed, each a further reading of the prompt
    follows_removed: Flags  # the pass before it only searched, and is gone

    @classmethod
    def none(cls, passes: int) -> "Change":
        zeros = np.zeros((1, passes))
        return cls(zeros, zeros, zeros, zeros, zeros, zeros > 0)


class _Rates(NamedTuple):
    """By pass: dollars for one token in each part of the prompt, and for whole parts as they were observed."""

    prefix: Floats
    history: Floats
    new_input: Floats
    output: Floats
    prefix_again: Floats  # in an added pass
    history_again: Floats
    bill: Floats
    prompt_again: Floats
    inherited: Floats  # the part of the prompt that the pass before had already sent


class Billing:
    def __init__(self, observed: Observed, prices: Prices) -> None:
        self._observed, self._prices = observed, prices
        split = observed.split
        self._length = length = split.sum(axis=0)
        self._uses_cache = observed.prefix_billed_as != UNCACHED
        self._caches_history = observed.new_input_billed_as == WRITE
        self._reads_history = observed.history_billed_as == READ
        # How many tokens a pass lacks of the cache minimum, in what it caches and in what it reads.
        cached = np.where(self._caches_history, length, split[READ] + split[WRITE])
        self._lacks_to_cache = np.where(self._uses_cache, observed.minimum - cached, -np.inf)
        self._lacks_to_read = np.where(split[READ] > 0, observed.minimum - split[READ], -np.inf)
        self._inherited = _leading(split, np.where(observed.opens, 0, np.roll(length, 1)))
        # Sent again at once, a prompt reads what it read or wrote. An automatic cache holds all, and reports no writes.
        stored = np.where(self._caches_history & (split[WRITE] == 0), length, split[READ] + split[WRITE])
        self._again = np.array([length - stored, stored])
        self._known_rates: dict[bytes, _Rates] = {}

    def cost(self, change: Change) -> Floats:
        """A removed pass keeps its bill, as the first reading of the prompt, which the next no longer pays for."""
        rates = self._rates_after(change)
        carried = change.prefix * rates.prefix + change.history * rates.history
        again = rates.prompt_again + change.prefix * rates.prefix_again + change.history * rates.history_again
        cost: Floats = (
            rates.bill
            + np.where(change.follows_removed, -rates.inherited, carried)
            + change.new_input * rates.new_input
            + change.output * rates.output
            + change.added_passes * again
        )
        return cost

    def _rates_after(self, change: Change) -> _Rates:
        """Rates move only when a prompt crosses the cache minimum or a price tier, so most plans share them."""
        conversation = change.history + change.new_input
        too_short = change.prefix + conversation * self._caches_history < self._lacks_to_cache
        nothing_to_read = change.prefix + change.history * self._reads_history < self._lacks_to_read
        length = self._length + change.prefix + conversation
        crossed = [too_short, nothing_to_read, *(length > start for start in self._prices.tier_starts)]
        keys = np.packbits(np.concatenate(crossed, axis=1), axis=1)
        rates = []
        for row, key in enumerate(map(bytes, keys)):
            if key not in self._known_rates:
                if len(self._known_rates) == _KEPT_RATES:
                    self._known_rates.popitem()
                self._known_rates[key] = self._rates(length[row], too_short[row], nothing_to_read[row])
            rates.append(self._known_rates[key])
        return rates[0] if (keys == keys[0]).all() else _Rates(*np.stack(rates, axis=1))

    def _rates(self, length: Floats, too_short: Flags, nothing_to_read: Flags) -> _Rates:
        observed = self._observed
        listed = self._prices.rates(observed.tariff, length) * observed.served
        write = listed[WRITE] + (listed[WRITE_LONG] - listed[WRITE]) * observed.long_share
        again = np.where(too_short, listed[UNCACHED], [listed[UNCACHED], listed[READ], write])
        first = np.where(nothing_to_read, again[[UNCACHED, WRITE, WRITE]], again)
        again[READ] = np.where(observed.search_rewrites, again[WRITE], again[READ])
        each = np.arange(len(length))
        return _Rates(
            prefix=first[observed.prefix_billed_as, each],
            history=first[observed.history_billed_as, each],
            new_input=first[observed.new_input_billed_as, each],
            output=listed[OUTPUT],
            prefix_again=np.where(self._uses_cache, again[READ], again[UNCACHED]),
            history_again=np.where(self._caches_history, again[READ], again[UNCACHED]),
            bill=(observed.split * first).sum(axis=0) + observed.output * listed[OUTPUT] + observed.apart_usd,
            prompt_again=(self._again * again[:WRITE]).sum(axis=0),
            inherited=(self._inherited * first).sum(axis=0),
        )


def _leading(split: Floats, length: Floats) -> Floats:
    """The split of a prompt's first `length` tokens. Reads come first in a prompt, then writes."""
    read = np.minimum(split[READ], length)
    write = np.minimum(split[WRITE], length - read)
    return np.array([np.minimum(split[UNCACHED], length - read - write), read, write])
