"""What each session cost and did, on the provider's own counts."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.samples import Samples
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.estimate.prices import READ, WRITE, WRITE_LONG, Prices
from toolpin_analysis.model.comparison import Dimension
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, Texts
from toolpin_analysis.model.figure import Basis, weakest
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.replay.forecast import Forecast, forecast_for
from toolpin_analysis.stats.arrays import sorted_distinct

EMPTY_OUTPUT_TOKENS = 5  # a reply with no content still bills its end-of-turn tokens
MIN_SESSIONS_USED = 5
_MOST_WATCHED = 30


class Quantity(NamedTuple):
    label: str
    unit: Dimension
    values: Floats  # by session; NaN where unknown, or the session did nothing
    basis: Basis = "measured"
    bias_margin: Floats | None = None  # how far off each value may be


@dataclass(frozen=True)
class Observations:
    samples: Samples
    quantities: dict[str, Quantity]  # by the code of a measure
    tasks: Texts

    def of(self, chosen: Flags) -> "Observations":
        """Observing is the costly part, so a caller with many comparisons observes once and chooses from that."""
        quantities = {
            code: each._replace(
                values=each.values[chosen], bias_margin=None if each.bias_margin is None else each.bias_margin[chosen]
            )
            for code, each in self.quantities.items()
        }
        return Observations(self.samples.of(chosen), quantities, self.tasks[chosen])


class _Work(NamedTuple):
    """By session: what adds up over a session and its subagents."""

    amounts: dict[str, Floats]
    tool_calls: dict[str, Floats]
    waiting_basis: Basis


def observe(evidence: Evidence, policy: Policy, forecast: Forecast, watched: list[str]) -> Observations:
    """A session's money, waiting, context and calls include those of its subagents."""
    run, requests, work = (
        forecast.replay.run(None),
        evidence.requests,
        _with_subagents(evidence, policy, forecast, watched),
    )
    unanswered = np.bincount(requests.session, requests.served) == 0
    empty = (ended_empty(evidence) | unanswered) & (evidence.sessions.success != 1)

    def of_working(values: Floats, known: Flags | bool = True) -> Floats:
        return np.where(forecast.replay.sessions & ~empty & known, values, np.nan)

    waiting_margin = of_working(work.amounts["waiting_margin"])
    usd, waiting, context = (work.amounts[name] for name in ("usd", "waiting", "context_tokens"))
    priced = work.amounts["unpriced"] == 0
    samples = Samples(
        score=of_working(policy.score(usd, waiting, context), work.amounts["uncounted"] == 0),
        score_bias_margin=policy.second_rate * waiting_margin,
        priced=priced,
        outcome=evidence.sessions.success,
        calls=work.amounts["calls"],
        empty=empty,
        errors=work.amounts["errors"] > 0,
        failed_calls=work.amounts["failed_calls"] > 0,
        tools={name: calls > 0 for name, calls in work.tool_calls.items()},
    )
    searches = of_working(work.amounts["searches"])
    quantities = {
        "first_prompt_tokens": Quantity("First prompt", "tokens", of_working(run.first_prompt), evidence.counts_basis),
        "cost_usd": Quantity("Cost per session", "usd", of_working(usd, priced), evidence.counts_basis),
        "searches": Quantity("Searches per session", "count", searches),
        "search_seconds": Quantity(
            "Waiting for searches", "seconds", of_working(waiting), work.waiting_basis, waiting_margin
        ),
        "model_seconds": Quantity("Model time per session", "seconds", of_working(_model_seconds(evidence))),
    }
    return Observations(samples, quantities, evidence.sessions.task)


def unsampled(evidence: Evidence, policy: Policy, fleet: Fleet = ()) -> Forecast:
    """A sample of the sessions would be drawn anew at each look, which no confidence sequence allows for."""
    every = int(evidence.requests.pass_count.sum())  # The limit counts each pass of a request.
    return forecast_for(evidence, policy.model_copy(update={"max_replay_requests": every}), fleet)


def has_ended(evidence: Evidence, now: float) -> Flags:
    """By session. A log with no times cannot show that one is still open."""
    dated = np.bincount(evidence.requests.session, evidence.requests.dated, len(evidence.sessions)) > 0
    ended: Flags = evidence.sessions.ended(now) | ~dated
    return ended


def cut_off(evidence: Evidence, usual: Flags) -> Flags:
    """By session: it was waiting for a tool when the traffic ends, as in a log that was copied while it ran."""
    requests, calls, last = evidence.requests, evidence.calls, evidence.sessions.last
    closing = np.flatnonzero(np.roll(requests.opens_session, -1))
    waits = np.isin(closing, calls.request[~calls.server_side])
    # Some agents end every session with a call, which the `usual` sessions show.
    telling = 2 * waits[usual].sum() < usual.sum()
    cut: Flags = waits & telling & requests.dated[closing] & ~evidence.sessions.ended(last.max())
    return cut


def lasting_names(evidence: Evidence) -> tuple[list[str], Ints]:
    """Names that stay the same when a tool moves into a namespace, and each tool's index into them."""
    namespaces = {tool.server for tool in evidence.tools if tool.kind == "namespace"}
    members = [tool.member if tool.server in namespaces and tool.unit == "tool" else None for tool in evidence.tools]
    uses = Counter(members)
    own = [name if name and uses[name] == 1 else tool.name for name, tool in zip(members, evidence.tools, strict=True)]
    names, of_tool = np.unique(np.array(own, np.object_), return_inverse=True)
    return names.tolist(), of_tool


def calls_by_name(evidence: Evidence) -> tuple[list[str], Ints]:
    names, of_tool = lasting_names(evidence)
    return names, of_tool[evidence.calls.tool]


def sessions_per_tool(session: Ints, tool: Ints, tools: int) -> Ints:
    return np.bincount(sorted_distinct(session * tools + tool) % max(tools, 1), minlength=tools)


def ended_empty(evidence: Evidence) -> Flags:
    """By session: it was answered, and holds no search, no call and next to no output. Unknown output is not empty."""
    requests = evidence.requests
    answered = requests.served
    active = answered & ~(requests.output <= EMPTY_OUTPUT_TOKENS)
    active[evidence.calls.request] = active[evidence.searches.request] = True
    was_answered, was_active = (
        np.bincount(requests.session, flags, len(evidence.sessions)) for flags in (answered, active)
    )
    empty: Flags = (was_answered > 0) & (was_active == 0)
    return empty


def cold_cache_dollars(evidence: Evidence, prices: Prices, treated: Flags) -> Floats:
    """By session: what its first request lost to a cache that would have been warm, had its arm had all the traffic."""
    requests = evidence.requests
    first = np.flatnonzero(requests.opens_session)
    began, read = requests.time[first], requests.cache_read[first]
    long = requests.cache_write_long[first] > 0
    lifetimes = evidence.by_profile(lambda profile: profile.model.cache_seconds)[first]
    lifetime = np.where(long, lifetimes[:, 1], lifetimes[:, 0])

    def follows_traffic(of: Flags) -> Flags:
        times = np.append(-np.inf, np.sort(requests.time[of[requests.session]]))
        follows: Flags = began - times[np.searchsorted(times, began) - 1] <= lifetime
        return follows

    tokens = np.zeros(len(first))
    for arm in (treated, ~treated):
        cold = arm & (read == 0) & ~follows_traffic(arm) & follows_traffic(~arm)
        # What a warm start reads. Where none was seen, all that the request wrote is the most that it could have.
        warm = read[arm & (read > 0)]
        tokens[cold] = np.median(warm) if len(warm) else np.nan_to_num(requests.cache_write[first][cold])
    rates = prices.rates(requests.model[first], np.nan_to_num(requests.prompt[first]))
    dollars: Floats = tokens * (np.where(long, rates[WRITE_LONG], rates[WRITE]) - rates[READ])
    return dollars


def most_used(groups: list[tuple[Evidence, Flags]]) -> list[str]:
    """The tools to watch: those that most of these sessions call, whichever arm they are in."""
    used: Counter[str] = Counter()
    for evidence, among in groups:
        session, (names, tool) = evidence.requests.session[evidence.calls.request], calls_by_name(evidence)
        counts = sessions_per_tool(session[among[session]], tool[among[session]], len(names))
        used.update(dict(zip(names, counts.tolist(), strict=True)))
    return [name for name, count in used.most_common(_MOST_WATCHED) if count >= MIN_SESSIONS_USED]


def _with_subagents(evidence: Evidence, policy: Policy, forecast: Forecast, watched: list[str]) -> _Work:
    work = _own_work(evidence, forecast, watched)
    for subagent, parent in evidence.subagents():
        theirs = _own_work(subagent, unsampled(subagent, policy), watched)
        for totals, parts in ((work.amounts, theirs.amounts), (work.tool_calls, theirs.tool_calls)):
            for name, values in parts.items():
                totals[name] = totals[name] + np.bincount(parent, values, len(evidence.sessions))
        work = work._replace(waiting_basis=weakest(work.waiting_basis, theirs.waiting_basis))
    return work


def _own_work(evidence: Evidence, forecast: Forecast, watched: list[str]) -> _Work:
    run, timing, requests = forecast.replay.run(None), forecast.estimates.timing.mean, evidence.requests
    call_session = requests.session[evidence.calls.request]

    def per_session(session: Ints, counted: Flags) -> Floats:
        return np.bincount(session[counted], minlength=len(evidence.sessions)).astype(np.float64)

    amounts: dict[str, Floats] = {
        "usd": run.cost,
        "waiting": run.timed_seconds + run.untimed_trips * timing.value,
        "waiting_margin": run.untimed_trips * (timing.high - timing.low) / 2,
        "context_tokens": _context_tokens(evidence, forecast),
        "searches": run.searches,
        "uncounted": np.where(forecast.counted, 0.0, 1.0),
        "unpriced": np.where(forecast.priced, 0.0, 1.0),
        "errors": per_session(requests.session, ~requests.served),
        "calls": per_session(call_session, np.ones(len(call_session), np.bool_)),
        "failed_calls": per_session(call_session, evidence.calls.failed == 1),
    }
    names, called = calls_by_name(evidence)
    index = {name: index for index, name in enumerate(names)}
    tool_calls = {name: per_session(call_session, called == index.get(name, -1)) for name in watched}
    return _Work(amounts, tool_calls, timing.basis if run.untimed_trips.any() else "measured")


def _context_tokens(evidence: Evidence, forecast: Forecast) -> Floats:
    """Definitions and the rest of the counted first prompt, in every request. So a flag that did nothing is no gain."""
    run, sizes = forecast.replay.run(None), forecast.estimates.sizes
    prefixes = forecast.replay.prefixes
    rest = run.first_prompt - prefixes.observed(sizes.tokens)[prefixes.of_setup][evidence.sessions.setup]
    usual = np.nanmedian(rest) if not np.isnan(rest).all() else 0
    tokens: Floats = run.definition_tokens + np.nan_to_num(rest, nan=usual) * run.requests
    return tokens


def _model_seconds(evidence: Evidence) -> Floats:
    """By session: the log's own total, else the sum of its latencies. NaN where any is missing."""
    totals = evidence.totals
    known = ~np.isnan(totals.seconds)
    stated = np.bincount(totals.session[known], totals.seconds[known], len(evidence.sessions))
    return np.where(stated > 0, stated, np.bincount(evidence.requests.session, evidence.requests.latency))
