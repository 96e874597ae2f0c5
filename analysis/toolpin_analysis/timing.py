"""How long one search takes: measured where it can be, else estimated, else assumed."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis import ranges
from toolpin_analysis.evidence import Evidence, Floats
from toolpin_analysis.figure import Figure
from toolpin_analysis.fleet import SearchRecord

ASSUMED_SECONDS = Figure(3.5, 1.0, 7.0, "assumed")  # the median search turn in the public axi recordings
_FEWEST_TIMED = 5
_FEWEST_FOR_FIT = 15
_MOST_FOR_FIT = 3000
_SHORT_TURN_TOKENS = 150


@dataclass(frozen=True)
class Timing:
    mean: Figure  # for totals
    median: Figure
    p90: Figure | None = None
    timed: int = 0


def time_searches(evidence: Evidence, peers: list[SearchRecord]) -> Timing:
    return own_timing(evidence) or _borrowed(evidence, peers)


def own_timing(evidence: Evidence) -> Timing | None:
    seconds = evidence.searches.seconds[~np.isnan(evidence.searches.seconds)]
    if len(seconds) < _FEWEST_TIMED and (fitted := _regressed(evidence)):
        return Timing(fitted, fitted, timed=len(seconds))
    return _measured(seconds) if len(seconds) else None


def _measured(seconds: Floats) -> Timing:
    # A handful of timings cannot show their own spread.
    doubt = [(seconds.mean() / 2, seconds.mean())] if len(seconds) < _FEWEST_TIMED else []
    median, p90 = (
        ranges.figure(float(np.quantile(seconds, share)), [ranges.quantile_spread(seconds, share), *doubt], "measured")
        for share in (0.5, 0.9)
    )
    mean = ranges.figure(float(seconds.mean()), [ranges.mean_spread(seconds), *doubt], "estimated")
    return Timing(mean, median, p90, len(seconds))


def _regressed(evidence: Evidence) -> Figure | None:
    """The time that a server-side search adds to a request, beyond what the request's tokens explain."""
    requests, searches = evidence.requests, evidence.searches
    count = np.bincount(searches.request, searches.server_side & searches.round_trip, len(requests.session))
    # A second pass's input is part of what a search costs, so each request counts its prompt once.
    passes = 1 if evidence.api == "responses" else 1 + count
    cached = np.nan_to_num(requests.cache_read)
    features = np.column_stack([requests.output, (requests.prompt - cached) / passes, cached / passes, count])
    usable = ~np.isnan(features).any(axis=1) & ~np.isnan(requests.latency)
    groups = [np.flatnonzero(usable & side)[-_MOST_FOR_FIT:] for side in (count > 0, count == 0)]
    if min(map(len, groups)) < _FEWEST_FOR_FIT:
        return None
    from sklearn.linear_model import HuberRegressor

    rows = np.concatenate(groups)
    features, latency = features[rows], requests.latency[rows]
    features = features[:, features.std(axis=0) > 0]
    scale = features.std(axis=0)
    standard = (features - features.mean(axis=0)) / scale
    model = HuberRegressor(epsilon=2.0, max_iter=500).fit(standard, latency)
    residual = latency - model.predict(standard)
    spread = np.linalg.pinv(standard)[-1]
    value, error = model.coef_[-1] / scale[-1], ranges.Z90 * np.linalg.norm(spread * residual) / scale[-1]
    if value <= 0 or error > ASSUMED_SECONDS.high - ASSUMED_SECONDS.value:
        return None
    return ranges.figure(float(value), [(error, error), (value * 0.05, value * 0.1)], "estimated")


def _borrowed(evidence: Evidence, peers: list[SearchRecord]) -> Timing:
    elsewhere = [peer.seconds for peer in peers if peer.seconds is not None]
    requests = evidence.requests
    short = requests.latency[(requests.output <= _SHORT_TURN_TOKENS) & (requests.latency > 0)]
    if elsewhere:
        mean = Figure(float(np.mean(elsewhere)), min(elsewhere) * 0.7, max(elsewhere) * 1.4, "estimated")
    elif len(short) >= _FEWEST_FOR_FIT:
        turn = float(np.minimum(short, np.quantile(short, 0.95)).mean())
        mean = Figure(turn, turn * 0.5, turn * 2, "estimated")
    else:
        mean = ASSUMED_SECONDS
    return Timing(mean, mean)
