"""The setup that each arm was meant to run, and how many of its sessions did."""

from collections import Counter

import numpy as np

from toolpin_analysis.comparison.decision import Samples
from toolpin_analysis.configs.pinned import Pinned
from toolpin_analysis.model.comparison import Arm
from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.plans import LOAD_ALL, Plan, Plans, can_pin
from toolpin_analysis.model.policy import ArmSetup


def label_of(evidence: Evidence, plan: Plan) -> str:
    if not plan.search:
        return "loading every tool"
    tools = [evidence.tools[tool] for tool in plan.pins]
    servers = {tool.server or "" for tool in tools if tool.unit == "server"}
    return (
        Pinned(tuple(tool.name for tool in tools if tool.unit != "server"), tuple(servers)).as_setup
        + ", and namespaces" * plan.namespaces
    )


def arm_plan(
    evidence: Evidence, plans: Plans, meant: ArmSetup | None, sessions: Flags, other: Plan | None
) -> Plan | None:
    """Where nobody said, the arm's usual plan. If that is the other arm's, its next most usual."""
    if meant:
        named = (
            i for i, tool in enumerate(evidence.tools) if can_pin(tool) and {tool.name, tool.server} & {*meant.pins}
        )
        return Plan.pinning(named) if meant.strategy == "search" else LOAD_ALL
    seen: Counter[Plan] = Counter()
    for setup, count in Counter(evidence.sessions.setup[sessions].tolist()).items():
        if setup >= 0 and (plan := plans.of_setup[setup]):
            seen[plan] += count
    return max(seen, key=lambda plan: (plan != other, seen[plan]), default=None)


def describe_arm(
    evidence: Evidence, plans: Plans, plan: Plan | None, samples: Samples, assigned: Flags, compared: Flags
) -> Arm:
    own = assigned & compared
    return Arm(
        sessions=int(own.sum()),
        outcomes=int((~np.isnan(samples.outcome[own])).sum()),
        successes=int((samples.outcome[own] == 1).sum()),
        empty=int(samples.empty[own].sum()),
        assigned=int(assigned.sum()),
        setup=label_of(evidence, plan) if plan else None,
        ran_setup=int(plans.sessions_on(plan)[own].sum()) if plan else None,
    )
