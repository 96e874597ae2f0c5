"""How an agent would search for a tool that it has so far had loaded."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.fleet import Peers, SearchRecord, Spread
from toolpin_analysis.estimate.passes import number_passes
from toolpin_analysis.estimate.timing import own_timing, search_output_tokens
from toolpin_analysis.link import columns
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.platforms.apis import NAMESPACE_SIZE

_FRUITFUL_SHARE = 0.58  # in the public axi recordings
_DEFAULT_HITS = 5  # what a search returns unless the model asks for more, in Anthropic's API and Claude Code
# A search may load only the function that it was for, or its whole namespace.
NAMESPACE_EXTRA_TOOLS = Figure((NAMESPACE_SIZE - 1) / 2, 0, NAMESPACE_SIZE - 1, "assumed")
_FEWEST_STEPS = 20  # a guess at how many show an agent's own rates
_RATE_ERROR, _EXTRA_ERROR = 0.15, 0.3  # guesses at how far those carry over to tools that were loaded so far
# Loaded tools tend to be used together, so one search may bring several. A guess, checked against the simulator.
_SHARED_SEARCHES = 0.35
_PEER_ERROR = 0.15  # a guess at how far beyond its peers an agent may lie
_MOST_DEAD_ENDS = 0.25  # a guess: one session in four looks for a tool that does not exist


@dataclass(frozen=True)
class SearchRates:
    server_side: bool
    per_step: Figure  # searches for a step that first uses a deferred tool; a low of 0 stands for once a session
    extra_tools: Figure  # loaded by a search beside those it was for
    output_tokens: float  # to write one search
    dead_ends: float  # at most, in a session: searches that no pin removes and that the log cannot have shown


def searches_server_side(evidence: Evidence) -> bool:
    sides = evidence.searches.server_side
    return bool(sides.mean() >= 0.5) if len(sides) else not evidence.profile.client.coding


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
    per_step = Figure(1, 0, 1 / _FRUITFUL_SHARE, "assumed")
    extra = Figure((_DEFAULT_HITS - 1) / 2, 0, _DEFAULT_HITS - 1, "assumed")
    searches = evidence.searches
    if (steps := _steps_served(evidence)) >= _FEWEST_STEPS:
        fruitful, own_extra = float((~searches.fruitless).sum()) / steps, _extra_tools(evidence)
        most = max(len(searches.request) / steps, fruitful * (1 + _RATE_ERROR))
        per_step = Figure(fruitful, fruitful * (1 - _SHARED_SEARCHES), most, "estimated")
        extra = Figure(own_extra, own_extra * (1 - _EXTRA_ERROR), own_extra * (1 + _EXTRA_ERROR), "estimated")
    else:
        per_step = _narrowed(per_step, peers.per_step)
        extra = _narrowed(extra, peers.extra_tools)
    written = evidence.requests.output[searches.request[searches.round_trip & ~searches.server_side]]
    written = written[~np.isnan(written)]
    output_tokens = float(np.median(written)) if len(written) else search_output_tokens(evidence)[0]
    could_search = any(setup.strategy == "search" for setup in evidence.setups)
    return SearchRates(
        searches_server_side(evidence), per_step, extra, output_tokens, 0 if could_search else _MOST_DEAD_ENDS
    )


def _narrowed(default: Figure, seen: Spread | None) -> Figure:
    """The default counts as one more agent, so a single peer moves the range only halfway."""
    if not seen:
        return default
    shown = (seen.mean, seen.least * (1 - _PEER_ERROR), seen.most * (1 + _PEER_ERROR))
    value, low, high = (
        seen.weight * theirs + (1 - seen.weight) * ours
        for theirs, ours in zip(shown, (default.value, default.low, default.high), strict=True)
    )
    return Figure(value, low, high, "estimated")


def _steps_served(evidence: Evidence) -> int:
    """Requests that first called a tool which a search had loaded."""
    session, calls, found = evidence.requests.session, evidence.calls, evidence.found
    needed = (session[evidence.searches.request[found.search]] << 32 | found.tool)[found.needed]
    return len(columns.unique(calls.request[columns.lookup(session[calls.request] << 32 | calls.tool, needed)]))


def _extra_tools(evidence: Evidence) -> float:
    found, fruitless = evidence.found, evidence.searches.fruitless
    return float((found.new & ~found.needed & ~fruitless[found.search]).sum() / max((~fruitless).sum(), 1))
