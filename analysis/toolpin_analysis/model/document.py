"""The documented JSON of a result, where an agent also shows its lead cohort's advice.

An entry has every key of `AgentResult` and of `CohortResult`, so decoding the JSON as a `Result` reads it back.
"""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import field
from msgspec.structs import asdict, replace

from toolpin_analysis.model.advice import SharedAdvice
from toolpin_analysis.model.evidence import SetAside
from toolpin_analysis.model.result import AgentResult, CohortResult, Result

_Value = TypeVar("_Value")


class AgentEntry(CohortResult, frozen=True, kw_only=True):
    """An agent or one of its cohorts. A key that both have is the agent's own in the agent's entry."""

    aliases: list[str] = field(default_factory=list)
    shared: SharedAdvice | None = None
    set_aside: list[SetAside] = field(default_factory=list)
    cohorts: list["AgentEntry"] = field(default_factory=list)  # the lead first; each has none of its own

    @property
    def lead(self) -> CohortResult:
        return self.cohorts[0]


def entry_of(agent: AgentResult) -> AgentEntry:
    cohorts: dict[str, Any] = {"cohorts": [AgentEntry(**asdict(cohort)) for cohort in agent.cohorts]}
    return AgentEntry(**asdict(agent.lead) | asdict(agent) | cohorts)


def documented(value: _Value) -> _Value:
    """Ready to encode. Anything but a result or a report is so already."""
    if not isinstance(value, Result):
        return value
    totals = asdict(value.savings) | {"savings_of_teams": value.savings_by_team}
    return replace(value, agents=list(map(entry_of, value.agents)), **totals)


def to_json(value: object) -> bytes:
    json = msgspec.json.encode(documented(value))
    # JSON allows the C1 controls as they are, and a terminal would obey those in a logged name.
    return json if json.isascii() else re.sub(rb"\xc2([\x80-\x9f])", lambda found: b"\\u%04x" % found[1][0], json)
