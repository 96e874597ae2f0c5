"""`toolpin compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from toolpin.cli.options import FAILED_CHECK, AgentLabel, Catalogs, Json, Optimize, ReportFile

_CONDITIONS = ("harmful", "worse", "invalid", "measuring", "no_difference", "regression")

Control = Annotated[str, typer.Argument(metavar="CONTROL", help="A log file or folder of the run to compare with.")]
Treatment = Annotated[str, typer.Argument(metavar="TREATMENT", help="That of the run with the change.")]
Outcomes = Annotated[
    Path | None, typer.Option(metavar="CSV", help="With the columns session and success, and optionally task and arm.")
]
Only = Annotated[str | None, typer.Option("--only", metavar="NAME", help="Compare this agent. [default: the main one]")]
FailOn = Annotated[
    list[str] | None,
    typer.Option(
        metavar="STATUS", help=f"Exit with {FAILED_CHECK} on these: {', '.join(_CONDITIONS)}. worse includes harmful."
    ),
]


def command(
    control: Control,
    treatment: Treatment,
    outcomes: Outcomes = None,
    fail_on: FailOn = None,
    agent: AgentLabel = None,
    only: Only = None,
    catalogs: Catalogs = None,
    optimize: Optimize = None,
    report: ReportFile = None,
    json: Json = False,
) -> None:
    """Compare two sets of logs, such as an evaluation suite run twice."""
    conditions = {word.strip() for listed in fail_on or () for word in listed.split(",")}
    if not conditions <= set(_CONDITIONS):
        raise typer.BadParameter(f"choose from {', '.join(_CONDITIONS)}", param_hint="--fail-on")

    from toolpin.run import comparing, importing
    from toolpin.run.outcome_table import read_outcome_table
    from toolpin.settings import load_settings
    from toolpin.views import terminal
    from toolpin.views.report import format_of, save
    from toolpin.views.report.rendering import render_comparison
    from toolpin.views.terminal.console import open_console
    from toolpin.views.terminal.experiments import print_experiment

    kind, settings = format_of(report) if report else None, load_settings().optimizing(optimize)
    rows = read_outcome_table(outcomes) if outcomes else None
    listings, runs = importing.read_listings(catalogs), []
    for arm, path in (("control", control), ("treatment", treatment)):
        runs.append(comparing.read_run(arm, path, listings, agent, settings))
        terminal.print_rejections(runs[-1].ingest)
    comparison = comparing.compare(runs, rows, only, settings)
    found = comparison.experiment
    if json:
        terminal.print_json(comparison)
    else:
        print_experiment(open_console(), found, comparison.agent)
    if report and kind:
        save(report, render_comparison(comparison, kind))
        print(f"Report: {report.absolute()}", file=sys.stderr if json else sys.stdout)
    applies = {"harmful", "worse"} if found.status == "harmful" else {found.status}
    applies |= {"regression" for each in found.regressions if each.clear}
    if failed := sorted(conditions & applies):
        print(f"Failed on {' and '.join(failed)}, as --fail-on asks.", file=sys.stderr)
        raise typer.Exit(FAILED_CHECK)
