"""The setups that an experiment's arms run."""

from difflib import get_close_matches
from typing import Literal

from msgspec import Struct

from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.platforms import client_of
from toolpin_analysis.platforms.apis import FRAMEWORKS_WITHOUT_NAMESPACES
from toolpin_collector.errors import UserError

Strategy = Literal["search", "load_all"]


class Setup(Struct, frozen=True, omit_defaults=True):
    strategy: Strategy
    pins: list[str]  # tools and whole servers
    servers: list[str] = []  # those of `pins` that are whole servers
    namespaces: dict[str, list[str]] = {}  # as in a verdict

    @property
    def words(self) -> str:
        if self.strategy == "load_all":
            return "load every tool"
        return f"search, with {display.names(self.pins, 8)} pinned" if self.pins else "search, with no pins"


def control_of(found: CohortResult | None) -> Setup | None:
    if found is None or found.verdict.current_strategy == "unknown":
        return None
    return _setup(found.verdict.current_strategy, pinned.in_use(found))


def treatment_of(agent: str, found: CohortResult | None, strategy: Strategy | None, pins: list[str] | None) -> Setup:
    """With neither `strategy` nor `pins`, the advice. `found` is the agent's latest result, if it has traffic."""
    if found and client_of(found.host).coding:
        raise UserError(f"{agent} is a coding client, which takes no assignments: use `toolpin compare`.")
    chosen = strategy is not None or pins is not None
    if found is None:
        if not chosen:
            raise UserError(f"There is no traffic from {agent}, and so no advice: check --agent, or name pins.")
        return Setup(strategy or "search", list(dict.fromkeys(pins or ())))
    if strategy == "load_all":
        return Setup(strategy, [])
    if chosen:
        named = _by_unit(found, pins or [])
        return _setup("search", named, _namespaces(found, named))
    if not found.verdict.change or found.verdict.strategy == "unknown":
        raise UserError(f"No change is advised for {agent}, so name the pins to try. {found.verdict.summary}")
    return _setup(found.verdict.strategy, pinned.advised(found), found.verdict.namespaces)


def _setup(strategy: Strategy, pins: pinned.Pinned, namespaces: dict[str, list[str]] | None = None) -> Setup:
    return Setup(strategy, [*pins.tools, *pins.servers], list(pins.servers), namespaces or {})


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
    whole = [tool for tool in tools if tool.server and (tool.pin_unit == "server" or tool.kind == "toolset")]
    return pinned.Pinned(
        tuple(dict.fromkeys(tool.name for tool in tools if tool not in whole and tool.kind != "namespace")),
        tuple(dict.fromkeys(tool.server or "" for tool in whole)),
    )
