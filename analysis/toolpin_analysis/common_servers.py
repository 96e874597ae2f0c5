"""Which of a coding client's projects are judged together, because they have a server in common.

A family is a project's main agent followed by its subagents.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate

from toolpin_analysis.configs.advice import Advice
from toolpin_analysis.model.advice import Scope
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_collector.places import Project

Family = list[AgentResult]

_MOST_REQUESTS = 250_000  # a pool is analysed whole
_MANY_PROJECTS = 5  # from here, one answer serves better than the same one for each


def with_common_server(
    families: Mapping[str, Family], projects: Mapping[str, Project], policy: Policy
) -> Iterator[tuple[Scope, list[AgentResult]]]:
    """Each group's main agents, the busiest first. The most widespread server takes its projects first."""
    left = {name: family[0] for name, family in families.items()}
    small = {name for name, root in left.items() if is_small(root, policy)}
    homes = {name: projects[name].homes if name in projects else frozenset() for name in left}
    servers = {name: _servers_of(family) for name, family in families.items()}
    having: dict[tuple[str, str], set[str]] = defaultdict(set)
    for name, own in servers.items():
        for server in own:
            having[left[name].lead.host, server].add(name)
    for (host, _), every in sorted(having.items(), key=lambda each: (-len(each[1]), each[0])):
        sharing = every & left.keys()
        names = sharing & small
        if len(sharing) >= _MANY_PROJECTS:
            names |= _with_room([families[name] for name in names], [families[name] for name in sharing - small])
        people = frozenset().union(*(homes[name] for name in names)) - {""}
        if len(people) == 1:  # a log may show only the servers that were used, and a person's own are in every project
            unknown = (name for name in small & left.keys() if not servers[name])
            names |= {name for name in unknown if (left[name].lead.host, homes[name]) == (host, people)}
        if len(names) > 1:
            roots = [left.pop(name) for name in names]
            roots.sort(key=lambda root: (root.lead.verdict.nothing_to_pin, -root.sessions, root.agent))
            yield "user" if len(people) == 1 else "company", roots


def needs_sessions(cohort: CohortResult) -> bool:
    return any(reason.code == "too_few_sessions" for reason in cohort.verdict.reasons)


def is_small(root: AgentResult, policy: Policy) -> bool:
    return needs_sessions(root.lead) or root.sessions < policy.for_agent(root.agent).min_sessions


def setup_to_run(cohort: CohortResult) -> tuple[object, ...]:
    """One project may have to change to get it, while another runs it already."""
    advice = Advice(cohort)
    return cohort.verdict.strategy, *(advice.servers if advice.searches else ()), repr(advice.single_pins)


def judged_of(families: list[Family]) -> list[str]:
    """The last projects of a very large pool follow its advice without being judged."""
    before = accumulate(map(_requests, families), initial=0)
    return [name for own, used in zip(families, before, strict=False) if used < _MOST_REQUESTS for name in alike(own)]


def alike(family: Family) -> list[str]:
    """A subagent that is given few tools loads them whatever the settings say, and would pass for a switch."""
    strategy = family[0].lead.verdict.current_strategy
    return [each.agent for each in family if each.lead.verdict.current_strategy == strategy]


def _with_room(small: list[Family], large: list[Family]) -> set[str]:
    """The large projects that agree with most others and fit in the pool, the smallest first."""
    free = [each for each in large if not (each[0].lead.verdict.hold or each[0].lead.verdict.nothing_to_pin)]
    free.sort(key=lambda family: (_requests(family), family[0].agent))
    votes: Counter[object] = Counter()
    for root, *_ in free:
        votes[setup_to_run(root.lead)] += root.sessions
    free = [each for each in free if setup_to_run(each[0].lead) == votes.most_common(1)[0][0]]
    room = _MOST_REQUESTS - sum(map(_requests, small))
    return {own[0].agent for own, used in zip(free, accumulate(map(_requests, free)), strict=True) if used <= room}


def _servers_of(family: Family) -> set[str]:
    return {tool.server for each in family for tool in each.tools if tool.server and tool.pin_unit != "none"}


def _requests(family: Family) -> int:
    return sum(each.requests for each in family)
