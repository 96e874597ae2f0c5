"""A new description that search no longer matches. What follows from it is made up, to show how toolpin reports it."""

from dataclasses import dataclass

from toolpin.demo.toolset import Tool
from toolpin.demo.workload import Session, Step


@dataclass(frozen=True)
class Rewording:
    tool: str
    description: str
    days: float  # for which it has been deployed by the end of the traffic
    query: str  # what the agent then searches for, in vain
    success: float  # of a session that needed the tool

    def applied(self, tools: list[Tool]) -> list[Tool]:
        return [{**each, "description": self.description} if each["name"] == self.tool else each for each in tools]

    def hinders(self, session: Session, end: float) -> bool:
        return session.start >= end - self.days * 86400 and any(self.tool in step.calls for step in session.steps)

    def without_the_tool(self, session: Session) -> Session:
        """The agent searches for it once, and goes on without it."""
        first = next(place for place, step in enumerate(session.steps) if self.tool in step.calls)
        steps: list[Step] = [
            step._replace(calls=tuple(name for name in step.calls if name != self.tool))
            for step in session.steps
            if step.calls != (self.tool,)
        ]
        steps[first] = steps[first]._replace(dead_ends=(*steps[first].dead_ends, self.query))
        return session._replace(steps=tuple(steps))
