"""Which of a cohort's sessions show the agent as it is now."""

import numpy as np

from toolpin_analysis.comparison.changes.attribution import has_effect
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.evidence import Evidence, Flags


def sessions_as_now(evidence: Evidence, changes: list[Change], min_sessions: int) -> Flags:
    """The sessions since the latest change that could have cured a finding, once there are enough of them.

    Findings already tell one setup from another, so a change of setup alone sets no sessions aside.
    """
    for change in changes:
        touched_tools_in_use = bool(change.tool_effects) or "tools_removed" in change.kinds
        if (
            change.kinds == ["setup"]
            or change.design == "concurrent"
            or not (has_effect(change) or touched_tools_in_use)
        ):
            continue
        since: Flags = evidence.sessions.began >= (change.rolled_back_at or change.at).timestamp()
        if since.sum() >= min_sessions:
            return since
    return np.ones(len(evidence.sessions), np.bool_)
