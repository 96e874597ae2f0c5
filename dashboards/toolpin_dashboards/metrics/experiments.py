"""Gauges for an agent's experiments and its outcomes."""

from collections.abc import Iterator

from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.result import AgentResult
from toolpin_dashboards.metrics.samples import Sample

MAX_EXPERIMENTS = 12  # for each agent, counting an experiment once in each of its cohorts

DESCRIPTIONS = {
    "experiment_info": "An experiment's status and, if toolpin started it, its state.",
    "experiment_sessions": "Sessions compared in an arm of an experiment.",
    "experiment_cost_difference_usd": "Cost of a session, treatment minus control, with its 95% range.",
    "experiment_success_difference_ratio": "Share of sessions that succeed, treatment minus control, with its range.",
    "experiment_last_active_timestamp_seconds": "When an experiment last had a session or changed its state.",
    "success_ratio": "Share of the outcomes in the analysis window that are successes.",
}
_DIFFERENCES = {"cost_usd": "experiment_cost_difference_usd", "success": "experiment_success_difference_ratio"}


def samples(agent: AgentResult) -> Iterator[Sample]:
    for experiment in sorted(agent.experiments, key=_place)[:MAX_EXPERIMENTS]:
        which = {"experiment": experiment.name, "model": experiment.model, "environment": experiment.environment}
        for name, value, labels in _experiment(experiment):
            yield name, value, which | labels
    if agent.success:
        yield "success_ratio", agent.success.successes / agent.success.outcomes, {}


def _place(experiment: Experiment) -> tuple[bool, bool]:
    """Live ones come first, and then those that an alert reads."""
    return experiment.state not in ("running", "promoted"), experiment.status not in ("harmful", "invalid")


def _experiment(experiment: Experiment) -> Iterator[Sample]:
    yield "experiment_info", 1, {"status": experiment.status, "state": experiment.state}
    yield "experiment_sessions", experiment.control.sessions, {"arm": "control"}
    yield "experiment_sessions", experiment.treatment.sessions, {"arm": "treatment"}
    times = [time.timestamp() for time in (experiment.last_seen, *(each.time for each in experiment.events)) if time]
    yield "experiment_last_active_timestamp_seconds", max(times, default=None), {}
    for measure in experiment.measures:
        for bound in ("value", "low", "high") if measure.code in _DIFFERENCES else ():
            yield _DIFFERENCES[measure.code], getattr(measure.difference, bound), {"bound": bound}
