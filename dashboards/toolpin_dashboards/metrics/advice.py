"""Gauges for the last analysis. An unknown figure has no series, and the score has none at all: it is not money."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time
from heapq import nlargest
from itertools import chain

from msgspec.structs import asdict

from toolpin_analysis.configs import pinned
from toolpin_analysis.model.activity import Period
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.result import AgentResult, CohortResult, Result
from toolpin_analysis.ranking import by_gain
from toolpin_dashboards.metrics import changes, experiments
from toolpin_dashboards.metrics.samples import Sample, label

TOP_TOOLS = 10
MAX_PINS = 20  # an agent that defers little has hundreds of tools "pinned"
MAX_LABEL_LENGTH = 256

DESCRIPTIONS = {
    "last_analysis_timestamp_seconds": "When the last analysis ran.",
    "agents": "Agents in the last analysis.",
    "generated_traffic": "1 when the traffic is the demo's.",
    "agent_info": "An agent's team, host and model.",
    "sessions": "Sessions in the analysis window.",
    "catalog_tools": "Tools offered in the setup now in use, by how they are loaded.",
    "findings": "Findings in the last analysis, by code.",
    "strategy_info": "The strategy in use, the one recommended, and the one that vendor guidance suggests.",
    "switch_recommended": "1 when a change between load_all and search is advised.",
    "pin_change_recommended": "1 when search should stay but with other pins.",
    "change_worth_alerting": "1 when the advised change passes min_weekly_gain and is not on hold.",
    "gain_rank": "Place among the agents whose lead cohort should change; 1 gains the most in a week.",
    "hold_until_timestamp_seconds": "When the hold on an agent's advice ends.",
    "pin_info": "A pinned tool or server: current, recommended, or a candidate that the verdict does not advise.",
    "cohort_info": "A cohort's strategy in use and the one recommended, and whether the agent's own series are its.",
    "cohort_sessions": "A cohort's sessions in the analysis window.",
    "cohort_change_recommended": "1 when a change of strategy or pins is advised for a cohort.",
    "cohort_change_worth_alerting": "1 when that change passes min_weekly_gain and is not on hold.",
    "cohort_pin_info": "A tool or server that is recommended as a pin for a cohort.",
    "cohort_weekly_saving_usd": "Billed dollars, at list price, that a cohort's advised change saves in a week.",
    "cohort_weekly_saving_search_seconds": "Waiting for searches that a cohort's advised change saves in a week.",
    "cohort_weekly_saving_context_tokens": "Definition tokens that a cohort's advised change saves in a week.",
    "cohort_gain_rank": "Place among the cohorts of all agents that should change; 1 gains the most in a week.",
    "cohort_session_cost_usd": "A cohort's cost at list price as it runs, mean over sessions.",
    "cohort_success_ratio": "Share of a cohort's outcomes in the analysis window that are successes.",
    "cohort_findings": "1 for each code of finding that a cohort has.",
    "weekly_saving_usd": "Billed dollars, at list price, that the advised change saves in a week.",
    "weekly_saving_search_seconds": "Waiting for searches that the advised change saves in a week.",
    "weekly_saving_context_tokens": "Definition tokens, summed over requests, that the advised change saves in a week.",
    "strategy_definition_tokens": "Tool definitions in context under a strategy, mean over requests.",
    "strategy_first_prompt_tokens": "Size of the first prompt under a strategy, median over sessions.",
    "strategy_session_cost_usd": "Cost at list price under a strategy, mean over sessions.",
    "strategy_session_searches": "Searches under a strategy, mean over sessions.",
    "strategy_session_search_seconds": "Waiting for searches under a strategy, mean over sessions.",
    "search_median_seconds": "Median wait for one search over the analysis window.",
    "tool_calls": "Calls in the analysis window, for the most called tools.",
    "tool_reach_ratio": "Share of sessions that call a tool, for the most called tools.",
    "last_request_timestamp_seconds": "When the latest analysed request began.",
    "longest_pause_seconds": "Longest time between two requests in the analysis window.",
    "period_requests": "Requests in the last 24 hours (recent) or the 7 days before them (baseline).",
    "period_cache_hit_ratio": "Share of prompt tokens read from the cache in a period.",
    "period_searches": "Searches in a period, by outcome; unused and empty ones are fruitless.",
    "period_timed_searches": "Searches with a measured wait in a period.",
    "period_search_median_seconds": "Median measured wait for one search in a period.",
    **experiments.DESCRIPTIONS,
    **changes.DESCRIPTIONS,
}


class AdviceText:
    """Keeps each agent's lines while its result stays the same: writing a whole fleet's takes over a second."""

    def __init__(self, max_agents: int) -> None:
        self._max_agents = max_agents
        self._written: dict[str, tuple[AgentResult, dict[str, str]]] = {}

    def of(self, result: Result) -> str:
        # Past the limit, the agents that have been idle the longest go.
        shown = {each.agent for each in nlargest(self._max_agents, result.agents, key=lambda each: each.last_seen)}
        agents = [each for each in result.agents if each.agent in shown]
        self._written = {each.agent: (each, self._lines_of(each)) for each in agents}
        parts = [_lines(_fleet(result, agents)), *(lines for _, lines in self._written.values())]
        return "".join(
            f"# HELP toolpin_{name} {description}\n# TYPE toolpin_{name} gauge\n{samples}"
            for name, description in DESCRIPTIONS.items()
            if (samples := "".join([part[name] for part in parts if name in part]))
        )

    def _lines_of(self, agent: AgentResult) -> dict[str, str]:
        earlier = self._written.get(agent.agent)
        return earlier[1] if earlier and earlier[0] == agent else _lines(_agent(agent))


def _lines(samples: Iterable[Sample]) -> dict[str, str]:
    """By metric."""
    lines: dict[str, str] = defaultdict(str)
    for name, value, labels in samples:
        if value is not None:
            known = ",".join(label(key, text[:MAX_LABEL_LENGTH]) for key, text in sorted(labels.items()) if text)
            lines[name] += f"toolpin_{name}{known and f'{{{known}}}'} {float(value)!r}\n"
    return lines


def _fleet(result: Result, agents: list[AgentResult]) -> Iterator[Sample]:
    yield "last_analysis_timestamp_seconds", result.analyzed_at.timestamp(), {}
    yield "agents", len(result.agents), {}
    yield "generated_traffic", result.generated, {}
    yield from changes.totals(result)
    cohorts = sorted((each for agent in agents for each in agent.cohorts if each.verdict.change), key=by_gain)
    for rank, cohort in enumerate(cohorts, start=1):
        yield (
            "cohort_gain_rank",
            rank,
            {"agent": cohort.agent, "model": cohort.model, "environment": cohort.environment},
        )
    leads = sorted((agent.lead for agent in agents if agent.lead.verdict.change), key=by_gain)
    for rank, lead in enumerate(leads, start=1):
        yield "gain_rank", rank, {"agent": lead.agent}


def _agent(agent: AgentResult) -> Iterator[Sample]:
    own = [part(agent) for part in (_identity, _tools, _activity, _cohorts, experiments.samples, changes.samples)]
    for name, value, labels in chain(*own, *(part(agent.lead) for part in (_verdict, _savings, _strategies))):
        yield name, value, {"agent": agent.agent, **labels}


def _identity(agent: AgentResult) -> Iterator[Sample]:
    lead = agent.lead
    yield "agent_info", 1, {"team": agent.team, "host": lead.host, "provider": lead.provider, "model": lead.model}
    yield "sessions", agent.sessions, {}
    codes = [finding.code for finding in agent.findings]
    for code in dict.fromkeys(codes):
        yield "findings", codes.count(code), {"code": code}


def _verdict(cohort: CohortResult) -> Iterator[Sample]:
    verdict = cohort.verdict
    now, advised = verdict.current_strategy, verdict.strategy
    yield "strategy_info", 1, {"current": now, "recommended": advised, "guidance": cohort.guidance.strategy}
    yield "switch_recommended", verdict.change and advised != now, {}
    yield "pin_change_recommended", verdict.change and advised == now, {}
    yield "change_worth_alerting", cohort.worth_alerting, {}
    if verdict.hold:
        ends = datetime.combine(verdict.hold.until, time.min, UTC).timestamp() + 86_400  # the last day counts
        yield "hold_until_timestamp_seconds", ends, {"reason": verdict.hold.reason}
    yield from _pins(cohort)


def _pins(cohort: CohortResult) -> Iterator[Sample]:
    """Only what `toolpin config` would pin counts as recommended."""
    verdict, advised = cohort.verdict, pinned.advised(cohort)
    candidates = pinned.Pinned(tuple(verdict.pins), tuple(verdict.servers or ())) - advised
    staying = {*verdict.pins, *(verdict.servers or ())}
    for setup, some in (("current", pinned.in_use(cohort)), ("recommended", advised), ("candidate", candidates)):
        for unit, names in (("tool", some.tools), ("server", some.servers)):
            # Those that stay come first, or the cut would make a kept pin look like one to add.
            for name in sorted(names, key=lambda name: (name not in staying, name))[:MAX_PINS]:
                yield "pin_info", 1, {"setup": setup, "unit": unit, "name": name}


def _savings(cohort: CohortResult) -> Iterator[Sample]:
    for field in ("cost_usd", "search_seconds", "context_tokens"):
        if figure := getattr(cohort.weekly_saving, field, None):
            name = f"weekly_saving_{field.removeprefix('cost_')}"
            for bound in ("value", "low", "high"):
                yield name, getattr(figure, bound), {"bound": bound, "basis": figure.basis}


def _cohorts(agent: AgentResult) -> Iterator[Sample]:
    for place, cohort in enumerate(agent.cohorts):
        own, verdict = {"model": cohort.model, "environment": cohort.environment}, cohort.verdict
        strategies = {"current": verdict.current_strategy, "recommended": verdict.strategy}
        yield "cohort_info", 1, {**own, **strategies, "lead": "false" if place else "true"}
        yield "cohort_sessions", cohort.sessions, own
        yield "cohort_change_recommended", verdict.change, own
        yield "cohort_change_worth_alerting", cohort.worth_alerting, own
        name, value, labels = _figure("cohort_session_cost_usd", cohort.strategies.current.cost_usd)
        yield name, value, {**own, **labels}
        if cohort.success:
            yield "cohort_success_ratio", cohort.success.successes / cohort.success.outcomes, own
        for code in dict.fromkeys(finding.code for finding in cohort.findings):
            yield "cohort_findings", 1, {**own, "code": code}
        for name, value, labels in (*_pins(cohort), *_savings(cohort)):
            if name.startswith("weekly_saving_") or labels.pop("setup", None) == "recommended":
                yield f"cohort_{name}", value, {**own, **labels}


def _strategies(cohort: CohortResult) -> Iterator[Sample]:
    for strategy, figures in asdict(cohort.strategies).items():
        if figures:
            yield _figure("strategy_definition_tokens", figures.definition_tokens, strategy=strategy)
            yield _figure("strategy_first_prompt_tokens", figures.first_prompt_tokens, strategy=strategy)
            yield _figure("strategy_session_cost_usd", figures.cost_usd, strategy=strategy)
            yield _figure("strategy_session_searches", figures.searches, strategy=strategy)
            yield _figure("strategy_session_search_seconds", figures.search_seconds, strategy=strategy)
    yield _figure("search_median_seconds", cohort.search.seconds)


def _figure(name: str, figure: Figure | None, **labels: str) -> Sample:
    return (name, figure.value, {**labels, "basis": figure.basis}) if figure else (name, None, {})


def _tools(agent: AgentResult) -> Iterator[Sample]:
    offered = [tool.deferred for tool in agent.tools if tool.in_catalog]
    for state, deferred in (("loaded", False), ("deferred", True), ("unknown", None)):
        if deferred in offered:
            yield "catalog_tools", offered.count(deferred), {"state": state}
    for tool in agent.tools[:TOP_TOOLS]:
        if tool.calls:
            yield "tool_calls", tool.calls, {"tool": tool.name}
            yield "tool_reach_ratio", tool.sessions / agent.sessions, {"tool": tool.name}


def _activity(agent: AgentResult) -> Iterator[Sample]:
    activity = agent.activity
    if activity.last_request is None:
        return
    yield "last_request_timestamp_seconds", activity.last_request, {}
    yield "longest_pause_seconds", activity.longest_pause_seconds, {}
    yield from _period("recent", activity.recent)
    yield from _period("baseline", activity.baseline)


def _period(name: str, period: Period) -> Iterator[Sample]:
    yield "period_requests", period.requests, {"period": name}
    yield "period_cache_hit_ratio", period.cache_hit_ratio, {"period": name}
    if any((outcomes := asdict(period.searches)).values()):
        for outcome, count in outcomes.items():
            yield "period_searches", count, {"period": name, "outcome": outcome}
        yield "period_timed_searches", period.timed_searches, {"period": name}
        yield "period_search_median_seconds", period.search_median_seconds, {"period": name}
