"""The replay summed up for the pin search: what each pin costs to keep, and what each removed search gives back."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.evidence import Flags, Floats, Ints
from toolpin_analysis.plans import Plan
from toolpin_analysis.policy import AgentPolicy
from toolpin_analysis.replay.run import Doubts, Replay


@dataclass(frozen=True)
class Worth:
    """In points of score, over all sessions. A need is a lookup or a round trip, met when all its tools are pinned."""

    upkeep: Floats  # by tool
    tokens: Floats  # by tool: what pinning it adds to the prefix
    gain: Floats  # by need
    per_token: Floats  # by need: further gain for each pinned token, which a removed pass does not read
    need: Ints  # with `tool`: which needs have which tools
    tool: Ints


def pin_worth(replay: Replay, base: Plan, sessions: Flags, policy: AgentPolicy, seconds_each: float) -> Worth:
    """Against `base`, at the rates that hold under it."""
    lookups, ledger, sizes = replay.lookups, replay.ledger, replay.sizes
    course = replay.course(base, Doubts())
    rates = replay.billing.rates_after(course.change)
    counts = sessions[ledger.session] & (ledger.setup >= 0)
    kept, passes = ~course.change.follows_removed_turn, ledger.server_passes + course.change.passes
    context = policy.context_rate * course.requests
    in_prefix = (rates.prefix * kept + rates.prefix_again * passes + context) * counts
    in_history = (rates.history * kept + rates.history_again * passes + context) * counts
    later = replay.so_far(in_history)
    later = later[np.flatnonzero(replay.closes)][np.cumsum(ledger.opens) - 1] - later
    carry = ((rates.news + policy.context_rate + later) * counts)[replay.arrives] * replay.delivered

    tokens = sizes.tokens - sizes.visible
    prefixes = replay.prefixes
    by_layout = np.bincount(replay.layout, in_prefix, prefixes.count)
    upkeep = tokens * np.bincount(prefixes.tool, by_layout[prefixes.layout], len(tokens))
    open_item = ~np.isin(lookups.item_tool, list(base.pins))
    item_carry = sizes.tokens[lookups.item_tool] * carry[lookups.item_lookup] * open_item
    upkeep -= np.bincount(lookups.item_tool, item_carry * lookups.item_needed, len(tokens))

    count, request = len(lookups.request), lookups.request
    unneeded = np.bincount(lookups.item_lookup, item_carry * ~lookups.item_needed, count)
    text = sizes.search_text * (carry - policy.context_rate * replay.requests_left(course)[replay.arrives])
    each = replay.extra_tokens(Doubts()) * carry + text + lookups.output * rates.output[request]
    lookup_gain = (unneeded + course.weight * each) * counts[request]

    first = lookups.trip_lookup
    at = request[first]
    client_side = lookups.own_request[first] | (~lookups.observed[first] & (not replay.habits.server_side))
    rereads = client_side | replay.hosted_search_rereads
    again = rates.prompt_again + course.change.prefix * rates.prefix_again + course.change.history * rates.history_again
    seconds = np.where(np.isnan(lookups.trip_seconds), seconds_each, lookups.trip_seconds)
    trips = course.trips * counts[at]
    trip_gain = trips * (
        again[at] * rereads + policy.second_rate * seconds + policy.context_rate * course.in_context[at] * client_side
    )
    trip_per_token = trips * (rates.prefix_again[at] * rereads + policy.context_rate * client_side)

    # A trip that holds a fruitless search stays whatever is pinned.
    stays = np.bincount(lookups.trip + 1, ~replay.has_need, len(first) + 1) > 0
    stays[0] = True
    wanted = lookups.item_needed & open_item & counts[request][lookups.item_lookup]
    lookup, tool = lookups.item_lookup[wanted], lookups.item_tool[wanted]
    trip = lookups.trip[lookup]
    goes = ~stays[trip + 1]
    return Worth(
        upkeep,
        tokens,
        gain=np.concatenate([lookup_gain, trip_gain]),
        per_token=np.concatenate([np.zeros(count), trip_per_token]),
        need=np.concatenate([lookup, count + trip[goes]]),
        tool=np.concatenate([tool, tool[goes]]),
    )
