"""What ties coding agents together: their plain names, and the settings that they share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec
import pyarrow as pa

from toolpin.run.workers import Answer, Job, fleet_of
from toolpin_analysis.link import may_hold_searches
from toolpin_analysis.model.policy import AgentPolicy, Policy
from toolpin_analysis.model.result import AgentResult
from toolpin_analysis.shared_settings import Group, find_groups, share
from toolpin_collector.places import Project
from toolpin_collector.store.reading import Reader


class Pool(NamedTuple):
    members: list[Answer]
    answer: Answer  # for their traffic as one agent's


def under_aliases(policy: Policy, projects: Mapping[str, Project]) -> Policy:
    """Settings for `shop` apply to `shop@codex` too, the name that it gets once another agent needs the plain one."""
    inherited = {
        agent: policy.agents[alias]
        for agent, project in projects.items()
        for alias in sorted(project.aliases & policy.agents.keys())
    }
    return policy.model_copy(update={"agents": inherited | policy.agents})


def share_advice(
    answers: list[Answer], projects: Mapping[str, Project], reader: Reader, job: Job, kept: dict[str, Pool]
) -> list[Answer]:
    """`kept` holds the pools of the call before. One is judged again only if a member's answer is new."""
    by_agent = {answer.agent: answer for answer in answers}
    results = {answer.agent: answer.result for answer in answers if answer.result}
    earlier, failures = dict(kept), []
    kept.clear()
    for group in find_groups(list(results.values()), projects, job.policy):
        pooled: AgentResult | None = None
        if group.pooled:
            members, pool = [by_agent[agent] for agent in group.pooled], earlier.get(group.pooled[0])
            if pool is None or [*map(id, pool.members)] != [*map(id, members)]:
                pool = Pool(members, _judge_together(group, answers, reader, job))
            kept[group.pooled[0]], pooled = pool, pool.answer.result
            if pool.answer.failure:
                failures.append(pool.answer)
        results |= {result.agent: result for result in share(group, pooled)}
    return [*(msgspec.structs.replace(answer, result=results.get(answer.agent)) for answer in answers), *failures]


def _judge_together(group: Group, answers: list[Answer], reader: Reader, job: Job) -> Answer:
    agent = group.pooled[0]
    parts = list(reader.whole().traffic(job.window.since or 0, job.window.until, among=group.pooled))
    traffic = replace(
        parts[0],
        agent=agent,
        delegated=None,  # the subagents' rows are among the members' own
        rows=pa.concat_tables(part.rows for part in parts),
        catalogs={key: catalog for part in parts for key, catalog in part.catalogs.items()},
        definitions={key: definition for part in parts for key, definition in part.definitions.items()},
    )
    own = job.policy.agents.get(agent, AgentPolicy()).model_copy(
        update={"min_sessions": group.min_sessions(job.policy)}
    )
    policy = job.policy.model_copy(update={"agents": job.policy.agents | {agent: own}})
    return replace(job, policy=policy, agent=None, journals={}).answer(
        traffic, () if may_hold_searches(traffic) else fleet_of(answers)
    )
