"""The long output: every figure of an agent, and a what-if."""

from collections.abc import Mapping

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from toolpin.views.report import advice
from toolpin.views.report.effects import effects
from toolpin.views.terminal.console import LEGEND, cell, figures_table, marked, open_console, print_table, text
from toolpin.views.terminal.experiments import print_experiment
from toolpin_analysis import display
from toolpin_analysis.model.comparison import SuccessRate
from toolpin_analysis.model.result import AgentResult, CohortResult, Saving, SetupFigures, Verdict, WhatIf

_MOST_FINDINGS, _MOST_AGENTS, _MOST_TASKS = 10, 12, 5
_LEGEND = f"{LEGEND} Under each is its 90% range."


def print_agents(console: Console, agents: list[AgentResult]) -> None:
    for agent in agents[:_MOST_AGENTS]:
        for name, cohort in advice.cohorts(agent):
            _print_cohort(console, cohort, name)
        for each in agent.set_aside:
            console.print(text(f"Set aside: {each.text}"), soft_wrap=True)
        for experiment in agent.experiments:
            console.print()
            print_experiment(console, experiment, f"Experiment {experiment.name}")
    if agents:
        console.print(Text(f"\n{_LEGEND}", "dim"))
    if rest := agents[_MOST_AGENTS:]:
        console.print(text(f"--json or a report has the details of {display.plural(len(rest), 'other agent')}.", "dim"))


def print_what_if(what_if: WhatIf) -> None:
    console = open_console()
    console.print(text(f"{what_if.agent}: ", "bold") + text(what_if.summary), soft_wrap=True)
    print_table(console, _side_by_side({"Now": what_if.current, "What if": what_if.proposed}))
    for note in what_if.notes:
        console.print(text(note), soft_wrap=True)
    console.print(text(_LEGEND, "dim"))


def _print_cohort(console: Console, cohort: CohortResult, name: str | None) -> None:
    console.print()
    title = text(cohort.agent + (f" on {name}" if name else ""), "bold")
    console.rule(title + text(f"  {advice.description(cohort)}"), align="left", style="dim")
    print_table(console, text(cohort.verdict.summary))
    console.print()
    if cohort.verdict.pins:
        print_table(console, _pins(cohort))
    print_table(console, _side_by_side({option.title: option.figures for option in advice.options(cohort)}))
    if cohort.servers:
        print_table(console, _server_costs(cohort))
    notes = Table.grid(padding=(0, 2))
    notes.add_column(style="bold", no_wrap=True)
    notes.add_column(overflow="fold")
    for label, lines in _notes(cohort).items():
        for index, line in enumerate(lines):
            notes.add_row("" if index else label, text(line))
    print_table(console, Padding(notes, (0, 1), expand=False))


def _notes(cohort: CohortResult) -> dict[str, list[str]]:
    verdict, search, weekly = cohort.verdict, cohort.search, cohort.weekly_saving
    calls = {tool.name: tool.calls for tool in cohort.tools}
    findings = [f"{finding.text} {finding.action}" for finding in cohort.findings[:_MOST_FINDINGS]]
    if len(cohort.findings) > _MOST_FINDINGS:
        findings.append(f"{len(cohort.findings) - _MOST_FINDINGS} more are in --json and the report.")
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
        "Most used": [", ".join(f"{name} ({calls[name]:,})" for name in cohort.most_used) or "No calls seen."],
        "Searches": [f"{seen}. One takes {display.figure(search.seconds, display.seconds)}, {basis}."],
        "Best servers": [_servers(verdict)] if verdict.servers else [],
        "Per week": [_weekly(weekly)] if weekly else [],
        "Guidance": [advice.guidance(cohort)],
        "On hold": [f"Until {verdict.hold.until}. {verdict.hold.reason or ''}"] if verdict.hold else [],
        "Last change": [cohort.verification.text] if cohort.verification else [],
        "Succeeded": [f"{each.name}: {each.successes:,} of {each.outcomes:,}" for each in _rates(cohort)],
        "Findings": findings,
        "Missing": [f"{gap.text} {gap.weakens} {gap.remedy}" for gap in cohort.gaps],
    }


def _rates(cohort: CohortResult) -> list[SuccessRate]:
    return [*cohort.success.by_setup, *cohort.success.by_task[:_MOST_TASKS]] if cohort.success else []


def _servers(verdict: Verdict) -> str:
    advised = verdict.strategy == "search" and (verdict.change or verdict.servers == verdict.current_servers)
    return display.names(verdict.servers or ()) + ("" if advised else " (not advised now)")


def _weekly(saving: Saving) -> str:
    moved = [effect for effect in effects(saving) if effect.noticeable]
    return f"{display.names(f'{display.figure(each.size, each.unit)} {each.words}' for each in moved)}."


def _pins(cohort: CohortResult) -> Table:
    verdict = cohort.verdict
    table = figures_table(advice.pins_title(cohort), "Sessions", "Calls", "Tokens", "Now")
    tools = {tool.name: tool for tool in cohort.tools}
    for tool in (tools[name] for name in verdict.pins):
        size = tool.definition_tokens
        table.add_row(
            text(tool.name),
            display.percent(tool.sessions / cohort.sessions),
            display.count(tool.calls),
            marked(size, display.tokens),
            {True: "deferred", False: "loaded", None: "unknown"}[tool.deferred],
        )
    return table


def _server_costs(cohort: CohortResult) -> Table:
    table = figures_table("Server", "Tools loaded", "Tokens now", "If all loaded", "Calls")
    table.add_column("Used for", overflow="fold")
    for server in cohort.servers[: advice.MOST_SERVERS]:
        sizes = (marked(size, display.tokens) for size in (server.context_tokens, server.definition_tokens))
        cells = (server.name, advice.loaded_tools(server), *sizes, f"{server.calls:,}", advice.server_use(server))
        table.add_row(*map(text, cells))
    return table


def _side_by_side(setups: Mapping[str, SetupFigures]) -> Table:
    table = figures_table("", *setups)
    for field, label, unit in advice.known_columns(list(setups.values())):
        table.add_row(label, *(cell(getattr(figures, field), unit) for figures in setups.values()))
    return table
