"""A tally as a result shows it: the counts, beside what is known of each tool."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from toolpin_analysis.counts.tally import Tally
from toolpin_analysis.estimate.sizes import Sizes
from toolpin_analysis.estimate.timing import Timing
from toolpin_analysis.model.evidence import Evidence, Tool
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.plans import Plans
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.times import DAY, moment_of
from toolpin_analysis.model.usage import SearchUse, ToolUse, Usage

_MOST_USED = 5
_MOST_DAYS = 91
UNTIMED = SearchUse(0, 0, 0, None, None, 0)


class Described(NamedTuple):
    """A tool in the setup now in use."""

    tool: Tool
    tokens: Figure | None = None
    deferred: bool | None = None
    in_catalog: bool = False


def is_counted(tool: Tool) -> bool:
    return tool.kind not in ("search", "toolset", "namespace")


def usage_of(agent: str, team: str | None, counts: Tally, tools: Iterable[Described], search: SearchUse) -> Usage:
    """A tool that was called is listed even if `tools` lacks it. `search` gives the timing, and `counts` the rest."""
    known = {name: Described(tool) for name, tool in counts.called.items()} | {each.tool.name: each for each in tools}
    days = range(int(counts.first // DAY), int(counts.last // DAY) + 1)[-_MOST_DAYS:]
    uses = [_tool_use(each, counts, days) for each in known.values() if is_counted(each.tool)]
    uses.sort(key=lambda use: (-use.calls, -use.sessions, use.name))
    return Usage(
        agent=agent,
        team=team,
        first_seen=moment_of(counts.first),
        last_seen=moment_of(counts.last),
        sessions=counts["sessions"],
        requests=counts["requests"],
        tokens=counts.tokens,
        tools=uses,
        most_used=[use.name for use in uses[:_MOST_USED] if use.calls],
        search=replace(search, count=counts["searches"], empty=counts["empty"], fruitless=counts["fruitless"]),
        activity=counts.activity,
    )


def usage_of_all(counts: Tally, tools: Iterable[Tool], cohorts: list[CohortResult]) -> Usage:
    """An agent's. The setup and the timing are the lead cohort's."""
    lead = cohorts[0]
    sizes = {use.name: use.definition_tokens for cohort in cohorts[::-1] for use in cohort.tools}
    now = {use.name: (use.deferred, use.in_catalog) for use in lead.tools}
    described = (Described(tool, sizes.get(tool.name), *now.get(tool.name, (None, False))) for tool in tools)
    return usage_of(lead.agent, lead.team, counts, described, lead.search)


def describe_tools(evidence: Evidence, sizes: Sizes, plans: Plans) -> list[Described]:
    deferred: dict[int, bool] = {}
    if plans.setup is not None and plans.current is not None:
        setup = evidence.setups[plans.setup]
        shares = zip(setup.tools.tolist(), setup.deferred.tolist(), strict=True)
        deferred = {tool: bool(share) for tool, share in shares if share in (0, 1)}
    flags = map(deferred.get, range(len(evidence.tools)))
    return list(map(Described, evidence.tools, sizes.figures(), flags, plans.offered.tolist()))


def describe_search(evidence: Evidence, timing: Timing, plans: Plans) -> SearchUse:
    offered = [] if plans.setup is None else [evidence.tools[index] for index in evidence.setups[plans.setup].tools]
    tools = [tool.name for tool in offered if tool.kind == "search"]
    return replace(UNTIMED, seconds=timing.median, seconds_p90=timing.p90, timed=timing.timed, tools=tools)


def _tool_use(described: Described, counts: Tally, days: range) -> ToolUse:
    tool, calls = described.tool, counts.of("calls", described.tool.name)
    daily = counts.daily_calls.get(tool.name)
    return ToolUse(
        name=tool.name,
        calls=calls,
        sessions=counts.of("tool sessions", tool.name),
        definition_tokens=described.tokens,
        failed=counts.of("failed", tool.name) if counts.of("judged", tool.name) or not calls else None,
        deferred=described.deferred,
        in_catalog=described.in_catalog,
        kind=tool.kind,
        pin_unit=tool.unit,
        server=tool.server,
        member=tool.member,
        bridged=tool.bridged,
        forced=tool.forced,
        searches=counts.of("tool searches", tool.name),
        daily_calls=[daily.get(day, 0) for day in days] if daily else [],
        definition=tool.definition.id if tool.definition else None,
    )
