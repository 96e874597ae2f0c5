"""Learning what tools really weigh from how much the prompt grows when a search loads them."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.passes import PassTable
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.platforms import model_of
from toolpin_analysis.stats.ranges import Z90

_MOST_SEARCHES, _MOST_TOOLS, _MOST_ORIGINS, _FITS = 1500, 150, 30, 4  # more would only take longer


@dataclass(frozen=True)
class Calibration:
    tokens: Floats
    defined_error: float  # half the 90% range of the scale of estimates, as a share
    named_error: Floats  # by tool: the same for the tools of its origin that are known only by name
    seen: Flags  # tools whose own size the traffic showed
    search_text: float


def calibrate(
    evidence: Evidence, passes: PassTable, prior: Floats, defined: Flags, named: Flags, origin: Ints, error: float
) -> Calibration:
    """A robust Bayesian fit of growth = intercept + the sizes of the tools loaded.

    A size is its prior times a scale, plus its own deviation. The `defined` tools share one scale, which is the
    tokenizer's and may be off by `error`. Those only `named` have one for each origin, since one server's tools say
    nothing of the size of another's.
    """
    named_error = np.full(len(prior), priors.NAMED_TOOLS_ERROR.value)
    text = priors.SEARCH_TEXT_TOKENS.value
    searched, growth, exact = _growth(evidence, passes)
    found_in = passes.of_search[evidence.found.search]
    loads = (evidence.found.new | evidence.bridge_searches[evidence.found.search]) & np.isin(found_in, searched)
    row, tool = np.searchsorted(searched, found_in[loads]), evidence.found.tool[loads]
    if not (defined | named)[tool].any():
        return Calibration(prior, error, named_error, np.zeros_like(defined), text)

    times = np.bincount(tool[exact[row]], minlength=len(prior)) * (defined | named)
    own = _most_seen(times, _MOST_TOOLS)
    origins = _most_seen(np.bincount(origin[tool], named[tool]), _MOST_ORIGINS)
    scaled = np.vstack([defined, named & (origin == origins[:, None])])
    # Rows turn the unknowns into a change of each tool's size.
    effects = np.vstack([scaled, np.arange(len(prior)) == own[:, None]]) * prior
    design = np.column_stack([*(np.bincount(row, effect[tool], len(searched)) for effect in effects), exact, ~exact])
    deviations = np.where(named[own], priors.NAMED_TOOL_DEVIATION.value, priors.DEFINED_TOOL_DEVIATION.value)
    errors = np.append(error, np.full(len(origins), priors.NAMED_TOOLS_ERROR.value))
    prior_sd = np.concatenate([errors / Z90, deviations, [text, 1e5]])
    surprise = growth - np.bincount(row, prior[tool], len(searched)) - text
    fit, sd = _robust_fit(design, surprise, prior_sd, exact)
    tokens = np.maximum(prior + fit[:-2] @ effects, prior / 20)
    errors = Z90 * sd[: len(scaled)] / np.maximum(1 + fit[: len(scaled)], 0.1)
    named_error = np.where(scaled[1:].any(axis=0), errors[1:] @ scaled[1:], named_error)
    seen = np.isin(np.arange(len(prior)), own)
    return Calibration(tokens, float(errors[0]), named_error, seen, max(text + fit[-2], 0))


def _most_seen(times: Floats | Ints, most: int) -> Ints:
    return np.argsort(-times, kind="stable")[: min(most, np.count_nonzero(times))]


def on_current_tokenizer(evidence: Evidence) -> Flags:
    """By request: its model counts tokens as the agent's current model does, or is unknown."""
    same = [model_of(model).tokenizer == model_of(evidence.model).tokenizer for model in evidence.models]
    return np.array([*same, True])[evidence.requests.model]


def _growth(evidence: Evidence, passes: PassTable) -> tuple[Ints, Floats, Flags]:
    """Passes that searched, the growth that followed, and whether nothing but the search can be in it."""
    requests, searches, reports, at = evidence.requests, evidence.searches, evidence.passes, passes.request

    def has(where: Ints, chosen: Flags | None = None) -> Flags:
        return np.bincount(where, chosen, len(at)) > 0

    hosted = has(passes.of_search, searches.server_side)
    reported = np.append(
        reports.uncached + np.nan_to_num([reports.cache_read, reports.cache_write]).sum(axis=0), np.nan
    )
    length = np.where((passes.count[at] == 1) & ~hosted, passes.prompt[at], reported[passes.reported])
    follows = ~requests.opens_session[1:] & (np.diff(requests.setup) == 0) & (np.diff(requests.model) == 0)
    goes_on = np.append(follows, False)[at] | (np.diff(at, append=-1) == 0)
    step = np.where(goes_on, np.roll(length, -1) - length, np.nan)
    search_turn = has(passes.of_search) & ~has(passes.of_call) & (~hosted | (passes.reported >= 0))
    # Two passes bill the prompt twice and the found tools once; the next request has each once, and a result.
    summed, total = passes.only_searched & (passes.count[at] == 2), 2 * passes.prompt[at]
    streamed = summed & ~np.isnan(requests.first_pass[at])
    following = np.where(np.append(follows, False)[at], np.roll(length, -2), np.nan)
    growth = np.select(
        [search_turn, streamed, summed], [step, total - 2 * requests.first_pass[at], 2 * following - total], np.nan
    )
    answered = ~has(passes.of_search, ~searches.answered)
    usable = np.flatnonzero(answered & (growth > 0) & on_current_tokenizer(evidence)[at])[-_MOST_SEARCHES:]
    return usable, growth[usable], (search_turn | streamed)[usable]


def _robust_fit(design: Floats, target: Floats, prior_sd: Floats, exact: Flags) -> tuple[Floats, Floats]:
    scaled, text = design * prior_sd, priors.SEARCH_TEXT_TOKENS.value
    noise = np.where(exact, text, max(float(np.std(target)), text * 10))
    weight = 1 / noise**2
    for _ in range(_FITS):
        covariance = np.linalg.inv((scaled.T * weight) @ scaled + np.eye(len(prior_sd)))
        fit = covariance @ (scaled.T @ (weight * target))
        residual = target - scaled @ fit
        for group in (exact, ~exact):
            if group.sum() > 5:
                noise[group] = max(1.48 * float(np.median(np.abs(residual[group]))), priors.SEARCH_TEXT_NOISE.value)
        weight = 1 / np.maximum(noise, np.abs(residual) / 2) ** 2
    return fit * prior_sd, np.sqrt(np.diag(covariance)) * prior_sd
