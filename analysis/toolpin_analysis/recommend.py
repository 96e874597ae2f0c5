"""From one agent's evidence to its entry in the result."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec
import numpy as np

from toolpin_analysis.advice.bridges import bridge_use, other_search
from toolpin_analysis.advice.by_task import describe_tasks
from toolpin_analysis.advice.decision import Decision, decide
from toolpin_analysis.advice.guidance import vendor_guidance
from toolpin_analysis.advice.namespaces import would_hide
from toolpin_analysis.advice.obstacles import calls_unknown, find_obstacle
from toolpin_analysis.advice.verdict import state_verdict
from toolpin_analysis.cohorts import Cohort, fleet_for, key_of, left_out, split_cohorts
from toolpin_analysis.comparison.changes.journal import Account, account_of
from toolpin_analysis.comparison.changes.lessons import with_changes
from toolpin_analysis.comparison.changes.present import sessions_as_now
from toolpin_analysis.comparison.labelled import concerns, experiments_of
from toolpin_analysis.comparison.learning import lessons_of, with_harm_elsewhere
from toolpin_analysis.comparison.success import success_of
from toolpin_analysis.configs import configs_for
from toolpin_analysis.counts.adoption import adoption_of
from toolpin_analysis.counts.gaps import find_gaps
from toolpin_analysis.counts.pace import Pace, Window, measure_pace
from toolpin_analysis.counts.servers import count_tools, idle_servers, server_use
from toolpin_analysis.counts.usage import describe_search, describe_tools, usage_of, usage_of_all
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.findings import find_all
from toolpin_analysis.findings.harm import find_harm
from toolpin_analysis.findings.needs import find_needs
from toolpin_analysis.findings.of_agent import findings_of_all
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.following import Followed, follow_changes
from toolpin_analysis.inheriting import with_inherited_advice
from toolpin_analysis.model.advice import CurvePoint, Guidance, Reason, Strategies, Verdict
from toolpin_analysis.model.comparison import Experiment, Success
from toolpin_analysis.model.evidence import Evidence, SetAside
from toolpin_analysis.model.findings import Gap
from toolpin_analysis.model.plans import LOAD_ALL, NO_PINS, Plan, Plans
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_analysis.model.times import moment_of
from toolpin_analysis.model.usage import ServerUse
from toolpin_analysis.replay.days import measure_days
from toolpin_analysis.replay.forecast import Forecast, forecast_for
from toolpin_analysis.sampled import NO_CENSUS, Census, Coverage
from toolpin_analysis.searches.by_tool import searches_by_tool
from toolpin_analysis.searches.rewording import replay_queries
from toolpin_analysis.tool_costs import with_costs


def recommend(
    evidence: Evidence,
    policy: Policy,
    fleet: Fleet,
    previous: AgentResult | None,
    window: Window,
    cohorts: list[Cohort] | None = None,
    census: Census = NO_CENSUS,
    aliases: Iterable[str] = (),
    followed: Followed | None = None,
) -> AgentResult:
    """Give `cohorts` where they are split already, and a `census` where the evidence is a sample.

    Without `followed`, the changes are those that the evidence alone shows.
    """
    followed = followed or follow_changes(evidence, policy, fleet, previous, window, census=census)
    account = account_of(followed.journal, window.end)
    policy = policy.for_agent(evidence.agent)
    cohorts = cohorts or split_cohorts(evidence, policy)
    coverage = census.of_agent(evidence, window.end)
    earlier = {key_of(each): each for each in previous.cohorts} if previous else {}
    experiments = _experiments(evidence, policy, fleet, window, census, coverage)
    results = [
        _recommend_cohort(
            each,
            policy,
            fleet_for(each, cohorts, fleet),
            earlier.get(each.key),
            window,
            experiments,
            coverage
            if each.sessions.all() and not census.parts
            else census.of_cohort(each.key, each.evidence, window.end),
            followed,
            account.of_cohort(each.key),
        )
        for each in cohorts
    ]
    results = [with_inherited_advice(each, results) for each in results]
    unadvised = [
        SetAside(each.code, each.records, coverage.qualified(each.text)) for each in left_out(evidence, cohorts)
    ]
    return AgentResult(
        **usage_of_all(coverage.counts, evidence.tools, results).counts,
        **account.keys(cohorts[0].key),
        findings=findings_of_all(results),
        experiments=experiments,
        success=_success(evidence, policy, coverage),
        aliases=sorted(aliases),
        set_aside=[*census.set_aside(evidence), *unadvised],
        cohorts=results,
    )


def _recommend_cohort(
    cohort: Cohort,
    policy: Policy,
    fleet: Fleet,
    previous: CohortResult | None,
    window: Window,
    agent_experiments: list[Experiment],
    coverage: Coverage,
    followed: Followed,
    account: Account,
) -> CohortResult:
    evidence = coverage.completed(cohort.evidence)
    policy = policy.also_pinning([tool.name for tool in evidence.tools if tool.forced])
    is_as_followed = cohort.sessions.all() and evidence is cohort.evidence
    forecast = followed.forecast if is_as_followed else forecast_for(evidence, policy, fleet)
    plans, sizes = forecast.plans, forecast.estimates.sizes
    obstacle = find_obstacle(evidence, plans, forecast.judged, policy.min_sessions)
    experiments = [each for each in agent_experiments if concerns(each, cohort.key)]
    lessons = lessons_of(experiments, evidence, plans, policy, window.end)
    lessons = with_harm_elsewhere(lessons, cohort.key, agent_experiments, evidence, plans, policy)
    lessons = with_changes(lessons, account.changes, evidence, plans, policy)
    decision = decide(forecast, policy, obstacle, previous, lessons)
    tools, search = describe_tools(evidence, sizes, plans), describe_search(evidence, forecast.estimates.timing, plans)
    servers = server_use(evidence, sizes, plans, coverage.counts)
    guidance = vendor_guidance(evidence, plans, sizes.tokens, policy.accuracy_falling)
    verdict = _verdict(evidence, policy, forecast, decision, guidance, window, servers, coverage)
    other, about_bridges = other_search(forecast, policy, decision)
    verdict = msgspec.structs.replace(verdict, reasons=[*verdict.reasons, *about_bridges])
    pace = Pace(None, stopped=True) if cohort.retired else measure_pace(evidence, window)
    weekly = None
    if decision.saving and pace.weekly_sessions is not None:
        weekly = decision.saving.times(pace.weekly_sessions * coverage.scale)
    gain = weekly.score if weekly else None
    # Findings and configs are worked out from the advice, so they come last.
    advised = CohortResult(
        **usage_of(evidence.agent, policy.team, coverage.counts, tools, search).counts,
        **account.keys(),
        model=evidence.model,
        environment=cohort.environment,
        host=evidence.host,
        provider=evidence.provider,
        api=evidence.api,
        framework=evidence.framework,
        stopped=pace.stopped,
        servers=servers,
        tool_count=count_tools(evidence, plans),
        bridge=bridge_use(plans),
        other_search=other,
        replayed_sessions=int(forecast.judged.sum()),
        strategies=_strategies(forecast, decision),
        guidance=guidance,
        verdict=verdict,
        adoption=None if decision.obstacle else adoption_of(evidence, plans, decision.change or plans.current),
        saving=decision.saving,
        weekly_saving=weekly,
        worth_alerting=gain is not None and gain.value >= policy.min_weekly_gain and verdict.hold is None,
        curve=_curve(forecast, decision.curve) if plans.current else [],
        tasks=describe_tasks(forecast, decision.change or plans.current or LOAD_ALL, coverage.scale),
        days=measure_days(evidence, forecast, window.end),
        queries_kept=any(evidence.searches.query),
        gaps=_gaps(evidence, plans),
        experiments=experiments,
        success=_success(evidence, policy, coverage),
    )
    as_now = sessions_as_now(evidence, account.changes, policy.min_sessions)
    view = AgentView(evidence, policy, forecast, decision, advised, as_now)

    def since_last_change() -> AgentView:
        later = evidence.select(as_now)
        return AgentView(later, policy, forecast_for(later, policy, fleet), decision, advised, as_now[as_now])

    findings = [*find_harm(advised.changes, followed.falls.get(cohort.key)), *find_all(view, since_last_change)]
    return msgspec.structs.replace(
        advised,
        findings=[msgspec.structs.replace(each, text=coverage.qualified(each.text)) for each in findings],
        needs=find_needs(view, decision.saving),
        tools=with_costs(view),
        tool_searches=searches_by_tool(evidence, view.attempts),
        latest_sessions=view.examples(np.arange(len(evidence.sessions))),
        wording=replay_queries(evidence, view.attempts, view.offered_now, tuple(search.tools)),
        configs=configs_for(advised),
    )


def _verdict(
    evidence: Evidence,
    policy: Policy,
    forecast: Forecast,
    decision: Decision,
    guidance: Guidance,
    window: Window,
    servers: list[ServerUse],
    coverage: Coverage,
) -> Verdict:
    """With the reasons that come from the counts."""
    verdict = state_verdict(evidence, policy, forecast, decision, guidance, moment_of(window.end).date())
    if coverage.is_sample:  # it cannot show that nothing called a server
        share = coverage.share(int(forecast.judged.sum()))
        reasons = [each for each in verdict.reasons if each.code != "sampled"]
        reasons.append(Reason("sampled", f"The figures are from a sample of {share}. Counts are exact."))
    else:
        reasons = verdict.reasons if calls_unknown(evidence) else [*verdict.reasons, *idle_servers(evidence, servers)]
    return msgspec.structs.replace(verdict, reasons=reasons)


def _strategies(forecast: Forecast, decision: Decision) -> Strategies:
    grouped = replace(decision.applicable, namespaces=True)
    return Strategies(
        current=forecast.figures(forecast.plans.current),
        load_all=forecast.figures(LOAD_ALL),
        search=forecast.figures(NO_PINS),
        pinned=forecast.figures(replace(decision.pinned, namespaces=False)),
        namespaces=forecast.figures(grouped) if would_hide(forecast, grouped) else None,
        servers=forecast.figures(replace(decision.applicable, namespaces=False)) if decision.by_server else None,
    )


def _experiments(
    evidence: Evidence, policy: Policy, fleet: Fleet, window: Window, census: Census, coverage: Coverage
) -> list[Experiment]:
    """The active experiments of a sampled agent are judged on their own sessions, which show harm sooner."""
    found = experiments_of(evidence, policy, fleet, window.end, coverage.is_sample)
    if census.experiment is None:
        return found
    active = experiments_of(census.experiment, policy, fleet, window.end, not census.experiment_is_whole)
    names = set(census.experiment.sessions.experiment.tolist())
    return [each for each in active if each.name in names] + [each for each in found if each.name not in names]


def _success(evidence: Evidence, policy: Policy, coverage: Coverage) -> Success | None:
    """Its totals are exact, even where the rates by setup and task are a sample's."""
    success, counts = success_of(evidence, policy), coverage.counts
    return success and msgspec.structs.replace(success, outcomes=counts["outcomes"], successes=counts["successes"])


def _curve(forecast: Forecast, plans: list[Plan]) -> list[CurvePoint]:
    points = zip(plans, forecast.values(*plans), strict=True)
    return [CurvePoint(len(plan.pins), forecast.plans.pin_names(plan), *values) for plan, values in points]


def _gaps(evidence: Evidence, plans: Plans) -> list[Gap]:
    """A defer flag is not missing when the user or the API has settled it."""
    setups = tuple(
        replace(setup, strategy="load_all") if plan == LOAD_ALL else setup
        for setup, plan in zip(evidence.setups, plans.of_setup, strict=True)
    )
    return find_gaps(replace(evidence, setups=setups))
