"""What the analysis says about an agent's searches."""

from typing import Literal

from msgspec import Struct

from toolpin_analysis.model.figure import Figure

Cause = Literal["missing_tool", "wording", "wrong_name", "erratic"]


class Need(Struct, frozen=True, kw_only=True):
    """Failed searches that asked for the same thing. Seconds and dollars are totals over the period."""

    words: list[str]  # empty where queries are not kept
    queries: list[str]  # the most frequent first
    searches: int
    sessions: int
    of_sessions: int  # that were looked at: those on the setup now in use, or a sample of them
    seconds: Figure
    cost_usd: Figure | None
    successes: int | None  # of these sessions; null, like the next three, if none has an outcome
    outcomes: int | None
    other_successes: int | None
    other_outcomes: int | None
    cause: Cause
    tool: str | None  # the one that was, or would be, the answer
    server: str | None = None  # of that tool
    opens_namespaces: bool = False  # the searches named namespaces, and matched no text
    hurts_success: bool = False  # these sessions clearly succeed less often than the others
    outweighs_pins: bool = False  # it hurts success, or costs more than the advised change saves
    examples: list[str] = []  # the ids of the latest sessions that had it


class ToolSearches(Struct, frozen=True, kw_only=True):
    """A search missed a tool if it did not return it, and the model got to the tool by searching again or by name."""

    tool: str
    missed: int
    found_by: dict[str, int]  # the most frequent queries, each with its count; empty where queries are not kept
    missed_by: dict[str, int]
    found_examples: list[str]  # the ids of the latest such sessions
    missed_examples: list[str]


class Edit(Struct, frozen=True, kw_only=True):
    """A sentence to add to a description. The counts are of searches in sessions that it was not drawn from."""

    tool: str
    text: str
    tokens: int
    searches: int
    found_before: int
    found_after: int


class Wording(Struct, frozen=True, kw_only=True):
    """The agent's own queries, replayed through a local search that stands in for the provider's."""

    searches: int  # that led to a call of a tool whose definition is known
    agreeing: int  # both searches returned that tool, or neither did
    edits: list[Edit]
