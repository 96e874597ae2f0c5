"""How long one search takes: measured where it can be, else estimated, else assumed."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.fleet import Peers
from toolpin_analysis.estimate.latency import fit_latency
from toolpin_analysis.estimate.passes import PassTable
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Floats
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.stats import ranges
from toolpin_analysis.stats.arrays import sums

_FEWEST_TIMED, _FEWEST_FOR_FIT = 5, 15  # guesses, which the simulator bears out
_MOST_FOR_FIT = 3000  # more would only take longer


@dataclass(frozen=True)
class Timing:
    mean: Figure  # for totals
    median: Figure
    p90: Figure | None = None
    timed: int = 0


def time_searches(evidence: Evidence, passes: PassTable, peers: Peers) -> Timing:
    return own_timing(evidence, passes) or _borrowed(evidence, passes, peers)


def own_timing(evidence: Evidence, passes: PassTable) -> Timing | None:
    seconds = evidence.searches.seconds[~np.isnan(evidence.searches.seconds)]
    if len(seconds) < _FEWEST_TIMED and (fitted := _regressed(evidence, passes)):
        return Timing(fitted, fitted, timed=len(seconds))
    return _measured(seconds) if len(seconds) else None


def _measured(seconds: Floats) -> Timing:
    # A handful of timings cannot show their own spread.
    few_timings = [(seconds.mean() / 2, seconds.mean())] if len(seconds) < _FEWEST_TIMED else []
    median, p90 = (
        ranges.figure(
            float(np.quantile(seconds, share)), [ranges.quantile_spread(seconds, share), *few_timings], "measured"
        )
        for share in (0.5, 0.9)
    )
    mean = ranges.figure(float(seconds.mean()), [ranges.mean_spread(seconds), *few_timings], "estimated")
    return Timing(mean, median, p90, len(seconds))


def search_output_tokens(evidence: Evidence) -> tuple[float, float]:
    """What a server-side search adds to a response's output, and half its 90% range."""
    output, count = evidence.requests.output, _server_trips(evidence)
    assumed, assumed_error = priors.QUERY_TOKENS.value, priors.QUERY_TOKENS.high - priors.QUERY_TOKENS.value
    calls = np.bincount(evidence.calls.request, minlength=len(count))
    rows = np.flatnonzero((calls > 0) & ~np.isnan(output))[-_MOST_FOR_FIT:]
    if np.count_nonzero(count[rows]) < _FEWEST_FOR_FIT or np.count_nonzero(count[rows] == 0) < _FEWEST_FOR_FIT:
        return assumed, assumed_error
    design = np.column_stack([np.ones(len(rows)), calls[rows], count[rows]])
    solver = np.linalg.pinv(design)
    fit = solver @ output[rows]
    variance = float(np.sum((solver[-1] * (output[rows] - design @ fit)) ** 2))
    trust = assumed_error**2 / (assumed_error**2 + ranges.Z90**2 * variance)
    return max(trust * float(fit[-1]) + (1 - trust) * assumed, 0), ranges.Z90 * (trust * variance) ** 0.5


def _server_trips(evidence: Evidence) -> Floats:
    searches, requests = evidence.searches, len(evidence.requests.session)
    return sums(searches.request, searches.server_side & searches.round_trip, requests)


def _regressed(evidence: Evidence, passes: PassTable) -> Figure | None:
    """The time that a server-side search adds to a request: writing the query, the pause, and reading the results."""
    requests, count = evidence.requests, _server_trips(evidence)
    query_tokens, query_error = search_output_tokens(evidence)
    # A second pass's input is part of what a search costs, so each request counts its prompt once.
    cached, ran_calls = np.nan_to_num(requests.cache_read) / passes.count, np.bincount(passes.request, passes.ran_call)
    answer = requests.output - count * query_tokens
    features = np.column_stack(
        [answer, (passes.prompt - cached) * (1 + ran_calls), cached * (1 + ran_calls), ran_calls, count]
    )
    usable = ~np.isnan(features).any(axis=1) & (requests.latency > 0)
    # Where the provider runs the tools, every request may search, and then those with more are set against the rest.
    few = 0 if (usable & (count == 0)).sum() >= _FEWEST_FOR_FIT else count.mean()
    groups = [np.flatnonzero(usable & side)[-_MOST_FOR_FIT:] for side in (count > few, count <= few)]
    if min(map(len, groups)) < _FEWEST_FOR_FIT:
        return None
    rows = np.concatenate(groups)
    features = features[rows]
    # What moves only with the number of searches is part of their cost, and a fit would share the time out at random.
    counts = np.column_stack([np.ones(len(rows)), features[:, -1]])
    free = features[:, :-1] - counts @ np.linalg.pinv(counts).dot(features[:, :-1])
    features[:, :-1] *= np.abs(free).max(axis=0) > 0.5
    try:
        slopes, error = fit_latency(features, requests.latency[rows])
    except ValueError:  # scikit-learn raises this when its optimiser finds no way down.
        return None
    value, query = float(slopes[-1]), abs(float(slopes[0])) * query_error
    if value <= 0 or error > priors.SEARCH_SECONDS.high - priors.SEARCH_SECONDS.value:
        return None
    bias = priors.SECONDS_OVER_FIT.figure(value)
    spreads = [(error, error), (query, query), ranges.spread_of(value, (bias.low, bias.high))]
    return ranges.figure(value, spreads, "estimated")


def _borrowed(evidence: Evidence, passes: PassTable, peers: Peers) -> Timing:
    requests = evidence.requests
    short = (requests.latency / passes.count)[
        (requests.output / passes.count <= priors.SHORT_TURN_TOKENS.value) & (requests.latency > 0)
    ]
    if "output_partial" in evidence.gaps:
        short = short[:0]  # long turns would pass for short ones
    if elsewhere := peers.seconds:
        over = priors.SECONDS_OVER_PEERS
        mean = Figure(elsewhere.mean, elsewhere.least * over.low, elsewhere.most * over.high, "estimated")
    elif len(short) >= _FEWEST_FOR_FIT:
        turn = float(np.minimum(short, np.quantile(short, 0.95)).mean())
        mean = priors.SECONDS_OVER_SHORT_TURNS.figure(turn, "estimated")
    else:
        mean = priors.SEARCH_SECONDS.figure()
    return Timing(mean, mean)
