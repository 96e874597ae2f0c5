"""What `toolpin tools` and the tools' pages show: each tool and server, and the cohorts that have it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from msgspec import Struct

from toolpin.views.subjects import Subject, subjects_of
from toolpin.views.words.effects import added
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_analysis.model.usage import ToolUse, Usage
from toolpin_collector.readers.values import split_mcp_name

_WEEK = timedelta(days=7)


class Trend(Struct, frozen=True):
    """Calls in the last seven whole days of the traffic, and in the seven before."""

    earlier: int
    later: int


class ToolTotals(Struct, frozen=True, kw_only=True):
    tool: str
    server: str | None
    agents: list[str]  # that are offered it or called it, the most calls first
    calls: int
    sessions: int
    failed: int | None
    searches: int | None  # that loaded it for a call
    definition_tokens: Figure | None  # for the first of `agents` that knows it
    trend: Trend | None  # null with under two weeks of traffic


class Use(Struct, frozen=True, kw_only=True):
    """What one cohort does with a tool or with a server's tools, and pays for them."""

    agent: str
    model: str | None
    environment: str | None
    sessions: int  # all of the cohort's
    calls: int
    failed: int | None
    tools: int
    loaded_tools: int | None
    loaded_tokens: Figure | None  # in every request
    cost_usd: Figure | None  # for a mean session, with the setup now in use


class ServerTotals(Struct, frozen=True, kw_only=True):
    server: str
    calls: int
    used_by: list[Use]


class ToolList(Struct, frozen=True, kw_only=True):
    schema: int = 1
    generated: bool = False  # the traffic is the demo's
    sessions: int
    tools: list[ToolTotals]  # most called first
    servers: list[ServerTotals]


def server_of(tool: ToolUse) -> str | None:
    """An application that runs MCP servers itself sends plain functions, and only their names tell."""
    return tool.server or (split_mcp_name(tool.name) or [None])[0]


def agents_with(server: str | None, agents: Sequence[AgentResult]) -> list[AgentResult]:
    """The agents that have this server, or all agents if none is named."""
    return [each for each in agents if not server or any(server_of(tool) == server for tool in each.tools)]


def list_tools(agents: Sequence[AgentResult], server: str | None = None, generated: bool = False) -> ToolList:
    agents = agents_with(server, agents)
    servers = [
        ServerTotals(server=name, calls=sum(use.calls for _, use in uses), used_by=[use for _, use in uses])
        for name, uses in uses_by_server(agents).items()
        if server in (None, name)
    ]
    return ToolList(
        generated=generated,
        sessions=sum(agent.sessions for agent in agents),
        tools=tool_totals(agents, server),
        servers=sorted(servers, key=lambda each: (-each.calls, each.server)),
    )


def tool_totals(users: Sequence[AgentResult | CohortResult], server: str | None = None) -> list[ToolTotals]:
    """Tools of different agents are the same tool if they have the same name."""
    by_name: defaultdict[str, list[tuple[AgentResult | CohortResult, ToolUse]]] = defaultdict(list)
    for user in users:
        for tool in user.tools:
            if (tool.calls or tool.in_catalog) and (server is None or server == server_of(tool)):
                by_name[tool.name].append((user, tool))
    turn = _turn_of_the_week(users)
    unlogged = {user.agent for user in users if not _logs_searches(user)}
    totals = [_totals(sorted(uses, key=lambda each: -each[1].calls), turn, unlogged) for uses in by_name.values()]
    return sorted(totals, key=lambda each: (-each.calls, -each.sessions, each.tool))


def uses_by_server(agents: Iterable[AgentResult]) -> dict[str, list[tuple[Subject, Use]]]:
    """For each server, the cohort with the most calls comes first."""
    uses = defaultdict(list)
    for subject in (each for agent in agents for each in subjects_of(agent)):
        members = defaultdict(list)
        for tool in subject.cohort.tools:
            if (tool.calls or tool.in_catalog) and (server := server_of(tool)):
                members[server].append(tool)
        for server, tools in members.items():
            uses[server].append((subject, use_of(subject.cohort, tools)))
    return {server: sorted(own, key=lambda each: -each[1].calls) for server, own in uses.items()}


def use_of(cohort: CohortResult, tools: list[ToolUse]) -> Use:
    offered = [tool for tool in tools if tool.in_catalog]
    loaded = [tool for tool in offered if not tool.deferred]
    # A log that does not name all of a server's tools would make it look cheaper than it is.
    unlisted = {server.name for server in cohort.servers if server.tools is None}
    known = all(tool.deferred is not None and (len(tools) == 1 or tool.server not in unlisted) for tool in offered)
    known = known and cohort.verdict.current_strategy != "unknown"
    return Use(
        agent=cohort.agent,
        model=cohort.model,
        environment=cohort.environment,
        sessions=cohort.sessions,
        calls=sum(tool.calls for tool in tools),
        failed=_failed(tools),
        tools=len(offered),
        loaded_tools=len(loaded) if known else None,
        loaded_tokens=_sum([tool.definition_tokens for tool in loaded]) if known else None,
        cost_usd=_sum([tool.cost_usd for tool in offered]) if known else None,
    )


def calls_by_day(uses: Iterable[tuple[Usage, ToolUse]]) -> Counter[date]:
    days: Counter[date] = Counter()
    for user, tool in uses:
        last = user.last_seen.date()
        days.update({last - timedelta(days=back): calls for back, calls in enumerate(reversed(tool.daily_calls))})
    return days


def _totals(
    uses: list[tuple[AgentResult | CohortResult, ToolUse]], turn: date | None, unlogged: set[str]
) -> ToolTotals:
    """`unlogged` are the agents whose logs have no searches."""
    tools, agents = [tool for _, tool in uses], [user.agent for user, _ in uses]
    return ToolTotals(
        tool=tools[0].name,
        server=server_of(tools[0]),
        agents=agents,
        calls=sum(tool.calls for tool in tools),
        sessions=sum(tool.sessions for tool in tools),
        failed=_failed(tools),
        searches=sum(tool.searches for tool in tools) if unlogged.isdisjoint(agents) else None,
        definition_tokens=next(filter(None, (tool.definition_tokens for tool in tools)), None),
        trend=_trend((each for each in uses if each[1].calls), turn) if turn else None,
    )


def _turn_of_the_week(users: Sequence[Usage]) -> date | None:
    """The first day of the later week. The traffic's first and last days are left out, since they are not whole."""
    if not users:
        return None
    turn = max(user.last_seen for user in users).date() - _WEEK
    return turn if min(user.first_seen for user in users).date() < turn - _WEEK else None


def _trend(uses: Iterable[tuple[Usage, ToolUse]], turn: date) -> Trend:
    earlier = later = 0
    for user, tool in uses:
        at = len(tool.daily_calls) - 1 - (user.last_seen.date() - turn).days
        earlier += sum(tool.daily_calls[max(at - _WEEK.days, 0) : max(at, 0)])
        later += sum(tool.daily_calls[max(at, 0) : max(at + _WEEK.days, 0)])
    return Trend(earlier, later)


def _logs_searches(user: AgentResult | CohortResult) -> bool:
    cohorts = user.cohorts if isinstance(user, AgentResult) else [user]
    return not any(gap.code == "searches_unlogged" for cohort in cohorts for gap in cohort.gaps)


def _failed(tools: list[ToolUse]) -> int | None:
    """Only calls whose result is in the log can count as failed."""
    known = [tool.failed for tool in tools if tool.calls and tool.failed is not None]
    return sum(known) if known or not any(tool.calls for tool in tools) else None


def _sum(figures: list[Figure | None]) -> Figure | None:
    known = [figure for figure in figures if figure]
    if len(known) < len(figures):
        return None
    return added(known) if known else Figure(0, 0, 0, "measured")
