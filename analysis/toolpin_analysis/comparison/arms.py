"""The setup that each arm was meant to run, and how many of its sessions did."""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.cohorts import cohort_key
from toolpin_analysis.configs.pinned import Pinned
from toolpin_analysis.model.comparison import Arm
from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.plans import LOAD_ALL, Plan, Plans, can_pin
from toolpin_analysis.model.policy import ArmSetup

_NEARLY_ALL = 0.95
_FEWEST_TO_TELL = 5  # sessions of each arm


def label_of(evidence: Evidence, plan: Plan) -> str:
    if not plan.search:
        return "loading every tool"
    tools = [evidence.tools[tool] for tool in plan.pins]
    servers = {tool.server or "" for tool in tools if tool.unit == "server"}
    pinned = Pinned(tuple(tool.name for tool in tools if tool.unit != "server"), tuple(servers)).as_setup
    if plan.by_task:
        pinned = "search with pins by task"
    return f"{pinned}, and namespaces" if plan.namespaces else pinned


def arm_plan(
    evidence: Evidence, plans: Plans, meant: ArmSetup | None, sessions: Flags, other: Plan | None
) -> Plan | None:
    """Without a design, this is the plan that the arm ran most, preferring one that the other arm did not."""
    if meant:
        named = (
            i for i, tool in enumerate(evidence.tools) if can_pin(tool) and {tool.name, tool.server} & {*meant.pins}
        )
        return plans.named(Plan.pinning(named), meant.task_pins) if meant.strategy == "search" else LOAD_ALL
    seen: Counter[Plan] = Counter()
    for setup, count in Counter(evidence.sessions.setup[sessions].tolist()).items():
        if setup >= 0 and (plan := plans.of_setup[setup]):
            seen[plan] += count
    usual = max(seen, key=lambda plan: (plan != other, seen[plan]), default=None)
    return usual and plans.with_task_pins(usual, sessions)


def describe_arm(arm: Arm, evidence: Evidence, plans: Plans, plan: Plan | None, compared: Flags) -> Arm:
    """`compared` marks the arm's sessions that count."""
    models = Counter(evidence.sessions.model[compared & (evidence.sessions.model >= 0)].tolist())
    return replace(
        arm,
        setup=label_of(evidence, plan) if plan else None,
        ran_setup=int(plans.sessions_on(plan)[compared].sum()) if plan else None,
        model=cohort_key(evidence.models[models.most_common(1)[0][0]], None)[0] if models else None,
    )


def have_same_tools(evidence: Evidence, plans: Plans, treated: Flags) -> bool:
    """Nearly every session of each arm sent a list that the other arm sent too, on one plan and to the same model."""
    sessions = evidence.sessions
    if min(treated.sum(), (~treated).sum()) < _FEWEST_TO_TELL:
        return False
    # A list that the log shows only in part, or without its defer flags, may differ where it cannot be seen.
    is_shown = [not each.partial and each.strategy != "unknown" for each in evidence.setups]
    whole = np.array([*is_shown, False])[sessions.setup] & ("defer_flag" not in evidence.gaps)
    sent = sessions.setup * (len(evidence.models) + 1) + sessions.model
    shared = all((whole[arm] & np.isin(sent[arm], sent[~arm])).mean() >= _NEARLY_ALL for arm in (treated, ~treated))
    usual = arm_plan(evidence, plans, None, ~treated, None)
    on_usual = plans.sessions_on(usual) if usual else whole
    return shared and all(on_usual[arm].mean() >= _NEARLY_ALL for arm in (treated, ~treated))
