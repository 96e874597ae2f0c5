"""The outcomes of the demo's sessions. They are made up, and say nothing about tool search."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from toolpin.demo.workload import Session

USUAL_SUCCESS = 0.97


def with_outcomes(
    log: list[dict[str, Any]], sessions: Sequence[Session], chances: Mapping[str, float]
) -> list[dict[str, Any]]:
    """One follows the last request of each session that has a chance of success, unless it was refused."""
    seeds = {session.name: session.seed for session in sessions}
    last = {entry["session"]: entry for entry in log}
    graded = []
    for entry in log:
        graded.append(entry)
        name = entry["session"]
        if name in chances and entry is last[name] and entry.get("status", 200) == 200:
            outcome = {"success": Random(f"outcome {seeds[name]}").random() < chances[name]}
            same = {key: entry[key] for key in ("agent", "generated", "session", "timestamp")}
            graded.append(same | {"outcome": outcome})
    return graded
