"""Coding agents that run under one set of settings, and so get one piece of advice.

A subagent has its parent's settings. So do projects that have a server in common, one person's or a whole company's.

Who belongs together depends on each one's own verdict, so this step alone makes new results from finished ones.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from toolpin_analysis import display
from toolpin_analysis.cohorts import cohort_name, key_of
from toolpin_analysis.common_servers import alike, is_small, judged_of, needs_sessions, setup_to_run, with_common_server
from toolpin_analysis.configs import configs_for
from toolpin_analysis.findings import URGENT
from toolpin_analysis.findings.of_agent import findings_of_all
from toolpin_analysis.model.advice import Reason, Scope, SharedAdvice
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_analysis.model.usage import ToolUse
from toolpin_analysis.platforms import client_of
from toolpin_collector.places import Project

_ADVICE = (
    "verdict",
    "strategies",
    "guidance",
    "saving",
    "weekly_saving",
    "worth_alerting",
    "curve",
    "stopped",
    "adoption",
)
_WHY: dict[Scope, str] = {
    "project": "subagents have their parent's settings",
    "user": "it is for your user settings",
    "company": "they have a server in common",
}
_Used = TypeVar("_Used", AgentResult, CohortResult)


@dataclass(frozen=True)
class Group:
    scope: Scope
    members: list[AgentResult]  # the one that carries the advice first
    pooled: list[str]  # the members whose traffic is judged together; empty where that would change nothing

    def min_sessions(self, policy: Policy) -> int:
        """The pool's minimum. A subagent's runs are part of other sessions, so they do not help to reach it."""
        names = {each.agent for each in self.members}
        pooled = [each for each in self.members if each.agent in self.pooled]
        own = sum(each.sessions for each in pooled if each.agent.rpartition("/")[0] not in names)
        needed = policy.for_agent(self.members[0].agent).min_sessions
        return needed if own >= needed else needed + sum(each.sessions for each in pooled) - own


def find_groups(
    results: list[AgentResult], projects: Mapping[str, Project], policy: Policy, apart: Collection[str] = ()
) -> list[Group]:
    """The projects in `apart` keep their own advice."""
    families = _families(results)
    groups = []
    for scope, roots in with_common_server({n: f for n, f in families.items() if n not in apart}, projects, policy):
        members = [member for root in roots for member in families[root.agent]]
        if not all(each.lead.verdict.nothing_to_pin for each in members):
            groups.append(Group(scope, members, judged_of([families[root.agent] for root in roots])))
            for root in roots:
                del families[root.agent]
    for family in families.values():
        if len(family) > 1:
            pooled = alike(family)
            matters = len(pooled) > 1 and not all(
                each.lead.verdict.nothing_to_pin for each in family if each.agent in pooled
            )
            groups.append(Group("project", family, pooled if matters else []))
    return groups


def dissenters(group: Group, pooled: AgentResult | None, policy: Policy) -> set[str]:
    """The projects that have enough sessions for advice of their own, where that is not the pool's."""
    if group.scope == "project":
        return set()
    advice = pooled and setup_to_run(_deciding_cohort(group, pooled))
    large = (each for each in group.members if "/" not in each.agent and not is_small(each, policy))
    return {each.agent for each in large if setup_to_run(each.lead) != advice}


def share(group: Group, pooled: AgentResult | None) -> list[AgentResult]:
    """The members with their one piece of advice. `pooled` is the result for `group.pooled` as one agent."""
    lead, *others = group.members
    cohort = pooled and _deciding_cohort(group, pooled)
    if cohort and group.scope == "project" and _advice(cohort) == _advice(lead.lead):
        cohort = None  # the subagents change nothing, and figures for whole sessions say more
    if cohort and group.scope == "project" and needs_sessions(cohort) and needs_sessions(lead.lead):
        cohort = None  # the pool's count of sessions would include the subagents' runs
    in_pool = set(group.pooled)
    judged = [each for each in group.members if each.agent in in_pool] if cohort else [lead]
    names = [each.agent for each in group.members]
    shared = SharedAdvice(group.scope, names, lead.agent, sum(each.sessions for each in judged))
    if pooled and cohort:
        lead = _advised(lead, cohort, group, len(pooled.cohorts) > 1)
    return [replace(each, shared=shared) for each in (lead, *(_following(other, lead) for other in others))]


def _families(results: list[AgentResult]) -> dict[str, list[AgentResult]]:
    """By main agent, which comes first."""
    families: dict[str, list[AgentResult]] = {}
    for each in sorted(results, key=lambda result: result.agent):
        if client_of(each.lead.host).coding:
            family = families.get(each.agent.rpartition("/")[0])
            if family and family[0].lead.host == each.lead.host:
                family.append(each)
            else:
                families[each.agent] = [each]
    return families


def _advice(cohort: CohortResult) -> tuple[object, ...]:
    verdict = cohort.verdict
    return verdict.strategy, verdict.change, verdict.servers, verdict.single_pins, verdict.nothing_to_pin


def _deciding_cohort(group: Group, pooled: AgentResult) -> CohortResult:
    """In a family, the main agent's cohort decides, unless only a subagent on another model has tools to pin.

    A retired model decides only if all have stopped.
    """
    own = key_of(group.members[0].lead) if group.scope == "project" else None
    return min(
        pooled.cohorts, key=lambda cohort: (cohort.stopped, cohort.verdict.nothing_to_pin, key_of(cohort) != own)
    )


def _advised(lead: AgentResult, cohort: CohortResult, group: Group, one_of_several: bool) -> AgentResult:
    text = f"This judges {display.names(group.pooled, 6)} together: {_WHY[group.scope]}."
    if one_of_several:
        text += f" The figures are for their sessions on {cohort_name(*key_of(cohort))}."
    reasons = [*cohort.verdict.reasons, Reason("shared_settings", text)]
    if group.scope == "company":
        reasons.append(
            Reason("many_developers", "One change to the settings that your company manages reaches them all.")
        )
    cohort = replace(cohort, verdict=replace(cohort.verdict, reasons=reasons))
    own = next((each for each in lead.cohorts if key_of(each) == key_of(cohort)), cohort)
    advised = _with_advice(own, cohort)
    if group.scope != "project":  # what is urgent stays with the project where it happened
        urgent = [each for each in advised.findings if each.code in URGENT]
        advised = replace(advised, findings=[*urgent, *(each for each in cohort.findings if each.code not in URGENT)])
    cohorts = [advised, *(each for each in lead.cohorts if each is not own)]
    lead = lead if cohort.verdict.strategy == "unknown" else _with_tools_of(lead, cohort.tools)
    urgent = [each for each in lead.findings if each.code in URGENT]
    others = [each for each in findings_of_all(cohorts) if each.code not in URGENT]
    return replace(lead, cohorts=cohorts, findings=[*urgent, *others])


def _with_advice(result: CohortResult, source: CohortResult) -> CohortResult:
    advice = {field: getattr(source, field) for field in _ADVICE}
    if source.verdict.strategy == "unknown":  # the figures of its own traffic then say more
        return replace(_unadvised(result), verdict=source.verdict)
    result = replace(_with_tools_of(result, source.tools), replayed_sessions=source.replayed_sessions, **advice)
    return replace(result, configs=configs_for(result))


def _with_tools_of(result: _Used, tools: list[ToolUse]) -> _Used:
    """Advice can name a tool that only another member's log shows. That member keeps the counts of its use."""
    known = {tool.name for tool in result.tools}
    more: list[ToolUse] = [
        replace(tool, calls=0, sessions=0, failed=None, searches=0, daily_calls=[])
        for tool in tools
        if tool.server and tool.name not in known
    ]
    return replace(result, tools=[*result.tools, *more])


def _following(agent: AgentResult, holder: AgentResult) -> AgentResult:
    """It repeats the advice and claims none of the saving, so that a fleet's total counts that once."""
    advice = holder.lead.verdict
    servers = {*(advice.servers or ()), *advice.single_pins}
    named = [tool for tool in holder.tools if tool.name in advice.pins or tool.server in servers]
    text = f"This has the settings of {holder.agent}, so the advice is given there."
    advised = {field: getattr(advice, field) for field in ("strategy", "pins", "servers", "single_pins")}

    def repeats(cohort: CohortResult) -> bool:
        return not (cohort.verdict.nothing_to_pin or advice.strategy == cohort.verdict.strategy == "unknown")

    def follow(cohort: CohortResult) -> CohortResult:
        if not repeats(cohort):
            return replace(cohort, follows=holder.agent)
        reasons = [Reason("shared_settings", text)]
        verdict = replace(
            cohort.verdict, change=False, summary=text, reasons=reasons, flips_at_usd_per_second=None, **advised
        )
        return replace(_unadvised(_with_tools_of(cohort, named)), verdict=verdict, follows=holder.agent)

    return replace(
        _with_tools_of(agent, named if repeats(agent.lead) else []), cohorts=list(map(follow, agent.cohorts))
    )


def _unadvised(result: CohortResult) -> CohortResult:
    return replace(result, saving=None, weekly_saving=None, worth_alerting=False, configs=[], adoption=None)
