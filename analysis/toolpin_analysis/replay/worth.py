"""The replay summed up for the pin search: what each pin costs to keep, and what each removed search gives back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toolpin_analysis.evidence import Flags, Floats, Ints
from toolpin_analysis.plans import Plan
from toolpin_analysis.policy import AgentPolicy
from toolpin_analysis.replay.run import CENTRAL, Replay


@dataclass(frozen=True)
class Worth:
    """In points of score, over all sessions. A need is a set of tools, and is met when all of them are pinned."""

    upkeep: Floats  # by tool
    tokens: Floats  # by tool: what pinning it adds to the prefix
    gain: Floats  # by need
    per_token: Floats  # by need: further gain for each pinned token, which a removed pass does not read
    need: Ints  # with `tool`: which needs have which tools
    tool: Ints


class _Needs(NamedTuple):
    gain: Floats
    per_token: Floats
    need: Ints
    tool: Ints


def pin_worth(replay: Replay, base: Plan, sessions: Flags, policy: AgentPolicy, seconds_each: float) -> Worth:
    """Against `base`, at the rates that hold under it."""
    summary = _Summary(replay, base, sessions, policy)
    kinds = (summary.lookups(), summary.trips(seconds_each), summary.counted_twice())
    offsets = np.cumsum([0, *(len(kind.gain) for kind in kinds)])
    return Worth(
        upkeep=summary.upkeep(),
        tokens=replay.sizes.tokens - replay.sizes.visible,
        gain=np.concatenate([kind.gain for kind in kinds]),
        per_token=np.concatenate([kind.per_token for kind in kinds]),
        need=np.concatenate([kind.need + offset for kind, offset in zip(kinds, offsets, strict=False)]),
        tool=np.concatenate([kind.tool for kind in kinds]),
    )


class _Summary:
    def __init__(self, replay: Replay, base: Plan, sessions: Flags, policy: AgentPolicy) -> None:
        self._replay, self._policy, self._steps = replay, policy, replay.steps(base)
        lookups, observed, change = replay.lookups, replay.observed, self._steps.change
        self._rates = rates = replay.billing(base).rates_after(change)
        self._counts = sessions[observed.session] & (observed.setup >= 0)
        kept, passes = ~change.follows_removed_turn, observed.server_passes + change.passes
        context = policy.context_rate * self._steps.requests
        self._in_prefix = (rates.prefix * kept + rates.prefix_again * passes + context) * self._counts
        so_far = replay.so_far((rates.history * kept + rates.history_again * passes + context) * self._counts)
        later = so_far[replay.closes][np.cumsum(observed.opens) - 1] - so_far
        # What one token costs from the request where a lookup's results arrive to the end of the session.
        self._carry = ((rates.new_input + policy.context_rate + later) * self._counts)[
            replay.arrives
        ] * replay.delivered
        unpinned = ~np.isin(lookups.item_tool, list(base.pins)) & self._counts[lookups.request][lookups.item_lookup]
        self._item_carry = replay.sizes.tokens[lookups.item_tool] * self._carry[lookups.item_lookup] * unpinned
        wanted = np.flatnonzero(lookups.item_needed & unpinned)
        wanted = wanted[np.argsort(lookups.item_lookup[wanted], kind="stable")]
        self._lookup, self._tool = lookups.item_lookup[wanted], lookups.item_tool[wanted]

    def upkeep(self) -> Floats:
        """A pinned tool is in every prefix, and no longer in the results of any search."""
        replay, prefixes = self._replay, self._replay.prefixes
        tokens = replay.sizes.tokens - replay.sizes.visible
        by_layout = np.bincount(replay.layout, self._in_prefix, prefixes.count)
        kept: Floats = tokens * np.bincount(prefixes.tool, by_layout[prefixes.layout], len(tokens))
        alive = self._steps.weight[replay.lookups.item_lookup] > 0
        return kept - np.bincount(replay.lookups.item_tool, self._item_carry * alive, len(tokens))

    def lookups(self) -> _Needs:
        """A removed search takes its other results and its own text with it."""
        replay, lookups = self._replay, self._replay.lookups
        others = np.bincount(lookups.item_lookup, self._item_carry * ~lookups.item_needed, len(lookups.request))
        as_context = self._policy.context_rate * replay.requests_left(self._steps)[replay.arrives]
        each = (
            replay.extra_tokens(CENTRAL) * self._carry
            + replay.sizes.search_text * (self._carry - as_context)
            + lookups.output * self._rates.output[lookups.request]
        )
        return _Needs(others + self._steps.weight * each, np.zeros(len(each)), self._lookup, self._tool)

    def trips(self, seconds_each: float) -> _Needs:
        replay, lookups, steps, rates = self._replay, self._replay.lookups, self._steps, self._rates
        first, policy = lookups.trip_lookup, self._policy
        at = lookups.request[first]
        client_side = lookups.own_request[first] | (~lookups.observed[first] & (not replay.search_rates.server_side))
        rereads = client_side | replay.hosted_search_rereads
        change = steps.change
        again = rates.prompt_again + change.prefix * rates.prefix_again + change.history * rates.history_again
        seconds = np.where(np.isnan(lookups.trip_seconds), seconds_each, lookups.trip_seconds)
        context = policy.context_rate * client_side
        gain = again[at] * rereads + policy.second_rate * seconds + context * steps.in_context[at]
        # A trip that holds a fruitless search stays whatever is pinned.
        stays = np.append(np.isin(np.arange(len(first)), lookups.trip[~replay.has_need]), True)
        trip = lookups.trip[self._lookup]
        per_token = rates.prefix_again[at] * rereads + context
        return _Needs(steps.trips * gain, steps.trips * per_token, trip[~stays[trip]], self._tool[~stays[trip]])

    def counted_twice(self) -> _Needs:
        """A search's other result is saved by its own pin or by removing the search, but not by both."""
        lookups = self._replay.lookups
        sizes = np.bincount(self._lookup, minlength=len(lookups.request))
        others = np.flatnonzero(~lookups.item_needed & (self._item_carry > 0) & (sizes[lookups.item_lookup] > 0))
        size, start = sizes[lookups.item_lookup[others]], np.searchsorted(self._lookup, lookups.item_lookup[others])
        own = np.arange(len(others))
        shared = np.repeat(start - (np.cumsum(size) - size), size) + np.arange(size.sum())
        tool = np.concatenate([lookups.item_tool[others], self._tool[shared]])
        return _Needs(-self._item_carry[others], np.zeros(len(others)), np.append(own, np.repeat(own, size)), tool)
