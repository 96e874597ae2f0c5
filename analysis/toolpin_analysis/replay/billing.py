"""Pricing each request after a plan has changed what it carries."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.prices import OUTPUT, READ, UNCACHED, WRITE, WRITE_LONG, Prices
from toolpin_analysis.evidence import Flags, Floats
from toolpin_analysis.replay.observed import Observed
from toolpin_analysis.replay.passes import reread


@dataclass(frozen=True)
class Change:
    """By request, against what was observed. The first four are tokens."""

    prefix: Floats
    history: Floats  # carried from earlier requests of the session
    new_input: Floats  # first sent in this request
    output: Floats
    passes: Floats  # added or removed readings of the whole prompt
    follows_removed_turn: Flags


@dataclass(frozen=True)
class Rates:
    """By request: dollars for one token in each part of the prompt, and for whole parts as they were observed."""

    prefix: Floats
    history: Floats
    new_input: Floats
    output: Floats
    prefix_again: Floats  # in a pass that follows the first
    history_again: Floats
    bill: Floats
    prompt_again: Floats
    inherited: Floats  # the part of the prompt that the request before had already sent


class Billing:
    def __init__(self, observed: Observed, prices: Prices) -> None:
        self._observed, self._prices = observed, prices
        self._size = observed.first.sum(axis=0)
        self._uses_cache = observed.prefix_billed_as != UNCACHED
        self._caches_history = observed.new_input_billed_as == WRITE
        self._cached_length = np.where(self._caches_history, self._size, observed.first[READ] + observed.first[WRITE])
        self._inherited = _leading(observed.first, np.where(observed.opens, 0, np.roll(self._size, 1)))
        none = np.zeros(len(self._size))
        self._observed_state = self._state(none, none, none)
        self.rates = self._rates(self._size, *self._observed_state)

    def cost(self, change: Change) -> Floats:
        rates = self.rates_after(change)
        kept = ~change.follows_removed_turn
        passes = self._observed.server_passes + change.passes
        again = change.prefix * rates.prefix_again + change.history * rates.history_again
        cost: Floats = (
            rates.bill
            + np.where(kept, change.prefix * rates.prefix + change.history * rates.history, -rates.inherited)
            + change.new_input * rates.new_input
            + change.output * rates.output
            + change.passes * rates.prompt_again
            + passes * again
        )
        return cost

    def rates_after(self, change: Change) -> Rates:
        """The observed rates, unless the change takes a prompt across the cache minimum or a price tier."""
        state = self._state(change.prefix, change.history, change.new_input)
        size = self._size + change.prefix + change.history + change.new_input
        tiered = max(size.max(), self._size.max()) > self._prices.first_tier
        if not tiered and all(map(np.array_equal, state, self._observed_state)):
            return self.rates
        return self._rates(size, *state)

    def _state(self, prefix: Floats, history: Floats, new_input: Floats) -> tuple[Flags, Flags]:
        """Where nothing can be cached, and where nothing can have been cached before."""
        observed = self._observed
        cached = self._cached_length + prefix + (history + new_input) * self._caches_history
        read = observed.first[READ] + prefix + history * (observed.history_billed_as == READ)
        return self._uses_cache & (cached < observed.minimum), (observed.first[READ] > 0) & (read < observed.minimum)

    def _rates(self, size: Floats, too_short: Flags, nothing_to_read: Flags) -> Rates:
        observed = self._observed
        listed = self._prices.rates(observed.model, size) * observed.served
        write = listed[WRITE] + (listed[WRITE_LONG] - listed[WRITE]) * observed.long_share
        again = np.where(too_short, listed[UNCACHED], [listed[UNCACHED], listed[READ], write])
        first = np.where(nothing_to_read, again[[UNCACHED, WRITE, WRITE]], again)
        request = np.arange(len(size))
        # An automatic cache reports no writes: what it does not read is what the next pass reads.
        stored = np.where(
            self._caches_history & (observed.first[WRITE] == 0), [[0], [1], [0]] * self._size, reread(observed.first)
        )
        return Rates(
            prefix=first[observed.prefix_billed_as, request],
            history=first[observed.history_billed_as, request],
            new_input=first[observed.new_input_billed_as, request],
            output=listed[OUTPUT],
            prefix_again=np.where(self._uses_cache, again[READ], again[UNCACHED]),
            history_again=np.where(self._caches_history, again[READ], again[UNCACHED]),
            bill=(observed.billed * again + observed.first * (first - again)).sum(axis=0)
            + observed.output * listed[OUTPUT],
            prompt_again=(stored * again).sum(axis=0),
            inherited=(self._inherited * first).sum(axis=0),
        )


def _leading(split: Floats, length: Floats) -> Floats:
    """The split of a prompt's first `length` tokens. Reads come first in a prompt, then writes."""
    read = np.minimum(split[READ], length)
    write = np.minimum(split[WRITE], length - read)
    return np.array([np.minimum(split[UNCACHED], length - read - write), read, write])
