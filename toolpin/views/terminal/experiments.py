"""Experiments and comparisons at a terminal."""

from rich.console import Console
from rich.table import Table

from toolpin.rollouts.rollout import Listing, Rollout, Standing
from toolpin.views.report import experiments
from toolpin.views.report.dates import minute
from toolpin.views.report.units import DIFFERENCES, UNITS
from toolpin.views.terminal.console import LEGEND, figures_table, marked, open_console, print_next, print_table, text
from toolpin_analysis import display
from toolpin_analysis.comparison.decision import GUARDRAILS
from toolpin_analysis.model.comparison import Experiment

_STYLES = {"better": "green", "worse": "yellow", "harmful": "red", "invalid": "red"}


def print_experiment(console: Console, experiment: Experiment, title: str) -> None:
    summary = text(experiment.summary, _STYLES.get(experiment.status, ""))
    console.print(text(f"{title}: ", "bold") + summary, soft_wrap=True)
    if experiment.measures:
        console.print()
        print_table(console, _measures(experiment))
    for note in experiments.notes(experiment):
        console.print(text(note), soft_wrap=True)
    if experiment.measures:
        console.print(text(LEGEND, "dim"), soft_wrap=True)


def print_standing(standing: Standing, next_command: str | None) -> None:
    """The live ones or else the latest in full, and a line for each of the others."""
    console = open_console()
    if not standing.experiments:
        console.print(text(f"{standing.agent} has no experiments."))
    live = {each.name: each for each in standing.live}
    for place, each in enumerate(standing.experiments):
        title = experiments.title(each) + (f" ({state})" if (state := experiments.state_words(each)) else "")
        if place:
            console.print()
        if place == 0 or each.name in live:
            print_experiment(console, each, title)
        else:
            console.print(text(f"{title}: ", "bold") + text(each.summary), soft_wrap=True)
        if each.name in live and live[each.name].other_cohorts:
            console.print(text(experiments.how_to_join(live[each.name])), soft_wrap=True)
    print_next(console, next_command)


def print_rollout(rollout: Rollout, next_command: str | None) -> None:
    console = open_console()
    console.print(text(f"{rollout.name} of {rollout.agent} is {rollout.state}.", "bold"), soft_wrap=True)
    for line in filter(None, [rollout.events[-1].reason, *experiments.what_sessions_get(rollout)]):
        console.print(text(line), soft_wrap=True)
    print_next(console, next_command)


def print_listing(listing: Listing) -> None:
    console = open_console()
    if not listing.experiments:
        console.print("No experiment has been started.")
        return
    table = figures_table("Agent")
    for heading in ("Experiment", "Cohort", "State", "Since", "Share", "Treatment"):
        table.add_column(heading, overflow="fold")
    for each in listing.experiments:
        last = each.events[-1]
        state = "stopped by toolpin" if last.automatic else experiments.state_words(each) or ""
        share = display.percent(each.share)
        cells = (each.agent, each.name, each.cohort_words, state, minute(last.time), share, each.treatment.words)
        table.add_row(*map(text, cells))
    print_table(console, table)


def _measures(experiment: Experiment) -> Table:
    arms = (experiment.control, experiment.treatment)
    table = figures_table("", "Control", "Treatment", "Difference", "95% range")
    if any(arm.setup for arm in arms):
        table.add_row("Setup", *(text(arm.setup or display.UNKNOWN) for arm in arms))
    table.add_row("Sessions", *(display.count(arm.sessions) for arm in arms))
    if any(arm.outcomes for arm in arms):
        table.add_row("Succeeded", *(f"{arm.successes:,} of {arm.outcomes:,}" for arm in arms))
    for measure in experiment.measures:
        if measure.unit == "score" or (measure.code in GUARDRAILS and not measure.difference.value):
            continue
        unit, signed, difference = UNITS[measure.unit], DIFFERENCES[measure.unit], measure.difference
        figures = (marked(measure.control, unit), marked(measure.treatment, unit), marked(difference, signed))
        table.add_row(measure.label, *map(text, figures), text(display.span(difference, signed), "dim"))
    return table
