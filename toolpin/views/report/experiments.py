"""What there is to say about an experiment beside its summary and figures."""

from toolpin.views.report.dates import minute
from toolpin_analysis import display
from toolpin_analysis.model.comparison import STATUS_WORDS, Experiment

_EVENTS = {"running": "Started", "stopped": "Stopped", "promoted": "Promoted"}


def standing(experiment: Experiment) -> str:
    """Such as "Harmful, stopped"."""
    ended = [experiment.state] if experiment.state in ("stopped", "promoted") else []
    return ", ".join([STATUS_WORDS[experiment.status], *ended]).capitalize()


def grounds(experiment: Experiment) -> str:
    """The summary, to follow `standing`, which has said the status."""
    said = experiment.summary.removeprefix(f"{STATUS_WORDS[experiment.status].capitalize()}: ")
    return said[:1].upper() + said[1:]


def notes(experiment: Experiment) -> list[str]:
    said = [
        f"The {each.kind} {each.name} {'succeeded' if each.kind == 'task' else 'was called'} in {each.treatment:,} of "
        f"{display.plural(each.treatment_of, 'treated session')}, against {each.control:,} of {each.control_of:,}."
        + " That may be chance."
        * (not each.clear)
        for each in experiment.regressions
    ]
    said += experiment.notes
    said += [
        f"{_EVENTS[event.state]}{' by toolpin' * event.automatic} on {minute(event.time)}."
        for event in experiment.events
    ]
    return said
