"""A decision as the result of an experiment."""

import msgspec

from toolpin_analysis.comparison.decision import Decision, Rules
from toolpin_analysis.comparison.measures import measure_decision, measure_quantities
from toolpin_analysis.comparison.observed import Observations
from toolpin_analysis.comparison.regressions import find_regressions
from toolpin_analysis.comparison.summary import summarize
from toolpin_analysis.model.comparison import Arm, Experiment
from toolpin_analysis.model.evidence import Texts
from toolpin_analysis.stats.contrast import Layout

_NEARLY_ALL = 0.9


def conclude(
    name: str, arms: list[Arm], tasks: Texts, observed: Observations, layout: Layout, decision: Decision, rules: Rules
) -> Experiment:
    status = decision.statuses[-1]
    found = Experiment(
        name=name,
        status=status,
        summary="",
        control=arms[0],
        treatment=arms[1],
        measures=[*measure_quantities(layout, decision, observed.quantities), *measure_decision(decision)],
        regressions=find_regressions(tasks, observed.samples, layout, decision, rules.max_success_drop),
        sessions_needed=decision.sessions_needed() if status == "measuring" else None,
        share=rules.share,
        notes=[
            f"Only {arm.ran_setup:,} of the {side}'s {arm.sessions:,} sessions had its setup ({arm.setup}). All count."
            for side, arm in zip(("control", "treatment"), arms, strict=True)
            if arm.ran_setup is not None and arm.ran_setup < _NEARLY_ALL * arm.sessions
        ],
    )
    return msgspec.structs.replace(found, summary=summarize(found, decision, rules))
