"""The one way in which two groups of sessions are judged, whether they are arms, runs, or a before and an after."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.comparison.decision import Decision
from toolpin_analysis.comparison.measures import measure_decision, measure_quantities
from toolpin_analysis.comparison.observed import Observations
from toolpin_analysis.comparison.regressions import fallen_tasks, fallen_tools, worst_first
from toolpin_analysis.comparison.samples import Rules, Split
from toolpin_analysis.model.comparison import STATUS_OF, Arm, Cause, Measure, Regression, Status
from toolpin_analysis.model.evidence import Flags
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
def judge(observed: Observations, layout: Layout, rules: Rules, split: Split | None = None) -> Judgement:
    """`observed` and `layout` describe the same sessions, in the same order."""
    decision = Decision(observed.samples, layout, rules, split)
    cause: Cause = decision.cause[-1].item()
    tasks = fallen_tasks(observed.tasks, observed.samples, layout, rules)
    regressions = tasks.named
    # A total can hide a small task that broke.
    if tasks.harmful and STATUS_OF[cause] != "harmful":
        cause = "task"
    elif tasks.suspect and cause in ("better", "no_difference"):
        cause, regressions = "task_unsure", tasks.suspect
    return Judgement(
        cause=cause,
        control=_count(observed, ~layout.treated, layout.counted),
        treatment=_count(observed, layout.treated, layout.counted),
        measures=[*measure_quantities(layout, decision, observed.quantities), *measure_decision(decision)],
        regressions=worst_first(regressions, fallen_tools(observed.samples, layout, decision)),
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
