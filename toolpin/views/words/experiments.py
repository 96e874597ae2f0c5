"""What there is to say about an experiment beside its summary and figures."""

from toolpin.rollouts.rollout import Rollout
from toolpin.views.words.dates import minute
from toolpin_analysis import display
from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.model.comparison import STATUS_WORDS, Event, Experiment


def title(experiment: Experiment) -> str:
    if experiment.model is None:
        return f"{experiment.name} in {experiment.environment}" if experiment.environment else experiment.name
    return f"{experiment.name} on {cohort_name(experiment.model, experiment.environment)}"


def state_words(experiment: Experiment | Rollout) -> str | None:
    """One that was promoted and then stopped has run its course."""
    was_promoted = any(event.state == "promoted" for event in experiment.events)
    return "finished" if experiment.state == "stopped" and was_promoted else experiment.state


def badge(experiment: Experiment) -> str:
    """Such as "Harmful, stopped"."""
    said, state = STATUS_WORDS[experiment.status], state_words(experiment)
    if state in (None, "running"):
        return said.capitalize()
    return f"{'undecided' if experiment.status == 'measuring' else said}, {state}".capitalize()


def what_sessions_get(rollout: Rollout) -> list[str]:
    setup = rollout.treatment.words
    where = "" if rollout.every_cohort else f" on {rollout.cohort_words}"
    if rollout.state == "running":
        return [f"{display.percent(rollout.share)} of new sessions{where} {setup}.", how_to_join(rollout)]
    if rollout.state == "promoted":
        keep = "To finish, put that in the agent's own code, and then stop the experiment."
        return [f"Every new session{where} will {setup}.", keep]
    return [f"New sessions{where} run the agent's own setup. Those under way keep their tools."]


def how_to_join(rollout: Rollout) -> str:
    call = "assignment(model=...)" if rollout.needs_model else "assignment()"
    said = f"The agent must call the exporter's {call} for each session, and should report its outcome()."
    if rollout.other_cohorts:
        said += " It has other cohorts, so an exporter that is too old to name the cohort always gives the control."
    return said


def notes(experiment: Experiment) -> list[str]:
    said = [
        f"The {each.kind} {each.name} {'succeeded' if each.kind == 'task' else 'was called'} in {each.treatment:,} of "
        f"{display.plural(each.treatment_of, 'treated session')}, against {each.control:,} of {each.control_of:,}."
        + ("" if each.clear else " That may be chance.")
        for each in experiment.regressions
    ]
    return [*said, *experiment.notes, *history(experiment)]


def history(experiment: Experiment) -> list[str]:
    steps = zip([None, *experiment.events], experiment.events, strict=False)
    return [f"{_what_happened(event, before)} on {minute(event.time)}." for before, event in steps]


def _what_happened(event: Event, before: Event | None) -> str:
    if before is None:
        return "Started"
    if event.state == "running":
        return f"Raised to {display.percent(event.share)} of sessions"
    if event.state == "promoted":
        return "Promoted"
    if event.automatic:
        return "Stopped by toolpin"
    return "Finished" if before.state == "promoted" else "Stopped"
