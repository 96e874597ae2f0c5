"""How an agent would search for a tool that it has so far had loaded."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.fleet import Peers, SearchRecord, Spread
from toolpin_analysis.estimate.passes import number_passes
from toolpin_analysis.estimate.timing import own_timing, search_output_tokens
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Ints
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.platforms.apis import NAMESPACE_SIZE
from toolpin_analysis.stats.arrays import sorted_distinct

# A search may load only the function that it was for, or its whole namespace.
NAMESPACE_EXTRA_TOOLS = Figure((NAMESPACE_SIZE - 1) / 2, 0, NAMESPACE_SIZE - 1, "assumed")
_FEWEST_STEPS = 20  # a guess at how many show an agent's own rates


@dataclass(frozen=True)
class SearchRates:
    server_side: bool
    per_step: Figure  # searches for a step that first uses a deferred tool; a low of 0 stands for once a session
    extra_tools: Figure  # loaded by a search beside those it was for
    output_tokens: float  # to write one search
    dead_ends: float  # at most, in a session: searches that no pin removes and that the log cannot have shown


def searches_server_side(evidence: Evidence) -> bool:
    sides, has_bridge = evidence.searches.server_side, any(setup.bridge for setup in evidence.setups)
    return bool(sides.mean() >= 0.5) if len(sides) else not (evidence.profile.client.coding or has_bridge)


def search_record(evidence: Evidence) -> SearchRecord:
    timing, steps = own_timing(evidence, number_passes(evidence)), _steps_served(evidence)
    enough = steps >= _FEWEST_STEPS
    return SearchRecord(
        evidence.model,
        searches_server_side(evidence),
        timing.mean.value if timing and timing.mean.high < 2 * timing.mean.value else None,
        len(evidence.searches.request) / steps if enough else None,
        _extra_tools(evidence) if enough else None,
    )


def estimate_search_rates(evidence: Evidence, peers: Peers) -> SearchRates:
    per_step, extra = priors.SEARCHES_PER_STEP.figure(), priors.EXTRA_TOOLS.figure()
    searches = evidence.searches
    if (steps := _steps_served(evidence)) >= _FEWEST_STEPS:
        own = priors.SEARCHES_OVER_OWN_RATE.figure(float((~searches.fruitless).sum()) / steps)
        # A search that serves several steps would be made anyway, so one more step adds only the other kind.
        added = _searches_for_one_step(evidence) / steps
        per_step = Figure(added, min(added, own.low), max(len(searches.request) / steps, own.high), "estimated")
        extra = priors.EXTRA_TOOLS_OVER_OWN_RATE.figure(_extra_tools(evidence), "estimated")
    else:
        per_step = _narrowed(per_step, peers.per_step)
        extra = _narrowed(extra, peers.extra_tools)
    written = evidence.requests.output[searches.request[searches.round_trip & ~searches.server_side]]
    written = written[written <= priors.SHORT_TURN_TOKENS.value]
    output_tokens = float(np.median(written)) if len(written) else search_output_tokens(evidence)[0]
    could_search = any(setup.strategy == "search" for setup in evidence.setups)
    dead_ends = 0 if could_search else priors.DEAD_ENDS_PER_SESSION.high
    return SearchRates(searches_server_side(evidence), per_step, extra, output_tokens, dead_ends)


def _narrowed(default: Figure, seen: Spread | None) -> Figure:
    """The default counts as one more agent, so a single peer moves the range only halfway."""
    if not seen:
        return default
    shown = (seen.mean, seen.least * priors.RATES_OVER_PEERS.low, seen.most * priors.RATES_OVER_PEERS.high)
    value, low, high = (
        seen.weight * theirs + (1 - seen.weight) * ours
        for theirs, ours in zip(shown, (default.value, default.low, default.high), strict=True)
    )
    return Figure(value, low, high, "estimated")


def _steps_served(evidence: Evidence) -> int:
    return len(sorted_distinct(_step_of_needs(evidence)))


def _searches_for_one_step(evidence: Evidence) -> int:
    served = sorted_distinct(evidence.found.search[evidence.found.needed] << 32 | _step_of_needs(evidence))
    return int((np.bincount(served >> 32) == 1).sum())


def _step_of_needs(evidence: Evidence) -> Ints:
    """For each tool that a search was needed for, the request that first called it."""
    session, calls, found = evidence.requests.session, evidence.calls, evidence.found
    searching = session[evidence.searches.request[found.search[found.needed]]]
    steps: Ints = calls.request[evidence.first_call_of(searching, found.tool[found.needed])]
    return steps


def _extra_tools(evidence: Evidence) -> float:
    found, fruitless = evidence.found, evidence.searches.fruitless
    return float((found.new & ~found.needed & ~fruitless[found.search]).sum() / max((~fruitless).sum(), 1))
