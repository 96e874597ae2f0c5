"""Experiments in the demo's traffic. Their outcomes are made up, and say nothing about tool search."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from toolpin.demo.toolset import Tool
from toolpin.demo.workload import Session

_USUAL_SUCCESS = 0.97


@dataclass(frozen=True)
class Trial:
    name: str
    days: float  # for which it has run by the end of the traffic
    every: int  # one session in this many is treated
    pins: list[str]
    tools: list[Tool]
    success: float = _USUAL_SUCCESS  # of a treated session
    goes_on: bool = True  # in the live traffic

    def arms(self, sessions: Sequence[Session], end: float) -> dict[str, str]:
        """By session. Taking turns keeps the share exact in so little traffic."""
        own = [session for session in sessions if session.start >= end - self.days * 86400]
        turns = enumerate(own, own[0].seed if own else 0)
        return {session.name: "control" if turn % self.every else "treatment" for turn, session in turns}

    def marked(self, log: list[dict[str, Any]], sessions: Sequence[Session], end: float) -> list[dict[str, Any]]:
        """With labels, and an outcome after the last request of each session that has an arm."""
        arms, seeds = self.arms(sessions, end), {session.name: session.seed for session in sessions}
        last = {entry["session"]: entry for entry in log}
        marked = []
        for entry in log:
            name = entry["session"]
            marked.append(entry | {"labels": {"experiment": self.name, "arm": arms[name]}} if name in arms else entry)
            if name in arms and entry is last[name]:
                chance = self.success if arms[name] == "treatment" else _USUAL_SUCCESS
                outcome = {"success": Random(f"outcome {seeds[name]}").random() < chance}
                marked.append(
                    {key: entry[key] for key in ("agent", "generated", "session", "timestamp")} | {"outcome": outcome}
                )
        return marked
