"""What fixing a finding would save in a mean session."""

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.estimate.prices import OUTPUT, READ, UNCACHED
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.advice import Saving
from toolpin_analysis.model.evidence import Flags, Floats, Ints
from toolpin_analysis.model.figure import Basis, Figure, weakest
from toolpin_analysis.stats import ranges
from toolpin_analysis.stats.arrays import sorted_distinct, sums

# The least error of an amount that is worked out and not read off a bill.
_ESTIMATE_ERROR = 0.1


def of_dollars(agent: AgentView, request: Ints, usd: Floats, sessions: Flags | None = None) -> Saving:
    return _saving(agent, sessions, usd=_by_session(agent, request, usd))


def of_searches(agent: AgentView, chosen: Flags) -> Saving:
    """The replay without these searches, for sessions on the setup now in use. What they loaded is still loaded."""
    replay, timing = agent.forecast.replay, agent.estimates.timing.mean
    loading, was = replay.loading(None), replay.run(None)
    times = loading.times.copy()
    times[np.flatnonzero(chosen[replay.lookups.search])] = 0
    [run] = replay.play(replace(loading, times=times))
    untimed = was.untimed_trips - run.untimed_trips
    seconds = was.timed_seconds - run.timed_seconds + untimed * timing.value
    error = untimed.sum() * (timing.high - timing.low) / 2 / max(seconds.sum(), 1e-9)
    basis = timing.basis if untimed.any() else "measured"
    return _saving(agent, agent.sessions_now & replay.sessions, was.cost - run.cost, seconds, basis=basis, error=error)


def of_calls(agent: AgentView, chosen: Flags) -> Saving:
    """Each turn whose calls were all among the chosen ones was made for nothing."""
    calls = agent.evidence.calls
    request = sorted_distinct(calls.request[chosen])
    request = request[~np.isin(request, calls.request[~chosen])]
    output = agent.evidence.requests.output[request] * agent.rates[OUTPUT, request]
    return of_dollars(agent, request, _reading(agent, request) + np.nan_to_num(output))


def of_definitions(agent: AgentView, removed: Floats) -> Saving:
    """With `removed` tokens taken from each tool's definition, for sessions on the setup now in use."""
    sizes, replay = agent.estimates.sizes, agent.forecast.replay
    was, [run] = replay.run(None), replay.play(replay.loader.with_sizes(sizes.tokens - removed))
    touched = removed > 0
    error = (sizes.high - sizes.low)[touched].sum() / max(2 * sizes.tokens[touched].sum(), 1)
    return _saving(
        agent,
        agent.sessions_now & replay.sessions,
        usd=was.cost - run.cost,
        tokens=was.definition_tokens - run.definition_tokens,
        basis=weakest("estimated", sizes.basis(touched)),
        error=max(error, _ESTIMATE_ERROR),
    )


def _reading(agent: AgentView, request: Ints) -> Floats:
    """One more reading of each request's prompt. Its cache writes would have been made anyway."""
    requests, rates = agent.evidence.requests, agent.rates[:, request]
    uncached = requests.uncached[request] / agent.passes[request]
    usd: Floats = uncached * rates[UNCACHED] + (agent.context[request] - uncached) * rates[READ]
    return usd


def _by_session(agent: AgentView, request: Ints, values: Floats) -> Floats:
    evidence = agent.evidence
    return sums(evidence.requests.session[request], values, len(evidence.sessions))


def _saving(
    agent: AgentView,
    sessions: Flags | None,
    usd: Floats,
    seconds: Floats | None = None,
    tokens: Floats | None = None,
    basis: Basis = "estimated",
    error: float = _ESTIMATE_ERROR,
) -> Saving:
    """The arrays are by session. `basis` and `error` describe the seconds or the tokens."""
    policy, requests = agent.policy, agent.evidence.requests
    among = np.ones(len(usd), np.bool_) if sessions is None else sessions

    def mean(values: Floats | None, estimated: bool = False) -> Figure | None:
        if values is None or not among.any():
            return None
        value = float(values[among].mean())
        margin = abs(value) * (max(error, _ESTIMATE_ERROR) if estimated else error)
        spreads = [ranges.mean_spread(values[among]), (margin, margin)]
        return ranges.figure(value, spreads, weakest(basis, "estimated") if estimated else basis)

    priced = agent.estimates.prices.known[requests.model] & ~np.isnan(requests.uncached)
    mostly_priced = 2 * (priced & agent.answered).sum() > agent.answered.sum()
    usd = np.nan_to_num(usd)
    nothing = np.zeros_like(usd)
    score = policy.score(usd, nothing if seconds is None else seconds, nothing if tokens is None else tokens)
    return Saving(mean(usd, True) if mostly_priced else None, mean(seconds), mean(tokens), mean(score, True))
