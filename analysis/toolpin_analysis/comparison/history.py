"""What an experiment's stored events say: when it ran, at which shares, and how it ended."""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.comparison.summary import summarize
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.evidence import Floats, Ints
from toolpin_analysis.model.policy import ExperimentDesign

CLOCK_SKEW_SECONDS = 120  # An agent's clock may differ from the server's by this much.
# An exporter that cannot reach the server goes on with its last answer for ten minutes.
_LAG_SECONDS = 600 + CLOCK_SKEW_SECONDS
NO_OUTLOOK: dict[str, Any] = dict.fromkeys(("sessions_needed", "days_needed", "days_at_even_share", "can_finish"))


def period_of(design: ExperimentDesign) -> tuple[float, float]:
    """The earliest and latest times at which an exporter could have given a session one of its arms."""
    end = next((event.time.timestamp() for event in design.events if event.state != "running"), math.inf)
    return design.events[0].time.timestamp() - CLOCK_SKEW_SECONDS, end + _LAG_SECONDS


def shares_around(design: ExperimentDesign, began: Floats) -> tuple[Floats, Floats]:
    """By session: the least and the most share that its exporter could have been following."""
    starts, shares = _schedule(design)
    least, most = np.ones_like(began), np.zeros_like(began)
    for start, end, share in zip(starts, [*starts[1:], math.inf], shares, strict=True):
        could = (began >= start - CLOCK_SKEW_SECONDS) & (began <= end + _LAG_SECONDS)
        least[could], most[could] = np.minimum(least[could], share), np.maximum(most[could], share)
    return least, most


def share_periods(design: ExperimentDesign, began: Floats) -> Ints:
    """By session: a number that rises at each change of share, and again once every exporter has heard of it."""
    changes = np.array(_schedule(design)[0][1:])
    return np.searchsorted(np.sort(np.append(changes, changes + _LAG_SECONDS)), began, side="right")


def with_history(found: Experiment, design: ExperimentDesign) -> Experiment:
    """The experiment in the state that its events give. This needs no traffic, so it can follow a stop at once."""
    if not design.events:
        return found
    found = replace(found, state=design.events[-1].state, events=design.events, share=design.share)
    if found.state == "running" or found.status != "measuring":
        return found
    found = replace(found, **NO_OUTLOOK)
    return replace(found, summary=summarize(found))


def _schedule(design: ExperimentDesign) -> tuple[list[float], list[float]]:
    """When each share began to apply, and the shares. The first has no beginning."""
    changes = [(event.time.timestamp(), event.share) for event in design.events if event.share is not None]
    return [-math.inf, *(time for time, _ in changes[1:])], [share for _, share in changes] or [design.share]
