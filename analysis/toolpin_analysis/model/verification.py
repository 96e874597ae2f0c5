"""What verification reports: the setups seen in an agent's traffic, and how a change turned out."""

from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.figure import Figure

Status = Literal["worked", "partly", "no_effect", "worse", "measuring", "confounded"]
STATUSES: tuple[Status, ...] = get_args(Status)
STATUS_WORDS: dict[Status, str] = {
    "worked": "worked",
    "partly": "partly worked",
    "no_effect": "no effect",
    "worse": "worse",
    "measuring": "still measuring",
    "confounded": "confounded",
}
Design = Literal["concurrent", "observed"]
Unit = Literal["tokens", "usd", "seconds", "count"]


class SetupGroup(Struct, frozen=True, kw_only=True):
    """The sessions that began with one strategy, one set of pins and one model."""

    label: str  # such as "search with 4 pins"
    role: Literal["before", "after"] | None  # set on the two groups that are compared
    strategy: Strategy
    pins: list[str]
    model: str | None
    sessions: int
    share: float  # of all sessions
    recent_share: float  # of the latest sessions since the later setup appeared, so a canary stays under 1
    first_seen: datetime
    last_seen: datetime


class Measure(Struct, frozen=True, kw_only=True):
    """One quantity for a session in each group. Savings are before minus after, so a loss is negative.

    The measured ranges are 95%, and hold however often they are read.
    """

    code: str  # first_prompt_tokens, cost_usd, searches, search_seconds or model_seconds
    label: str
    unit: Unit
    before: Figure
    after: Figure
    saving: Figure
    predicted_saving: Figure | None


class FallenUse(Struct, frozen=True, kw_only=True):
    """A tool that fewer sessions call since it was deferred."""

    tool: str
    sessions_before: int
    sessions_after: int
    share_before: float
    share_after: float


class Verification(Struct, frozen=True):
    """Present once the traffic shows two setups."""

    status: Status
    text: str  # a few plain sentences that stand alone
    groups: list[SetupGroup] = []  # in the order they appeared
    measures: list[Measure] = []
    fallen_use: list[FallenUse] = []
    as_advised: bool | None = None  # the later setup is the one last advised; null without an earlier result
    design: Design = "observed"  # concurrent where both setups ran at the same time
    rolled_back_at: datetime | None = None  # since when no session has the later setup
