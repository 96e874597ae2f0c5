"""Experiments in the demo's traffic."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from toolpin.demo.outcomes import USUAL_SUCCESS
from toolpin.demo.toolset import Tool
from toolpin.demo.workload import Session


@dataclass(frozen=True)
class Trial:
    name: str
    days: float  # for which it has run by the end of the traffic
    every: int  # one session in this many is treated
    pins: list[str]
    tools: list[Tool]
    success: float = USUAL_SUCCESS  # of a treated session
    goes_on: bool = True  # in the live traffic

    def arms(self, sessions: Sequence[Session], end: float) -> dict[str, str]:
        """By session. Taking turns keeps the share exact in so little traffic."""
        own = [session for session in sessions if session.start >= end - self.days * 86400]
        turns = enumerate(own, own[0].seed if own else 0)
        return {session.name: "control" if turn % self.every else "treatment" for turn, session in turns}

    def chances(self, arms: Mapping[str, str]) -> dict[str, float]:
        """Of success, by session."""
        return {name: self.success if arm == "treatment" else USUAL_SUCCESS for name, arm in arms.items()}

    def marked(self, log: list[dict[str, Any]], arms: Mapping[str, str]) -> list[dict[str, Any]]:
        """With the name that each session needs for its arm, and labels on its requests."""
        names = {name: self._name_in(arm, name) for name, arm in arms.items()}
        marked = []
        for entry in log:
            if (name := entry["session"]) in arms:
                labels = {} if "outcome" in entry else {"labels": {"experiment": self.name, "arm": arms[name]}}
                entry = entry | {"session": names[name], **labels}
            marked.append(entry)
        return marked

    def _name_in(self, arm: str, session: str) -> str:
        """A session counts only in the arm that its hash gives, so it gets a name that gives its arm."""
        names = (f"{session}-{number}" for number in count())
        return next(name for name in names if (self._draw(name) < 1 / self.every) == (arm == "treatment"))

    def _draw(self, session: str) -> float:
        """As an exporter works it out."""
        return int(hashlib.sha256(f"{self.name}\n{session}".encode()).hexdigest()[:8], 16) / 16**8
