"""What fixing a finding would save in a mean session."""

import numpy as np

from toolpin_analysis import ranges
from toolpin_analysis.estimate.prices import OUTPUT, READ, UNCACHED
from toolpin_analysis.evidence import Flags, Floats, Ints
from toolpin_analysis.figure import Basis, Figure, weakest
from toolpin_analysis.findings.facts import Facts
from toolpin_analysis.result import Saving

# The least doubt about an amount that is worked out and not read off a bill.
_ESTIMATE_ERROR = 0.1


def of_dollars(facts: Facts, request: Ints, usd: Floats, sessions: Flags | None = None) -> Saving:
    return _saving(facts, sessions, usd=_by_session(facts, request, usd))


def of_searches(facts: Facts, chosen: Flags) -> Saving:
    """For sessions on the setup now in use: the wait, and each round trip's reading of the prompt."""
    searches, timing = facts.evidence.searches, facts.assessment.timing.mean
    trips = chosen & searches.round_trip
    request, untimed = searches.request[trips], np.isnan(searches.seconds[trips])
    rereads = ~searches.server_side[trips] | (facts.passes[request] > 1)
    usd = _reading(facts, request) * rereads + facts.assessment.habits.output_tokens * facts.rates[OUTPUT, request]
    error = untimed.mean() * (timing.high - timing.low) / (2 * timing.value) if untimed.any() and timing.value else 0
    seconds = _by_session(facts, request, facts.search_seconds[trips])
    basis = timing.basis if untimed.any() else "measured"
    return _saving(facts, facts.sessions_now, _by_session(facts, request, usd), seconds, basis=basis, error=error)


def of_calls(facts: Facts, chosen: Flags) -> Saving:
    """Each turn whose calls were all among the chosen ones was made for nothing."""
    calls = facts.evidence.calls
    request = np.setdiff1d(calls.request[chosen], calls.request[~chosen])
    output = facts.evidence.requests.output[request] * facts.rates[OUTPUT, request]
    return of_dollars(facts, request, _reading(facts, request) + np.nan_to_num(output))


def of_definitions(facts: Facts, removed: Floats) -> Saving:
    """With `removed` tokens taken from each tool's definition, for sessions on the setup now in use."""
    sizes, replay = facts.assessment.sizes, facts.assessment.replay
    ledger, lookups, rates = replay.ledger, replay.lookups, replay.billing(None).rates
    prefix = (replay.prefixes.observed(sizes.tokens) - replay.prefixes.observed(sizes.tokens - removed))[replay.layout]
    arriving = (lookups.observed & replay.delivered)[lookups.item_lookup] * removed[lookups.item_tool]
    news = np.bincount(replay.arrives[lookups.item_lookup], arriving, len(prefix))
    earlier = np.cumsum(news) - news
    history = earlier - np.maximum.accumulate(earlier * ledger.opens)
    again = ledger.server_passes * (prefix * rates.prefix_again + history * rates.history_again)
    usd = prefix * rates.prefix + history * rates.history + news * rates.news + again
    in_context, touched = (prefix + history + news) * ledger.served, removed > 0
    error = (sizes.high - sizes.low)[touched].sum() / max(2 * sizes.tokens[touched].sum(), 1)
    return _saving(
        facts,
        facts.sessions_now & replay.sessions,
        usd=np.bincount(ledger.session, usd, len(facts.evidence.sessions)).astype(np.float64),
        tokens=np.bincount(ledger.session, in_context, len(facts.evidence.sessions)).astype(np.float64),
        basis=weakest("estimated", sizes.basis(touched)),
        error=max(error, _ESTIMATE_ERROR),
    )


def _reading(facts: Facts, request: Ints) -> Floats:
    """One more reading of each request's prompt. Its cache writes would have been made anyway."""
    requests, rates = facts.evidence.requests, facts.rates[:, request]
    uncached = requests.uncached[request] / facts.passes[request]
    usd: Floats = uncached * rates[UNCACHED] + (facts.context[request] - uncached) * rates[READ]
    return usd


def _by_session(facts: Facts, request: Ints, values: Floats) -> Floats:
    evidence = facts.evidence
    return np.bincount(evidence.requests.session[request], values, len(evidence.sessions)).astype(np.float64)


def _saving(
    facts: Facts,
    sessions: Flags | None,
    usd: Floats,
    seconds: Floats | None = None,
    tokens: Floats | None = None,
    basis: Basis = "estimated",
    error: float = _ESTIMATE_ERROR,
) -> Saving:
    """The arrays are by session. `basis` and `error` describe the seconds or the tokens."""
    policy, requests = facts.assessment.policy, facts.evidence.requests
    among = np.ones(len(usd), np.bool_) if sessions is None else sessions

    def mean(values: Floats | None, estimated: bool = False) -> Figure | None:
        if values is None or not among.any():
            return None
        value = float(values[among].mean())
        doubt = abs(value) * (max(error, _ESTIMATE_ERROR) if estimated else error)
        spreads = [ranges.mean_spread(values[among]), (doubt, doubt)]
        return ranges.figure(value, spreads, weakest(basis, "estimated") if estimated else basis)

    priced = facts.assessment.prices.known[requests.model] & ~np.isnan(requests.uncached)
    mostly_priced = 2 * (priced & facts.answered).sum() > facts.answered.sum()
    usd = score = np.nan_to_num(usd)
    if seconds is not None:
        score = score + policy.second_rate * seconds
    if tokens is not None:
        score = score + policy.context_rate * tokens
    return Saving(mean(usd, True) if mostly_priced else None, mean(seconds), mean(tokens), mean(score, True))
