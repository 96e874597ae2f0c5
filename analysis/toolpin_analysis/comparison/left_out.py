"""What a comparison of two runs left out may undo its good result."""

import msgspec

from toolpin_analysis import display
from toolpin_analysis.model.comparison import Experiment, Measure


def allow_for_lost_failures(found: Experiment, unlogged: int, max_success_drop: float) -> Experiment:
    """A session that crashes at once is graded and leaves no log. `unlogged` counts such failures of any run."""
    lost, success = min(unlogged, found.control.assigned - found.treatment.assigned), _measure(found, "success")
    if found.status not in ("better", "no_difference") or lost <= 0:
        return found
    if success and success.difference.low - lost / found.control.assigned > -max_success_drop:
        return found
    counts = f"{found.treatment.assigned:,} sessions against {found.control.assigned:,}"
    summary = f"Invalid: the treatment has {counts}, and the logs lack {display.plural(unlogged, 'failed session')}."
    return msgspec.structs.replace(found, status="invalid", summary=summary)


def allow_for_subagents(found: Experiment, own_requests: int, delegated: list[int]) -> Experiment:
    """`own_requests` are the control's, and `delegated` counts each run's subagents' requests."""
    score = _measure(found, "score")
    if found.status != "better" or score is None:
        return found
    more = delegated[1] * found.control.assigned / found.treatment.assigned - delegated[0]
    if more / own_requests < -score.difference.high / score.control.value:
        return found
    counts = "their requests went from {:,} to {:,}".format(*delegated)
    summary = f"Still measuring: the treatment scores better, but perhaps because its subagents do more; {counts}."
    summary = summary if _measure(found, "success") else f"{summary[:-1]}; success was not measured."
    return msgspec.structs.replace(found, status="measuring", summary=summary)


def _measure(found: Experiment, code: str) -> Measure | None:
    return next((measure for measure in found.measures if measure.code == code), None)
