"""Whether a change of setup was the one that had been advised."""

from dataclasses import replace

from toolpin_analysis.cohorts import key_of
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.changes import Entry
from toolpin_analysis.model.plans import LOAD_ALL, Plan, can_pin
from toolpin_analysis.model.result import AgentResult


def as_advised(entry: Entry, previous: AgentResult | None, study: Study) -> bool | None:
    """None where no earlier result shows what was advised before the change."""
    change, cohorts = entry.change, previous.cohorts if previous else []
    earlier = next((each for each in cohorts if key_of(each) == key_of(change)), None)
    if change.kind != "setup" or earlier is None:
        return None
    if known := next((each for each in earlier.changes if each.id == change.id), None):
        return known.as_advised
    if earlier.verdict.change:
        pins, tools = pinned.advised(earlier), study.evidence.tools
        held = (index for index, tool in enumerate(tools) if can_pin(tool) and pins.holds(tool.name, tool.server))
        plan = Plan.pinning(held) if earlier.verdict.strategy == "search" else LOAD_ALL
        plan = study.forecast.plans.named(plan, earlier.verdict.task_pins)
        either = (replace(plan, namespaces=namespaces) for namespaces in (False, True))
        if entry.setups[1] in map(study.properties.digest_of, either):
            return True
    return False if earlier.last_seen < change.at else None
