"""Experiments in the demo's traffic. Their outcomes are made up, and say nothing about tool search."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import Any

from toolpin.demo.toolset import Tool
from toolpin.demo.workload import Session
from toolpin_collector.rows import draw_of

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
        names = {name: self._name_in(arm, name) for name, arm in arms.items()}
        marked = []
        for entry in log:
            name = entry["session"]
            if name not in arms:
                marked.append(entry)
                continue
            marked.append(entry | {"session": names[name], "labels": {"experiment": self.name, "arm": arms[name]}})
            if entry is last[name]:
                chance = self.success if arms[name] == "treatment" else _USUAL_SUCCESS
                outcome = {"success": Random(f"outcome {seeds[name]}").random() < chance}
                same = {key: marked[-1][key] for key in ("agent", "generated", "session", "timestamp")}
                marked.append(same | {"outcome": outcome})
        return marked

    def _name_in(self, arm: str, session: str) -> str:
        """A session counts only in the arm that its hash gives, so it gets a name that gives its arm."""
        names = (f"{session}-{number}" for number in count())
        return next(name for name in names if (draw_of(self.name, name) < 1 / self.every) == (arm == "treatment"))
