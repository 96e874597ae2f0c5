"""From one agent's evidence to its entry in the result."""

from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from toolpin_analysis.advice.decision import Decision, decide
from toolpin_analysis.advice.guidance import vendor_guidance
from toolpin_analysis.advice.namespaces import would_hide
from toolpin_analysis.advice.obstacles import calls_unknown, find_obstacle
from toolpin_analysis.advice.verdict import state_verdict
from toolpin_analysis.cohorts import Cohort, cohort_key, fleet_for, left_out, split_cohorts, with_forerunner
from toolpin_analysis.comparison.changes.latest_change import verify
from toolpin_analysis.comparison.labelled import experiments_of
from toolpin_analysis.comparison.success import success_of
from toolpin_analysis.configs import configs_for
from toolpin_analysis.counts.activity import measure_activity
from toolpin_analysis.counts.gaps import find_gaps
from toolpin_analysis.counts.merged import findings_of_all, usage_of_all
from toolpin_analysis.counts.pace import Pace, Window, measure_pace
from toolpin_analysis.counts.servers import count_tools, idle_servers, server_use
from toolpin_analysis.counts.usage import count_tokens, tool_use
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.estimate.timing import Timing
from toolpin_analysis.findings import find_all
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.plans import LOAD_ALL, NO_PINS, Plan, Plans
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult, CohortResult, CurvePoint, Gap, Saving, SearchUse, Strategies
from toolpin_analysis.replay.forecast import Forecast, forecast_for


def recommend(
    evidence: Evidence,
    policy: Policy,
    fleet: Fleet,
    previous: AgentResult | None,
    window: Window,
    cohorts: list[Cohort] | None = None,
) -> AgentResult:
    """Give `cohorts` where they are split already."""
    policy = policy.for_agent(evidence.agent)
    cohorts = cohorts or split_cohorts(evidence, policy)
    earlier = {cohort_key(each.model, each.environment): each for each in previous.cohorts} if previous else {}
    results = [
        _recommend_cohort(each, policy, fleet_for(each, cohorts, fleet), earlier.get(each.key), window)
        for each in cohorts
    ]
    verification = None
    if (sessions := with_forerunner(evidence, cohorts)) is not None:
        both = evidence.select(sessions)
        before = msgspec.structs.replace(previous.cohorts[0], verification=previous.verification) if previous else None
        verification = verify(both, policy, forecast_for(both, policy, fleet), before, window.end)
    return AgentResult(
        **usage_of_all(evidence, results, window.end),
        findings=findings_of_all(results),
        verification=verification or results[0].verification,
        experiments=experiments_of(evidence, policy, fleet, window.end),
        success=success_of(evidence, policy),
        set_aside=[*evidence.set_aside, *left_out(evidence, cohorts)],
        cohorts=results,
    )


def _recommend_cohort(
    cohort: Cohort, policy: Policy, fleet: Fleet, previous: CohortResult | None, window: Window
) -> CohortResult:
    evidence = cohort.evidence
    forecast = forecast_for(evidence, policy, fleet)
    obstacle = find_obstacle(evidence, forecast.plans, forecast.judged, policy.min_sessions)
    result = _advice(evidence, policy, forecast, decide(forecast, policy, obstacle, previous), window)
    result = msgspec.structs.replace(
        result,
        environment=cohort.environment,
        success=success_of(evidence, policy),
        verification=verify(evidence, policy, forecast, previous, window.end),
        gaps=_gaps(evidence, forecast.plans),
    )
    result = msgspec.structs.replace(result, findings=find_all(evidence, policy, forecast, result))
    return msgspec.structs.replace(result, configs=configs_for(result))


def rank(results: list[AgentResult]) -> list[AgentResult]:
    """Advised changes first, by their gain over a week, or over the traffic seen when that is under a day."""

    def gain(result: CohortResult) -> float:
        if result.stopped:
            return 0
        if result.weekly_saving and result.weekly_saving.score:
            return result.weekly_saving.score.value
        return result.saving.score.value * result.sessions if result.saving and result.saving.score else 0

    return sorted(
        results, key=lambda r: (not r.lead.verdict.change, -gain(r.lead), r.lead.verdict.strategy == "unknown", r.agent)
    )


def _advice(evidence: Evidence, policy: Policy, forecast: Forecast, decision: Decision, window: Window) -> CohortResult:
    tools = tool_use(evidence, forecast.estimates.sizes, forecast.plans)
    guidance = vendor_guidance(evidence, forecast.plans, forecast.estimates.sizes.tokens, policy.accuracy_falling)
    verdict = state_verdict(evidence, policy, forecast, decision, guidance, _moment(window.end).date())
    servers = server_use(evidence, forecast.estimates.sizes, forecast.plans)
    if not calls_unknown(evidence):
        verdict = msgspec.structs.replace(verdict, reasons=[*verdict.reasons, *idle_servers(evidence, servers)])
    pace = measure_pace(evidence, window)
    weekly = _weekly(decision.saving, pace)
    grouped = replace(decision.applicable, namespaces=True)
    gain = weekly.score if weekly else None
    return CohortResult(
        agent=evidence.agent,
        team=policy.team,
        host=evidence.host,
        provider=evidence.provider,
        api=evidence.api,
        framework=evidence.framework,
        model=evidence.model,
        first_seen=_moment(evidence.requests.time.min()),
        last_seen=_moment(evidence.requests.time.max()),
        sessions=len(evidence.sessions),
        requests=len(evidence.requests.session),
        replayed_sessions=int(forecast.judged.sum()),
        tokens=count_tokens(evidence),
        tools=tools,
        most_used=[tool.name for tool in tools[:5] if tool.calls],
        search=_search_use(evidence, forecast.estimates.timing, forecast.plans.setup),
        strategies=Strategies(
            current=forecast.figures(forecast.plans.current),
            load_all=forecast.figures(LOAD_ALL),
            search=forecast.figures(NO_PINS),
            pinned=forecast.figures(replace(decision.pinned, namespaces=False)),
            namespaces=forecast.figures(grouped) if would_hide(forecast, grouped) else None,
            servers=forecast.figures(replace(decision.applicable, namespaces=False)) if decision.by_server else None,
        ),
        guidance=guidance,
        verdict=verdict,
        saving=decision.saving,
        weekly_saving=weekly,
        worth_alerting=gain is not None and gain.value >= policy.min_weekly_gain and verdict.hold is None,
        curve=[_curve_point(forecast, plan) for plan in decision.curve] if forecast.plans.current else [],
        activity=measure_activity(evidence, window.end),
        stopped=pace.stopped,
        servers=servers,
        tool_count=count_tools(evidence, forecast.plans),
    )


def _search_use(evidence: Evidence, timing: Timing, in_use: int | None) -> SearchUse:
    searches = evidence.searches
    offered = [] if in_use is None else [evidence.tools[index] for index in evidence.setups[in_use].tools]
    return SearchUse(
        count=len(searches.request),
        empty=int(searches.empty.sum()),
        fruitless=int(searches.fruitless.sum()),
        seconds=timing.median,
        seconds_p90=timing.p90,
        timed=timing.timed,
        tools=[tool.name for tool in offered if tool.kind == "search"],
    )


def _curve_point(forecast: Forecast, plan: Plan) -> CurvePoint:
    return CurvePoint(len(plan.pins), forecast.plans.pin_names(plan), *forecast.values(plan))


def _gaps(evidence: Evidence, plans: Plans) -> list[Gap]:
    """A defer flag is not missing when the user or the API has settled it."""
    setups = tuple(
        replace(setup, strategy="load_all") if plan == LOAD_ALL else setup
        for setup, plan in zip(evidence.setups, plans.of_setup, strict=True)
    )
    return find_gaps(replace(evidence, setups=setups))


def _weekly(saving: Saving | None, pace: Pace) -> Saving | None:
    if saving is None or (sessions := pace.weekly_sessions) is None:
        return None
    return Saving(*(figure and figure.times(sessions) for figure in msgspec.structs.astuple(saving)))


def _moment(epoch_seconds: float) -> datetime:
    return datetime.fromtimestamp(int(epoch_seconds), UTC)
