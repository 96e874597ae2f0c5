"""What changed in an agent's traffic, what each change did, and what is remembered of it."""

from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from toolpin_analysis.model.comparison import Arm, Cause, Dimension
from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.figure import Figure

Status = Literal["worked", "partly", "no_effect", "worse", "measuring", "confounded"]
STATUS_WORDS: dict[Status, str] = {
    "worked": "worked",
    "partly": "partly worked",
    "no_effect": "no effect",
    "worse": "worse",
    "measuring": "still measuring",
    "confounded": "confounded",
}
Kind = Literal["setup", "model", "release", "tools_added", "tools_removed", "tools_reworded"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Design = Literal["concurrent", "observed"]
# A change has the causes of any comparison, and a few from its prediction and from the tools that it touched.
ChangeCause = Literal[
    Cause,
    "below_prediction",
    "prompt_unchanged",
    "confounded",
    "gain_with_success_unsure",
    "success_rose",
    "fewer_failures",
    "fewer_retries",
    "more_retries",
]
StopReason = Literal["rolled_back", "setup", "model", "tools", "cost"]


class SetupGroup(Struct, frozen=True, kw_only=True):
    """The sessions on one side of a change, with the setup and model that most of them had."""

    label: str  # such as "search with 4 pins"
    role: Literal["before", "after"] | None
    strategy: Strategy
    pins: list[str]
    namespaces: bool = False
    task_pins: dict[str, list[str]] = {}
    model: str | None
    sessions: int
    share: float  # of both groups
    recent_share: float  # of the latest sessions since the change, so a canary stays under 1
    first_seen: datetime
    last_seen: datetime


class BeforeAndAfter(Struct, frozen=True, kw_only=True):
    """A measure of the comparison. `saving` is before minus after, so for success it is a loss.

    The measured ranges are 95%, and hold however often they are read.
    """

    code: str
    label: str
    unit: Dimension
    before: Figure
    after: Figure
    saving: Figure
    predicted_saving: Figure | None = None  # the earlier sessions, replayed under the later setup


class FallenUse(Struct, frozen=True, kw_only=True):
    """A tool that the change touched, and that fewer sessions call since."""

    tool: str
    sessions_before: int
    sessions_after: int
    share_before: float
    share_after: float


class ToolEdit(Struct, frozen=True, kw_only=True):
    """A description is null where the tool was not offered, or the log does not show it."""

    tool: str
    kind: Kind
    description_before: str | None = None
    description_after: str | None = None
    parameters_changed: bool = False


class ToolEffect(Struct, frozen=True, kw_only=True):
    """The compared sessions that called a touched tool, and those of them that had to search for it again."""

    tool: str
    sessions_before: int
    sessions_after: int
    retried_before: int
    retried_after: int
    retries: Literal["fell", "rose"] | None = None  # null unless that is clear


class Harm(Struct, frozen=True, kw_only=True):
    """A share of sessions that clearly moved the wrong way."""

    code: Cause  # success, task, fallen_use, errors, failed_calls, empty or tool_use
    name: str | None = None  # the task or the tool
    before: int
    before_of: int
    after: int
    after_of: int
    cured: bool = False  # the change is gone, or the latest sessions are back at the earlier share


class Count(Struct, frozen=True, kw_only=True):
    """What `saved_usd` adds up: these sessions, each with the measured saving of one."""

    sessions: int
    until: datetime | None = None  # null while the count goes on
    stopped_by: StopReason | None = None


class Change(Struct, frozen=True, kw_only=True):
    id: str  # unique in its agent, and the same after a restart or a rename
    at: datetime  # when the first session with it began
    kind: Kind
    kinds: list[Kind] = []  # all that changed at that moment, `kind` first
    model: str | None = None  # with `environment`, the cohort that it led to
    environment: str | None = None
    status: Status
    cause: ChangeCause | None = None
    final: bool = False  # no more sessions will be compared, so one that is still `measuring` stays undecided
    what: str = ""  # a phrase, such as "search_orders was reworded"
    summary: str = ""  # one sentence: what changed, and what that did
    text: str = ""  # a few plain sentences that stand alone
    tools: list[str] = []  # added, removed or reworded
    tool_counts: dict[Kind, int] = {}
    edits: list[ToolEdit] = []  # of the most used of `tools`
    earlier_model: str | None = None  # this and the next two are null unless they changed
    release: str | None = None
    earlier_release: str | None = None
    design: Design = "observed"  # concurrent where both groups ran at the same time
    before: Arm | None = None  # the sessions compared, and their outcomes
    after: Arm | None = None
    min_sessions: int | None = None  # that each side needs
    groups: list[SetupGroup] = []  # before, then after
    measures: list[BeforeAndAfter] = []
    tool_effects: list[ToolEffect] = []
    fallen_use: list[FallenUse] = []
    harms: list[Harm] = []
    as_advised: bool | None = None  # the later setup is the one last advised; null where that is not known
    rolled_back_at: datetime | None = None  # since when sessions are as they were before it
    saved_usd: Figure | None = None  # so far, for a change of setup that was judged
    counted: Count | None = None

    @property
    def hurts(self) -> bool:
        return any(not harm.cured for harm in self.harms)

    @property
    def status_words(self) -> str:
        if self.final and self.status == "measuring":
            return "too few sessions to tell" if self.cause == "few_sessions" else "no clear effect"
        return STATUS_WORDS[self.status]

    def settled(self, final: bool) -> "Change":
        """A sure gain has partly worked once no more outcomes will come to show that success held."""
        if self.cause == "gain_with_success_unsure":
            return replace(self, final=final, status="partly" if final else "measuring")
        return replace(self, final=final)

    def measure(self, code: str) -> BeforeAndAfter | None:
        return next((each for each in self.measures if each.code == code), None)


class Entry(Struct, frozen=True, kw_only=True):
    """A change as it is stored: its facts without sentences, and what tells whether to judge it again."""

    change: Change
    basis: str = ""  # a digest of the sessions and settings that it was judged on
    span: tuple[float, float] = (0, 0)  # when the first and the last of those sessions began
    wants_since: float = 0  # how far back its earlier side may reach
    took_over: bool = True  # false for a canary
    reshaped: bool = False  # it added or removed much of the tool list
    setups: tuple[str, str] = ("", "")  # digests of the setup before it and after it
    days: dict[int, float] = {}  # the sessions that its saving counts, by day since 1970


class Bill(Struct, frozen=True):
    model: str | None
    environment: str | None
    days: dict[int, float]  # dollars, by day since 1970


class Examined(Struct, frozen=True):
    """How much of what is stored has been looked at."""

    imported: float = 0  # when the latest of those rows was stored
    rows: int = 0
    since: float | None = None  # how far back that look reached, if it went beyond the window


class Journal(Struct, frozen=True, kw_only=True):
    """All that is remembered of one agent's changes. Times are epoch seconds."""

    entries: list[Entry] = []  # the oldest first
    bills: list[Bill] = []
    sessions: dict[int, int] = {}  # how many were examined, by day since 1970
    first: float | None = None  # when the first and the last session that were ever examined began
    last: float | None = None
    resume: float | None = None  # the next look needs the traffic from here on
    examined: Examined = Examined()

    @property
    def facts(self) -> tuple[list[Entry], list[Bill]]:
        """What a result is made from."""
        return self.entries, self.bills


NEVER_SEEN = Journal()
