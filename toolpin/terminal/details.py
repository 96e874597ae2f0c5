"""The long output: every figure of an agent, and a what-if."""

from collections.abc import Mapping

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from toolpin.terminal.console import LEGEND, cell, figures_table, marked, open_console, print_table, text
from toolpin_analysis import display
from toolpin_analysis.figure import Figure
from toolpin_analysis.result import AgentResult, Result, Saving, SetupFigures, Verdict, WhatIf

_MOST_FINDINGS, _MOST_DETAILED = 5, 12
_LEGEND = f"{LEGEND} Under each is its 90% range."
_ROWS: tuple[tuple[str, str, display.Unit], ...] = (
    ("First prompt, tokens", "first_prompt_tokens", display.tokens),
    ("Definitions in context", "definition_tokens", display.tokens),
    ("Cost a session", "cost_usd", display.usd),
    ("Searches a session", "searches", display.count),
    ("Search time a session", "search_seconds", display.seconds),
)


def print_result(result: Result) -> None:
    console = open_console()
    for agent in result.agents:
        style = "bold yellow" if agent.verdict.change else "bold"
        console.print(text(f"{agent.agent}: ", style) + text(agent.verdict.summary), soft_wrap=True)
    if result.generated:
        console.print(text("All of this traffic is generated.", "italic"))
    detailed = [a for a in result.agents if a.verdict.strategy != "unknown" or len(result.agents) <= 3]
    detailed = (detailed or result.agents[:3])[:_MOST_DETAILED]
    for agent in detailed:
        _print_agent(console, agent)
    if detailed:
        console.print(Text(f"\n{_LEGEND}", "dim"))
    if len(detailed) < len(result.agents):
        rest = display.plural(len(result.agents) - len(detailed), "other agent")
        console.print(text(f"--json or a report has the details of {rest}.", "dim"))
    for note in result.notes:
        console.print(text(note), soft_wrap=True)


def print_what_if(what_if: WhatIf) -> None:
    console = open_console()
    console.print(text(f"{what_if.agent}: ", "bold") + text(what_if.summary), soft_wrap=True)
    proposed = "Load all" if what_if.strategy == "load_all" else f"Search, {display.plural(len(what_if.pins), 'pin')}"
    print_table(console, _side_by_side({"Now": what_if.current, proposed: what_if.proposed}))
    for note in what_if.notes:
        console.print(text(note), soft_wrap=True)
    console.print(text(_LEGEND, "dim"))


def _print_agent(console: Console, agent: AgentResult) -> None:
    verdict, strategies = agent.verdict, agent.strategies
    facts = [display.plural(agent.sessions, "session"), display.plural(agent.requests, "request")]
    facts += [display.plural(sum(tool.in_catalog for tool in agent.tools), "tool"), agent.model or "unknown model"]
    console.print()
    console.rule(text(agent.agent, "bold") + text(f"  {', '.join(facts)}"), align="left", style="dim")
    if verdict.pins:
        print_table(console, _pins(agent))
    columns = {"Now": strategies.current, "Load all": strategies.load_all, "Search": strategies.search}
    if verdict.pins:
        columns[f"Search, {display.plural(len(verdict.pins), 'pin')}"] = strategies.pinned
    if verdict.servers and strategies.servers:
        columns[f"Search, {display.plural(len(verdict.servers), 'server')}"] = strategies.servers
    print_table(console, _side_by_side(columns))
    notes = Table.grid(padding=(0, 2))
    notes.add_column(style="bold", no_wrap=True)
    notes.add_column(overflow="fold")
    for label, lines in _notes(agent).items():
        for index, line in enumerate(lines):
            notes.add_row("" if index else label, text(line))
    print_table(console, Padding(notes, (0, 1), expand=False))


def _notes(agent: AgentResult) -> dict[str, list[str]]:
    verdict, search, weekly = agent.verdict, agent.search, agent.weekly_saving
    calls = {tool.name: tool.calls for tool in agent.tools}
    guidance = "Tool search." if agent.guidance.strategy == "search" else "Load every tool."
    guidance = "" if any(reason.code == "catalog_unknown" for reason in agent.guidance.reasons) else guidance
    findings = [f"{finding.text} {finding.action}" for finding in agent.findings[:_MOST_FINDINGS]]
    if len(agent.findings) > _MOST_FINDINGS:
        findings.append(f"{len(agent.findings) - _MOST_FINDINGS} more are in --json and the report.")
    seen = (
        f"{search.count:,}, of which {search.fruitless:,} fruitless ({search.empty:,} empty)"
        if search.count
        else "None seen"
    )
    p90 = f", p90 {display.seconds(search.seconds_p90.value)}" if search.seconds_p90 else ""
    basis = (
        f"measured from {search.timed:,} timed{p90}"
        if search.timed and p90
        else search.seconds and search.seconds.basis
    )
    return {
        "Why": [reason.text for reason in verdict.reasons],
        "Most used": [", ".join(f"{name} ({calls[name]:,})" for name in agent.most_used) or "No calls seen."],
        "Searches": [f"{seen}. One takes {display.figure(search.seconds, display.seconds)}, {basis}."],
        "Best servers": [_servers(verdict)] if verdict.servers else [],
        "In a week": [_weekly(weekly)] if weekly else [],
        "Guidance": [" ".join([guidance, *(reason.text for reason in agent.guidance.reasons)]).strip()],
        "On hold": [f"Until {verdict.hold.until}. {verdict.hold.reason or ''}"] if verdict.hold else [],
        "Last change": [agent.verification.text] if agent.verification else [],
        "Findings": findings,
        "Missing": [f"{gap.text} {gap.weakens} {gap.remedy}" for gap in agent.gaps],
    }


def _servers(verdict: Verdict) -> str:
    advised = verdict.strategy == "search" and (verdict.change or verdict.servers == verdict.current_servers)
    return display.names(verdict.servers or ()) + ("" if advised else " (not advised now)")


def _weekly(saving: Saving) -> str:
    def change(saved: Figure | None, unit: display.Unit, of: str) -> list[str]:
        if saved is None or unit(abs(saved.value)) == unit(0):
            return []
        size, direction = (saved, "less") if saved.value > 0 else (saved.times(-1), "more")
        return [f"{display.figure(size, unit)} {direction} {of}"]

    parts = [
        *change(saving.cost_usd, display.usd, "billed"),
        *change(saving.search_seconds, display.hours, "waiting"),
        *change(saving.context_tokens, display.tokens, "in definition tokens"),
    ]
    return f"{display.names(parts)}."


def _pins_title(verdict: Verdict) -> str:
    if verdict.strategy == "unknown":
        return "Provisional pins"
    if verdict.strategy == "load_all":
        return "Best pins, if search were on"
    if verdict.servers is not None:
        return "Best pins, if single tools could be pinned"
    return "Pins" if verdict.change or verdict.current_pins == verdict.pins else "Best pins (no change advised)"


def _pins(agent: AgentResult) -> Table:
    verdict = agent.verdict
    table = figures_table(_pins_title(verdict), "Sessions", "Calls", "Tokens", "Now")
    tools = {tool.name: tool for tool in agent.tools}
    for tool in (tools[name] for name in verdict.pins):
        size = tool.definition_tokens
        table.add_row(
            text(tool.name),
            display.percent(tool.sessions / agent.sessions),
            display.count(tool.calls),
            marked(size, display.tokens),
            {True: "deferred", False: "loaded", None: "unknown"}[tool.deferred],
        )
    return table


def _side_by_side(outlooks: Mapping[str, SetupFigures]) -> Table:
    table = figures_table("", *outlooks)
    for label, field, unit in _ROWS:
        table.add_row(label, *(cell(getattr(outlook, field), unit) for outlook in outlooks.values()))
    return table
