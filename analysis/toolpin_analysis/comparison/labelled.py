"""The experiments that an agent's sessions are labelled with, whoever assigned the arms, judged by cohort."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.cohorts import Key, key_of
from toolpin_analysis.comparison.conclusion import in_words, without_sessions
from toolpin_analysis.comparison.decision import FEWEST_FOR_GUARDRAILS
from toolpin_analysis.comparison.eligibility import exclusions, in_cohort, session_models, split_by_cohort
from toolpin_analysis.comparison.history import NO_OUTLOOK
from toolpin_analysis.comparison.live import Trial, judge_trial
from toolpin_analysis.comparison.outlook import daily_sessions
from toolpin_analysis.comparison.remembered import remembered
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.model.comparison import Experiment, LeftOut
from toolpin_analysis.model.evidence import Evidence, Flags, Ints, Texts
from toolpin_analysis.model.policy import ExperimentDesign, Policy
from toolpin_analysis.model.times import DAY

MOST_UNDECIDED = 10  # One that has a verdict or a design is listed however many there are.


class _Part(NamedTuple):
    """The sessions of one cohort that may decide an experiment."""

    key: Key
    members: Ints
    left_out: list[LeftOut]


def experiments_of(
    evidence: Evidence, policy: Policy, fleet: Fleet, now: float, sampled: bool = False
) -> list[Experiment]:
    """The live ones first, then the latest. One that is designed and has no session yet is listed too."""
    sessions, models = evidence.sessions, session_models(evidence)
    designs = {design.name: design for design in policy.experiments if design.agent == evidence.agent}
    members: dict[str, list[int]] = {}
    for index in np.flatnonzero(sessions.experiment.astype(np.bool_) & sessions.arm.astype(np.bool_))[::-1].tolist():
        members.setdefault(sessions.experiment[index], []).append(index)
    found: list[Experiment] = []
    undecided = 0
    for name, latest_first in members.items():
        design = designs.get(name)
        has_place = design is not None or undecided < MOST_UNDECIDED
        if not has_place and len(latest_first) < 2 * FEWEST_FOR_GUARDRAILS:
            continue
        parts = _parts(evidence, models, np.array(latest_first[::-1]), design)
        own = [_judge_part(name, part, evidence, models, design, policy, fleet, now) for part in parts]
        if sampled:
            # A sample shows neither the pace of the traffic nor what more of it would add.
            own = [replace(each, sampled=True, **NO_OUTLOOK) for each in own]
        undecided += design is None and any(each.status == "measuring" for each in own)
        found += [in_words(each) for each in own if has_place or each.status != "measuring"]
    return remembered(found, list(designs.values()))


def concerns(experiment: Experiment, cohort: Key) -> bool:
    """An experiment whose arms differ in model names none, and concerns every cohort of its environment."""
    model, environment = key_of(experiment)
    is_unplaced = experiment.first_seen is None and environment is None and model is None
    return is_unplaced or (model in (None, cohort[0]) and environment == cohort[1])


def _parts(evidence: Evidence, models: Texts, members: Ints, design: ExperimentDesign | None) -> Iterator[_Part]:
    environments = evidence.sessions.environment
    inside = in_cohort(models[members], environments[members], design)
    outside = [LeftOut("other_cohort", count)] if (count := int((~inside).sum())) else []
    members = members[inside]
    if design and not len(members):
        yield _Part((design.model or None, design.environment or None), members, outside)
    treated = evidence.sessions.arm[members] == "treatment"
    for key, own in split_by_cohort(models[members], environments[members], treated):
        # A flag that is off for a whole cohort still labels its sessions as the control.
        if treated.any() and not treated[own].any():
            continue
        reasons = exclusions(evidence, members[own], design)
        left_out = [LeftOut(code, int(applies.sum())) for code, applies in reasons.items() if applies.any()]
        yield _Part(key, members[own][~np.any(list(reasons.values()), axis=0)], [*outside, *left_out])


def _judge_part(
    name: str,
    part: _Part,
    evidence: Evidence,
    models: Texts,
    design: ExperimentDesign | None,
    policy: Policy,
    fleet: Fleet,
    now: float,
) -> Experiment:
    if not len(part.members):
        return without_sessions(name, part.key, design.share if design else None, part.left_out)
    chosen = np.zeros(len(evidence.sessions), np.bool_)
    chosen[part.members] = True
    own = evidence.select(chosen)
    pace = daily_sessions(evidence.sessions.began[_pace_setters(evidence, models, part, chosen, design)], now)
    found = judge_trial(Trial(name, design, own, part.left_out, pace), policy, fleet, now)
    return replace(found, model=part.key[0] and own.model, environment=part.key[1])


def _pace_setters(evidence: Evidence, models: Texts, part: _Part, own: Flags, design: ExperimentDesign | None) -> Flags:
    """In its first day, an experiment that toolpin runs is expected to get all of its cohort's sessions."""
    sessions = evidence.sessions
    if design is None or not design.events or np.ptp(sessions.began[own]) >= DAY:
        return own
    cohort: Flags = (models == part.key[0]) & (sessions.environment == part.key[1])
    return cohort | own
