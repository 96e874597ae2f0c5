"""Experiments and comparisons at a terminal."""

from rich.console import Console

from toolpin.rollouts.rollout import ExperimentList, Rollout, Standing
from toolpin.views.blocks import Section
from toolpin.views.sections.proof import experiment_figures
from toolpin.views.terminal.console import LIST_PRICES, figures_table, open_console, print_next, print_table, text
from toolpin.views.terminal.sections import print_sections
from toolpin.views.words import experiments
from toolpin.views.words.dates import minute
from toolpin_analysis import display
from toolpin_analysis.model.comparison import Experiment

_STYLES = {"better": "green", "worse": "yellow", "harmful": "red", "invalid": "red"}


def print_experiment(console: Console, experiment: Experiment, title: str) -> None:
    summary = text(experiment.summary, _STYLES.get(experiment.status, ""))
    console.print(text(f"{title}: ", "bold") + summary, soft_wrap=True)
    if experiment.measures:
        console.print()
    print_sections(console, [Section("", *experiment_figures(experiment))])
    if experiment.measures:
        console.print(text(LIST_PRICES, "dim"), soft_wrap=True)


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
    console.print(
        text(f"{rollout.name} of {rollout.agent} is {experiments.state_words(rollout)}.", "bold"), soft_wrap=True
    )
    for line in filter(None, [rollout.events[-1].reason, *experiments.what_sessions_get(rollout)]):
        console.print(text(line), soft_wrap=True)
    print_next(console, next_command)


def print_listing(listing: ExperimentList) -> None:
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
