"""The most used tools, and what each agent pays for a server."""

from collections.abc import Sequence

from toolpin.views import links
from toolpin.views.blocks import Amount, Link, Paragraph, Row, Section, Table
from toolpin.views.subjects import Subject
from toolpin.views.tool_list import ServerTotals, ToolTotals, Trend, Use
from toolpin_analysis import display

_TREND = "The trend goes from the week before last to the last seven whole days of traffic."


def most_used(tools: Sequence[ToolTotals], sessions: int, subject: Subject | None = None, rest: str = "") -> Section:
    """`sessions` counts all, with or without a call. `rest` says where any further tools are."""
    columns: dict[str, list[str | Amount]] = {
        "Calls": [display.count(each.calls) for each in tools],
        "Sessions that call it": [display.percent(each.sessions / sessions) for each in tools],
        "Definition, tokens": [Amount(each.definition_tokens, display.tokens, ranged=False) for each in tools],
        "Searches for it": [display.count(each.searches) for each in tools],
        "Failed calls": [display.count(each.failed) for each in tools],
    }
    if has_trend := any(trend(each.trend) for each in tools):
        columns["Trend, calls per week"] = [trend(each.trend) for each in tools]
    if len({agent for each in tools for agent in each.agents}) > 1:
        columns = {"Agents": [display.count(len(each.agents)) for each in tools], **columns}
    rows = [
        Row(each.tool, cells, link=links.to_tool(each.tool, subject))
        for each, *cells in zip(tools, *columns.values(), strict=True)
    ]
    footnote = Paragraph(rest, _TREND if has_trend else "", tone="small")
    return Section("Most used tools", Table("Tool", list(columns), rows, wide_titles=True), footnote)


def trend(calls: Trend | None) -> str:
    """Both counts, because a percentage of a few calls would look like news."""
    if calls is None or not (calls.earlier or calls.later):
        return ""
    arrow = "↑" if calls.later > calls.earlier else "↓" if calls.later < calls.earlier else "="
    return f"{arrow} {calls.earlier:,} to {calls.later:,}"


def servers(every: Sequence[ServerTotals], rest: str = "") -> Section:
    rows = []
    for each in every:
        agents = list(dict.fromkeys(use.agent for use in each.used_by))
        calling = {use.agent for use in each.used_by if use.calls}
        cells = [display.count(count) for count in (each.calls, len(agents), len(calling))]
        rows.append(Row(each.server, cells, link=links.to_server(each.server)))
    table = Table("Server", ["Calls", "Agents that have it", "Agents that call it"], rows)
    return Section("Servers", table, Paragraph(rest if rows else "", tone="small"))


def users(title: str, uses: Sequence[tuple[Link, Use]], rest: str = "") -> Section:
    """What each cohort does with a server or a tool, and pays for it."""
    rows = [
        Row(
            link.words,
            [
                display.count(use.calls),
                display.count(use.failed),
                display.UNKNOWN if use.loaded_tools is None else f"{use.loaded_tools:,} of {use.tools:,}",
                Amount(use.loaded_tokens, display.tokens),
                Amount(use.cost_usd, display.usd),
            ],
            display.plural(use.sessions, "session"),
            link=link,
        )
        for link, use in uses
    ]
    headings = ["Calls", "Failed calls", "Tools loaded", "Loaded tokens per request", "Cost per session"]
    how = "The cost is what the definitions add to the bill, as the agent is set up now. Calls and results are extra."
    return Section(title, Table("Agent", headings, rows), Paragraph(rest, how if rows else "", tone="small"))
