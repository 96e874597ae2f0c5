"""The setups that an experiment's arms run."""

from difflib import get_close_matches
from typing import Literal

from msgspec import Struct

from toolpin_analysis import display
from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.usage import ToolUse
from toolpin_analysis.platforms import client_of
from toolpin_analysis.platforms.apis import FRAMEWORKS_WITHOUT_NAMESPACES
from toolpin_analysis.platforms.models import model_of
from toolpin_collector.errors import UserError

Strategy = Literal["search", "load_all"]


class Setup(Struct, frozen=True, omit_defaults=True):
    strategy: Strategy
    pins: list[str]  # tools and whole servers
    servers: list[str] = []  # those of `pins` that are whole servers
    namespaces: dict[str, list[str]] = {}  # as in a verdict, like the next
    task_pins: dict[str, list[str]] = {}

    def defers(self, tool: ToolUse) -> bool:
        return self.strategy == "search" and tool.name not in self.pins and tool.server not in self.servers

    @property
    def words(self) -> str:
        if self.strategy == "load_all":
            return "load every tool"
        if self.task_pins:
            return f"search, with pins by task for {display.names(self.task_pins, 8)}"
        return f"search, with {display.names(self.pins, 8)} pinned" if self.pins else "search, with no pins"


def control_of(found: CohortResult) -> Setup | None:
    if found.verdict.current_strategy == "unknown":
        return None
    return _setup(found.verdict.current_strategy, pinned.in_use(found), task_pins=found.verdict.current_task_pins)


def has_advice(found: CohortResult) -> bool:
    return _advice(found) is not None


def treatment_of(found: CohortResult, strategy: Strategy | None, pins: list[str] | None) -> Setup:
    """By default, the advice or else what is worth trying. Refuses one that the cohort cannot use, or has already."""
    cohort = f"{found.agent} on {cohort_name(found.model, found.environment)}"
    if client_of(found.host).coding:
        raise UserError(f"{found.agent} is a coding client, which takes no assignments: use `toolpin compare`.")
    if found.bridge:
        raise UserError(f"{cohort} has its pins at a bridge, which takes no assignments: label the two arms yourself.")
    if strategy == "load_all":
        treatment = Setup(strategy, [])
    elif strategy is None and pins is None:
        if (advice := _advice(found)) is None:
            raise UserError(f"No change is advised for {cohort}, so name the pins to try. {found.verdict.summary}")
        if hold := found.verdict.hold:
            raise UserError(
                f"The advice for {found.agent} is on hold until {hold.until}: remove `hold_until` from the settings, "
                "or name the setup to try with --pin or --strategy."
            )
        treatment = advice
    else:
        if lack := next((each for each in found.verdict.reasons if each.code == "search_unsupported"), None):
            raise UserError(f"{cohort} cannot search. {lack.text}")
        forced = [tool.name for tool in found.tools if tool.forced and tool.in_catalog and _can_pin(tool)]
        named = _by_unit(found, [*(pins or []), *forced])
        treatment = _setup("search", named, _namespaces(found, named))
    if _changes_nothing(found, treatment):
        raise UserError(f"The treatment ({treatment.words}) loads the same tools as {cohort} does now: try another.")
    return treatment


def unseen_treatment(agent: str, model: str | None, strategy: Strategy | None, pins: list[str] | None) -> Setup:
    """For an agent that has sent no traffic yet."""
    if strategy is None and pins is None:
        raise UserError(f"There is no traffic from {agent}, and so no advice: check --agent, or name pins.")
    if strategy != "load_all" and (known := model_of(model)).searches is False:
        raise UserError(f"{agent} on {model} cannot search. Tool search needs {known.prerequisite}.")
    return Setup(strategy or "search", list(dict.fromkeys(pins or ())))


def _advice(found: CohortResult) -> Setup | None:
    verdict = found.verdict
    if verdict.change and verdict.strategy != "unknown":
        return _setup(verdict.strategy, pinned.advised(found), verdict.namespaces, verdict.task_pins)
    if trial := verdict.worth_trying:
        return _setup(trial.strategy, pinned.of_candidate(found, trial), trial.namespaces, trial.task_pins)
    return None


def _changes_nothing(found: CohortResult, treatment: Setup) -> bool:
    if (control := control_of(found)) is None:
        return False
    if control.task_pins != treatment.task_pins:
        return False
    offered = [tool for tool in found.tools if tool.in_catalog and _can_pin(tool)]
    if not offered:
        return (control.strategy, {*control.pins}) == (treatment.strategy, {*treatment.pins})
    return not treatment.namespaces and all(control.defers(tool) == treatment.defers(tool) for tool in offered)


def _can_pin(tool: ToolUse) -> bool:
    return tool.kind == "toolset" or (tool.kind == "function" and tool.pin_unit != "none")


def _setup(
    strategy: Strategy,
    pins: pinned.Pinned,
    namespaces: dict[str, list[str]] | None = None,
    task_pins: dict[str, list[str]] | None = None,
) -> Setup:
    by_task = task_pins if task_pins and strategy == "search" else {}
    return Setup(strategy, [*pins.tools, *pins.servers], list(pins.servers), namespaces or {}, by_task)


def _namespaces(found: CohortResult, pins: pinned.Pinned) -> dict[str, list[str]]:
    """For an API on which deferring top-level functions would hide next to nothing."""
    from toolpin_analysis.advice.namespaces import group  # the replay is slow to import, and few commands need it

    if found.strategies.namespaces is None or found.framework in FRAMEWORKS_WITHOUT_NAMESPACES:
        return {}
    functions = (tool for tool in found.tools if tool.in_catalog and (tool.kind, tool.pin_unit) == ("function", "tool"))
    deferred = [tool.name for tool in functions if tool.server is None and tool.name not in pins.tools]
    return group(deferred, (name for tool in found.tools for name in (tool.name, tool.server)))


def _by_unit(found: CohortResult, names: list[str]) -> pinned.Pinned:
    """A server's name stands for its tools. A tool that loads only with its server stands for that."""
    known = [name for tool in found.tools for name in (tool.name, tool.server) if name]
    if unknown := [name for name in names if name not in known]:
        close = get_close_matches(unknown[0], known, n=1)
        hint = f"did you mean {close[0]}?" if close else "`toolpin recommend --json` lists its tools."
        raise UserError(display.printable(f"{found.agent} has no tool or server named {unknown[0]}: {hint}"))
    tools = [tool for name in names for tool in found.tools if name in (tool.name, tool.server)]
    if fixed := [tool.name for tool in tools if tool.name in names and tool.kind != "namespace" and not _can_pin(tool)]:
        raise UserError(f"{fixed[0]} is not a tool that {found.agent} can pin or defer: leave it out.")
    whole = [tool for tool in tools if tool.server and (tool.pin_unit == "server" or tool.kind == "toolset")]
    return pinned.Pinned(
        tuple(dict.fromkeys(tool.name for tool in tools if tool not in whole and tool.kind != "namespace")),
        tuple(dict.fromkeys(tool.server or "" for tool in whole)),
    )
