"""How long one search takes: measured where it can be, else estimated, else assumed."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.fleet import Peers
from toolpin_analysis.estimate.passes import PassTable
from toolpin_analysis.model.evidence import Evidence, Floats
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.stats import ranges

ASSUMED_SECONDS = Figure(3.5, 1.0, 7.0, "assumed")  # the median search turn in the public axi recordings
_QUERY_TOKENS, _QUERY_TOKENS_SD = 60.0, 20.0  # a guess at writing one search, until the log says otherwise
_FEWEST_TIMED, _FEWEST_FOR_FIT = 5, 15  # guesses, which the simulator bears out
_MOST_FOR_FIT = 3000  # more would only take longer
_SHORT_TURN_TOKENS = 150  # a guess at the output of a turn that is as quick as a search
_HUBER_DEVIATIONS, _HUBER_ROUNDS, _HUBER_SETTLED = 2.0, 40, 1e-4
# Guesses at a 90% range, as multiples: of the quickest and slowest peer, of the agent's short turns, and of a fit.
_LIKE_PEERS, _LIKE_SHORT_TURNS, _FIT_BIAS = (0.7, 1.4), (0.5, 2.0), (0.05, 0.1)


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
    calls = np.bincount(evidence.calls.request, minlength=len(count))
    rows = np.flatnonzero((calls > 0) & ~np.isnan(output))[-_MOST_FOR_FIT:]
    if np.count_nonzero(count[rows]) < _FEWEST_FOR_FIT or np.count_nonzero(count[rows] == 0) < _FEWEST_FOR_FIT:
        return _QUERY_TOKENS, ranges.Z90 * _QUERY_TOKENS_SD
    design = np.column_stack([np.ones(len(rows)), calls[rows], count[rows]])
    solver = np.linalg.pinv(design)
    fit = solver @ output[rows]
    variance = float(np.sum((solver[-1] * (output[rows] - design @ fit)) ** 2))
    trust = _QUERY_TOKENS_SD**2 / (_QUERY_TOKENS_SD**2 + variance)
    return max(trust * float(fit[-1]) + (1 - trust) * _QUERY_TOKENS, 0), ranges.Z90 * (trust * variance) ** 0.5


def _server_trips(evidence: Evidence) -> Floats:
    searches, requests = evidence.searches, len(evidence.requests.session)
    return np.bincount(searches.request, searches.server_side & searches.round_trip, requests).astype(np.float64)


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
    slopes, error = _fit_latency(features, requests.latency[rows])
    value, query = float(slopes[-1]), abs(float(slopes[0])) * query_error
    if value <= 0 or error > ASSUMED_SECONDS.high - ASSUMED_SECONDS.value:
        return None
    # A robust fit lies below the mean of times that have a long tail.
    return ranges.figure(
        value, [(error, error), (query, query), (value * _FIT_BIAS[0], value * _FIT_BIAS[1])], "estimated"
    )


def _fit_latency(features: Floats, latency: Floats) -> tuple[Floats, float]:
    """The slopes, and half the 90% range of the last. Long requests are noisier, so a second fit weighs them less."""
    scale = np.where(features.std(axis=0) > 0, features.std(axis=0), 1)
    design = np.column_stack([np.ones(len(latency)), (features - features.mean(axis=0)) / scale])
    noise = np.maximum(design @ _huber(design, latency)[0], np.quantile(latency, 0.25))
    design, latency = design / noise[:, None], latency / noise
    slopes, limit = _huber(design, latency)
    residual = latency - design @ slopes
    pull = np.clip(residual, -limit, limit) / np.mean(np.abs(residual) <= limit)
    return slopes[1:] / scale, float(ranges.Z90 * np.linalg.norm(np.linalg.pinv(design)[-1] * pull) / scale[-1])


def _huber(design: Floats, target: Floats) -> tuple[Floats, float]:
    """Huber's regression by reweighted least squares: the slopes, and the residual that marks an outlier."""
    weight, limit = np.ones(len(target)), np.inf
    for _ in range(_HUBER_ROUNDS):
        weighted = design.T * weight
        slopes = np.linalg.pinv(weighted @ design) @ (weighted @ target)
        residual = np.abs(target - design @ slopes)
        limit = max(_HUBER_DEVIATIONS * float(np.sqrt(np.mean(np.minimum(residual, limit) ** 2))), 1e-9)
        weight, before = limit / np.maximum(residual, limit), weight
        if np.abs(weight - before).max() < _HUBER_SETTLED:
            break
    return slopes, limit


def _borrowed(evidence: Evidence, passes: PassTable, peers: Peers) -> Timing:
    requests = evidence.requests
    short = (requests.latency / passes.count)[
        (requests.output / passes.count <= _SHORT_TURN_TOKENS) & (requests.latency > 0)
    ]
    if "output_partial" in evidence.gaps:
        short = short[:0]  # long turns would pass for short ones
    if elsewhere := peers.seconds:
        mean = Figure(elsewhere.mean, elsewhere.least * _LIKE_PEERS[0], elsewhere.most * _LIKE_PEERS[1], "estimated")
    elif len(short) >= _FEWEST_FOR_FIT:
        turn = float(np.minimum(short, np.quantile(short, 0.95)).mean())
        mean = Figure(turn, turn * _LIKE_SHORT_TURNS[0], turn * _LIKE_SHORT_TURNS[1], "estimated")
    else:
        mean = ASSUMED_SECONDS
    return Timing(mean, mean)
