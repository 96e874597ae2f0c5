"""Two finished runs, such as an evaluation suite under two setups. They are looked at once, and paired by task."""

import msgspec
import numpy as np

from toolpin_analysis import display
from toolpin_analysis.comparison.arms import arm_plan, describe_arm
from toolpin_analysis.comparison.conclusion import conclude
from toolpin_analysis.comparison.decision import Decision, Rules
from toolpin_analysis.comparison.observed import joined, most_used, observe, unsampled
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.evidence import Evidence, Flags, Ints, Texts
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.stats.confidence import ONE_LOOK
from toolpin_analysis.stats.contrast import Layout

_FEWEST_PAIRS = 10  # with fewer tasks, how they differ from each other cannot be told
_RUNS_TO_STRATIFY = 4


@np.errstate(divide="ignore", invalid="ignore")
def compare_runs(name: str, control: Evidence, treatment: Evidence, policy: Policy) -> Experiment:
    """Each run is linked alone, so the two may share the ids of sessions and responses."""
    runs = (control, treatment)
    tasks = np.concatenate([run.sessions.task for run in runs])
    treated = np.arange(len(tasks)) >= len(control.sessions)
    stratum, pairs = _by_task(tasks, treated)
    layout = Layout(treated, stratum, np.zeros_like(stratum), 1, ONE_LOOK, paired=pairs >= _FEWEST_PAIRS)
    compared = np.split(layout.counted, [len(control.sessions)])
    watched = most_used(list(zip(runs, compared, strict=True)))
    arms, observations = [], []
    for run, counted in zip(runs, compared, strict=True):
        forecast, every = unsampled(run, policy), np.ones_like(counted)
        observations.append(observe(run, policy, forecast, watched))
        plan = arm_plan(run, forecast.plans, None, every, None)
        arms.append(describe_arm(run, forecast.plans, plan, observations[-1].samples, every, counted))
    observed, rules = joined(*observations), Rules(policy.min_sessions, policy.max_success_drop / 100)
    found = conclude(name, arms, tasks, observed, layout, Decision(observed.samples, layout, rules), rules)
    notes = list(found.notes)
    if pairs:
        notes.append(f"Sessions are compared within each of {display.plural(pairs, 'task')}.")
    if left := int((~layout.counted).sum()):
        notes.append(f"Left out: {display.plural(left, 'session')}, of tasks that only one run has.")
    if control.model != treatment.model:
        notes.append(f"The model differs too: {control.model or 'unknown'}, then {treatment.model or 'unknown'}.")
    return msgspec.structs.replace(found, paired_tasks=pairs, notes=notes)


def _by_task(tasks: Texts, treated: Flags) -> tuple[Ints, int]:
    """By session, its stratum; and how many tasks both runs have. Without pairs for most sessions, one stratum."""
    named = tasks.astype(np.bool_)
    task = np.unique(np.where(named, tasks, "").astype(np.str_), return_inverse=True)[1]
    in_both = np.intersect1d(task[named & treated], task[named & ~treated])
    paired = int(np.isin(task, in_both).sum())
    too_thin = len(in_both) < _FEWEST_PAIRS and paired < _RUNS_TO_STRATIFY * len(in_both)
    return (np.zeros_like(task), 0) if too_thin or 2 * paired <= len(task) else (task, len(in_both))
