"""Plain counts and timings of an agent's traffic, for metrics and alerts."""

from msgspec import Struct

from toolpin_analysis.evidence import Evidence


class Activity(Struct, frozen=True):
    requests: int = 0


def measure_activity(evidence: Evidence, now: float) -> Activity:
    return Activity(len(evidence.requests.session))
