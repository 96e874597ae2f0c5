"""What a comparison reports. Its ranges are 95%, and those of a live experiment hold however often they are read."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from msgspec import Struct

from toolpin_analysis.model.figure import Figure

Status = Literal["measuring", "better", "worse", "no_difference", "harmful", "invalid"]
STATUS_WORDS: dict[Status, str] = {
    "measuring": "still measuring",
    "better": "better",
    "worse": "worse",
    "no_difference": "no difference",
    "harmful": "harmful",
    "invalid": "invalid",
}
# Why a comparison has its status.
Cause = Literal[
    "empty",
    "errors",
    "failed_calls",
    "tool_use",
    "fallen_use",
    "success",
    "task",
    "uneven_outcomes",
    "skewed",
    "apart",
    "both_arms",
    "not_applied",
    "lost_failures",
    "unreadable",
    "no_sessions",
    "few_sessions",
    "no_score",
    "uneven_costs",
    "worse",
    "cold_cache",
    "suspect",
    "success_unsure",
    "task_unsure",
    "better",
    "less_work",
    "trade_off",
    "no_difference",
    "unclear",
]
# Of the causes that apply, the first counts.
STATUS_OF: dict[Cause, Status] = {
    "empty": "harmful",
    "errors": "harmful",
    "success": "harmful",
    "failed_calls": "harmful",
    "tool_use": "harmful",
    "fallen_use": "harmful",
    "task": "harmful",
    "uneven_outcomes": "invalid",
    "skewed": "invalid",
    "apart": "invalid",
    "both_arms": "invalid",
    "not_applied": "invalid",
    "lost_failures": "invalid",
    "unreadable": "invalid",
    "no_sessions": "measuring",
    "few_sessions": "measuring",
    "no_score": "measuring",
    "uneven_costs": "measuring",
    "worse": "worse",
    "cold_cache": "measuring",
    "suspect": "measuring",
    "success_unsure": "measuring",
    "task_unsure": "measuring",
    "better": "better",
    "less_work": "measuring",
    "trade_off": "measuring",
    "no_difference": "no_difference",
    "unclear": "measuring",
}
Exclusion = Literal["other_cohort", "both_arms", "before_start", "after_end", "wrong_arm", "unsettled", "unpaired"]
State = Literal["running", "stopped", "promoted"]
Kind = Literal["task", "tool"]
Dimension = Literal["tokens", "usd", "seconds", "count", "share", "score"]


class Arm(Struct, frozen=True, kw_only=True):
    sessions: int  # those compared: ended, and from a period in which both arms ran
    outcomes: int
    successes: int
    empty: int = 0  # did nothing, and count as failures
    assigned: int = 0  # all that carry the arm's label
    setup: str | None = None  # such as "search with 4 pins"
    ran_setup: int | None = None  # how many of `sessions` really had it
    model: str | None = None  # the usual one


class Measure(Struct, frozen=True, kw_only=True):
    """One quantity for a session. The difference is treatment minus control."""

    code: str
    label: str
    unit: Dimension  # a score ranks, and is never shown as money
    control: Figure
    treatment: Figure
    difference: Figure


class Point(Struct, frozen=True):
    """The difference among the sessions that had begun by `time`."""

    time: datetime
    sessions: int  # in both arms
    difference: Figure


class Series(Struct, frozen=True):
    code: str  # of a measure
    points: list[Point]  # at most 40, oldest first


class Regression(Struct, frozen=True, kw_only=True):
    """A task that succeeds less, or a tool that fewer sessions call."""

    kind: Kind
    name: str
    control: int  # successes, or sessions that call it
    control_of: int
    treatment: int
    treatment_of: int
    clear: bool  # false where it is worth a look, but may be chance


class LeftOut(Struct, frozen=True):
    """Sessions that carry the label and do not count."""

    code: Exclusion
    sessions: int


class ColdCache(Struct, frozen=True, kw_only=True):
    """The shares of sessions whose first request found nothing cached."""

    control: float
    treatment: float
    cost_usd: Figure | None  # of the difference in cost, the part that a full rollout would not pay


@dataclass(frozen=True, kw_only=True)
class Event:
    """A change of state or of share. It is a dataclass because both the result and the policy hold it."""

    time: datetime
    state: State
    automatic: bool = False
    reason: str | None = None
    share: float | None = None  # meant for the treatment from now on; null where it stays as it was
    status: Status | None = None  # what the experiment showed when it was stopped or promoted


class Experiment(Struct, frozen=True, kw_only=True):
    name: str
    status: Status
    summary: str
    model: str | None = None  # with `environment`, the cohort whose sessions decide it
    environment: str | None = None
    cause: Cause | None = None
    control: Arm
    treatment: Arm
    measures: list[Measure] = []
    series: list[Series] = []  # for score, cost_usd and success
    regressions: list[Regression] = []
    cold_cache: ColdCache | None = None
    sessions_needed: int | None = None  # about how many more, in both arms together, while measuring
    days_needed: int | None = None  # at the present pace and share
    days_at_even_share: int | None = None  # set where a share of 50% would finish sooner
    can_finish: bool | None = None  # false where more time would not settle it
    min_sessions: int | None = None  # this and the next are the settings that it was judged under
    max_success_drop: float | None = None  # in percentage points
    same_tools: bool = False  # both arms sent the same tools to the same model
    sampled: bool = False  # it has too many sessions for memory, and was judged on a sample
    left_out: list[LeftOut] = []
    unlogged_failures: int = 0  # in `compare`: sessions that were graded as failed, and are in no log
    unreadable: int = 0  # in `compare`: lines of the logs that could not be read
    paired_tasks: int = 0
    share: float | None = None  # meant for the treatment
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    notes: list[str] = []
    state: State | None = None  # null unless toolpin started it
    events: list[Event] = []  # every change of state, oldest first

    def measure(self, code: str) -> Measure | None:
        return next((each for each in self.measures if each.code == code), None)


class SuccessRate(Struct, frozen=True):
    name: str  # a setup, or a task
    outcomes: int
    successes: int
    rate: Figure  # with a 90% range


class Success(Struct, frozen=True, kw_only=True):
    """The outcomes of an agent's sessions."""

    outcomes: int
    successes: int
    by_setup: list[SuccessRate]  # the most outcomes first
    by_task: list[SuccessRate]  # the most failures first; at most 50


class Comparison(Struct, kw_only=True):
    """What `toolpin compare` gives."""

    schema: int = 1
    agent: str
    experiment: Experiment
