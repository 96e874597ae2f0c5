"""Experiments as they are stored: one that has ended keeps its result, whatever becomes of its traffic."""

from msgspec.structs import replace

from toolpin_analysis.comparison.conclusion import in_words, without_sessions
from toolpin_analysis.comparison.history import NO_OUTLOOK, with_history
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.policy import ExperimentDesign


def remembered(found: list[Experiment], designs: list[ExperimentDesign]) -> list[Experiment]:
    """`found` is what one agent's traffic shows. The live ones come first, and otherwise the latest."""
    by_name = {design.name: design for design in designs}
    shown = [each for each in found if each.name not in by_name]
    for design in by_name.values():
        fresh = [each for each in found if each.name == design.name] or [_awaiting_sessions(design)]
        shown += [with_history(each, design) for each in _final(fresh, design)]
    return sorted(shown, key=lambda each: (each.state not in ("running", "promoted"), -_last_active(each)))


def _final(fresh: list[Experiment], design: ExperimentDesign) -> list[Experiment]:
    """Late sessions and outcomes may add to a result, but they do not blur one that was clear."""
    statuses, kept = {each.status for each in fresh}, {each.status for each in design.kept}
    blurred = statuses == {"measuring"} != kept or ("harmful" in kept and "harmful" not in statuses)
    if design.kept:
        return design.kept if blurred or _assigned(fresh) < _assigned(design.kept) else fresh
    ending = next((event for event in design.events if event.status and event.reason), None)
    if ending and ending.status and ending.reason and statuses == {"measuring"}:
        return [replace(each, status=ending.status, cause=None, summary=ending.reason, **NO_OUTLOOK) for each in fresh]
    return fresh


def _awaiting_sessions(design: ExperimentDesign) -> Experiment:
    return in_words(without_sessions(design.name, (design.model or None, design.environment or None), design.share, []))


def _assigned(results: list[Experiment]) -> int:
    return sum(each.control.assigned + each.treatment.assigned for each in results)


def _last_active(experiment: Experiment) -> float:
    times = (experiment.last_seen, *(event.time for event in experiment.events))
    return max((time.timestamp() for time in times if time), default=float("inf"))
