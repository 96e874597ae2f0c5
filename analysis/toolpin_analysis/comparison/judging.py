"""The one way in which two groups of sessions are judged, whether they are arms, runs, or a before and an after."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.comparison.decision import STATUS_OF, Decision, Rules
from toolpin_analysis.comparison.measures import measure_decision, measure_quantities
from toolpin_analysis.comparison.observed import Observations
from toolpin_analysis.comparison.regressions import find_regressions
from toolpin_analysis.model.comparison import Arm, Cause, Measure, Regression, Status
from toolpin_analysis.model.evidence import Flags, Floats
from toolpin_analysis.stats.contrast import Layout


@dataclass(frozen=True)
class Judgement:
    """The facts at the last look. The treatment is the later group, or the one with the change."""

    cause: Cause
    control: Arm
    treatment: Arm
    measures: list[Measure]
    regressions: list[Regression]
    decision: Decision  # has the contrasts behind the figures, at each look

    @property
    def status(self) -> Status:
        return STATUS_OF[self.cause]

    def measure(self, code: str) -> Measure | None:
        return next((each for each in self.measures if each.code == code), None)


@np.errstate(divide="ignore", invalid="ignore")
def judge(observed: Observations, layout: Layout, rules: Rules, assigned: Floats | None = None) -> Judgement:
    """`observed` and `layout` describe the same sessions, in the same order."""
    decision = Decision(observed.samples, layout, rules, assigned)
    return Judgement(
        cause=decision.cause[-1].item(),
        control=_count(observed, ~layout.treated, layout.counted),
        treatment=_count(observed, layout.treated, layout.counted),
        measures=[*measure_quantities(layout, decision, observed.quantities), *measure_decision(decision)],
        regressions=find_regressions(observed.tasks, observed.samples, layout, decision, rules.max_success_drop),
        decision=decision,
    )


def _count(observed: Observations, assigned: Flags, compared: Flags) -> Arm:
    own, samples = assigned & compared, observed.samples
    return Arm(
        sessions=int(own.sum()),
        outcomes=int((~np.isnan(samples.outcome[own])).sum()),
        successes=int((samples.outcome[own] == 1).sum()),
        empty=int(samples.empty[own].sum()),
        assigned=int(assigned.sum()),
    )
