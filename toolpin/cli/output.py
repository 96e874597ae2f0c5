"""Sending a result where the command line asks: the terminal or JSON, a config, and a report."""

import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec
import typer
from msgspec.structs import replace

from toolpin.cli.next_step import next_command
from toolpin.views import terminal
from toolpin.views.report import format_of, write_report
from toolpin.views.words.experiments import title
from toolpin_analysis.cohorts import cohort_of, key_of, which_cohort
from toolpin_analysis.configs import best_target, config_for
from toolpin_analysis.display import names, printable
from toolpin_analysis.model.result import AgentResult, CohortResult, Result
from toolpin_collector.batch import Ingest
from toolpin_collector.errors import UserError


@dataclass(frozen=True)
class Output:
    """Made before the work, so that a wrong flag is refused at once."""

    context: typer.Context
    json: bool
    details: bool
    report: Path | None
    only: str | None = None
    config: bool = False
    model: str | None = None  # with the next, the cohort whose config is printed
    environment: str | None = None

    def __post_init__(self) -> None:
        if self.report:
            format_of(self.report)
        if not self.config and (self.model, self.environment) != (None, None):
            raise typer.BadParameter("--model and --environment choose the cohort for --print-config")

    def show(self, result: Result, previous: Result | None = None, reports_queries: bool = True) -> None:
        if self.only is not None and result.agents:
            agent = one_agent(result, self.only, "--only")
            others = tuple(f"{each.agent}: " for each in result.agents if each is not agent)
            notes = [note for note in result.notes if not note.startswith(others)]
            result = replace(result, agents=[agent], notes=notes)
        if isinstance(result.ingest, Ingest) and not (self.json and result.agents):
            terminal.print_ingest(result.ingest, stderr=True)
        report = self.report.absolute() if self.report and result.agents else None
        if self.report and report:
            reported = result if reports_queries else _without_queries(result)
            write_report(self.report, reported, previous, details=self.details)
        if self.config and result.agents:
            print_config(one_agent(result, self.only, "--only"), None, self.model, self.environment, self.json)
        elif self.json:
            terminal.print_json(result)
        else:
            terminal.print_result(result, self.details, next_command(self.context, result), report)
        if report and (self.json or self.config):
            print(f"Report: {report}", file=sys.stderr)


def _without_queries(result: Result) -> Result:
    def unquoted(cohort: CohortResult) -> CohortResult:
        return replace(cohort, needs=[replace(need, queries=[]) for need in cohort.needs])

    return replace(result, agents=[replace(each, cohorts=list(map(unquoted, each.cohorts))) for each in result.agents])


def one_agent(result: Result, name: str | None, flag: str) -> AgentResult:
    agents = [agent for agent in result.agents if agent.agent == name] or result.named(name)
    if len(agents) != 1:
        known = names(sorted(agent.agent for agent in result.agents), 20)
        raise typer.BadParameter(printable(f"choose one of {known}"), param_hint=flag)
    return agents[0]


def print_notes_on(agent: str, result: Result) -> None:
    """For commands that act on one agent's advice and show no result, where a misspelt setting would go unseen."""
    for note in result.notes:
        if note.startswith(f"{agent}: "):
            print(printable(note), file=sys.stderr)


def print_config(
    agent: AgentResult,
    target: str | None = None,
    model: str | None = None,
    environment: str | None = None,
    as_json: bool = False,
) -> None:
    cohort = cohort_of(agent, model, environment)
    config = config_for(cohort, target or best_target(cohort))
    if len(agent.cohorts) > 1:
        which = which_cohort(*key_of(cohort))
        promoted = [
            f"The experiment {title(each)} is promoted. To get its setup, name that cohort."
            for each in agent.experiments
            if each.state == "promoted" and each not in cohort.experiments
        ]
        config = replace(config, notes=[*config.notes, which, *promoted])
    if as_json:
        print(msgspec.json.encode(config).decode())
    elif config.snippet:
        # Notes go to standard error, so that redirecting the output saves a valid file.
        print(config.snippet, end="", flush=True)
        print("", *(f"- {printable(note)}" for note in config.notes), sep="\n", file=sys.stderr)
    if not config.snippet:
        raise UserError(printable(" ".join(config.notes)))
