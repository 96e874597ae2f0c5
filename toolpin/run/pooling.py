"""What ties coding agents together: their plain names, and the settings that they share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec

from toolpin.run.workers import Answer, Job, recommend_in_turn
from toolpin_analysis.model.policy import AgentPolicy, Policy
from toolpin_analysis.model.result import AgentResult
from toolpin_analysis.shared_settings import Group, dissenters, find_groups, share
from toolpin_collector.places import Project
from toolpin_collector.store.reading import Reader


class Pool(NamedTuple):
    members: list[Answer]
    answer: Answer  # for their traffic as one agent's


Pools = dict[tuple[str, ...], Pool]  # by their members' names


def under_aliases(policy: Policy, projects: Mapping[str, Project]) -> Policy:
    """Settings for `shop` apply to `shop@codex` too, the name that it gets once another agent needs the plain one."""
    inherited = {
        agent: policy.agents[alias]
        for agent, project in projects.items()
        for alias in sorted(project.aliases & policy.agents.keys())
    }
    return policy.model_copy(update={"agents": inherited | policy.agents})


def share_advice(
    answers: list[Answer], projects: Mapping[str, Project], reader: Reader, job: Job, kept: Pools
) -> list[Answer]:
    """`kept` holds the pools of the call before. One is judged again only if a member's answer is new."""
    by_agent = {answer.agent: answer for answer in answers}
    results = {answer.agent: answer.result for answer in answers if answer.result}
    earlier = dict(kept)
    kept.clear()

    def judged(group: Group) -> Answer | None:
        if not group.pooled:
            return None
        key, members = tuple(group.pooled), [by_agent[agent] for agent in group.pooled]
        pool = kept.get(key) or earlier.get(key)
        if pool is None or [*map(id, pool.members)] != [*map(id, members)]:
            pool = Pool(members, _judge_together(group, answers, reader, job))
        kept[key] = pool
        return pool.answer

    apart: set[str] = set()
    while True:
        pools = [(group, judged(group)) for group in find_groups(list(results.values()), projects, job.policy, apart)]
        leaving = {name for group, pool in pools for name in dissenters(group, _result_of(pool), job.policy)}
        if not leaving:
            break
        apart |= leaving
    for group, pool in pools:
        results |= {result.agent: result for result in share(group, _result_of(pool))}
    failures = [pool for _, pool in pools if pool and pool.failure]
    return [*(msgspec.structs.replace(answer, result=results.get(answer.agent)) for answer in answers), *failures]


def _result_of(answer: Answer | None) -> AgentResult | None:
    return answer.result if answer else None


def _judge_together(group: Group, answers: list[Answer], reader: Reader, job: Job) -> Answer:
    agent = group.pooled[0]
    own = job.policy.agents.get(agent, AgentPolicy()).model_copy(
        update={"min_sessions": group.min_sessions(job.policy)}
    )
    policy = job.policy.model_copy(update={"agents": job.policy.agents | {agent: own}})
    traffic = reader.pooled(job.window.since or 0, job.window.until, group.pooled)
    pool = recommend_in_turn(traffic, replace(job, policy=policy, agent=None, journals={}), answers)
    return pool[0] if pool else Answer(agent, None, ())  # The traffic may have been deleted since it was analysed.
