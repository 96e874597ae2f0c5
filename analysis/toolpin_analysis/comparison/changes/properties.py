"""What can change about a session, as numbers that are equal where two sessions agree."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from toolpin_analysis.cohorts import cohort_key
from toolpin_analysis.comparison.changes.series import UNKNOWN
from toolpin_analysis.comparison.observed import lasting_names
from toolpin_analysis.model.evidence import Evidence, Flags, Ints, Setup, Texts
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_collector.records import Definition, content_id

ABSENT, OFFERED = 0, 1
_LISTED_KINDS = ("function", "provider", "toolset")
_Value = TypeVar("_Value", bound=Hashable)


class ToolSeries(NamedTuple):
    """Tools that always change together share one series."""

    tools: list[int]  # These are indexes into `Properties.names`.
    values: Ints


class Properties:
    """Each tool is followed by itself, so that one whose text keeps changing hides no change to another."""

    def __init__(self, evidence: Evidence, plans: Plans) -> None:
        self._evidence, self._plans = evidence, plans
        self.names, self._name_of = lasting_names(evidence)
        sessions = evidence.sessions
        self.models, of_model = _numbered(cohort_key(model, None)[0] for model in evidence.models)
        self.model: Ints = np.append(of_model, UNKNOWN)[sessions.model]
        self.releases, self.release = _numbered(sessions.release.tolist())
        has_tools = np.array([len(setup.tools) > 0 for setup in evidence.setups] + [False])
        used, self._row = np.unique(np.where(has_tools[sessions.setup], sessions.setup, -1), return_inverse=True)
        self._setups = [evidence.setups[index] if index >= 0 else None for index in used.tolist()]
        self._sent = [plans.as_sent[index] if index >= 0 else None for index in used.tolist()]
        self.plans, of_row = _numbered(self._sent)
        self.plan: Ints = of_row[self._row]
        if plans.current and plans.current.by_task:
            self.plan[_since_in_use(plans.sessions_on(plans.current))] = len(self.plans)
            self.plans.append(plans.current)
        self.strategy: Ints = _numbered(plan and (plan.search, plan.namespaces) for plan in self._sent)[1][self._row]
        self._definitions: list[Definition] = []

    def digest_of(self, plan: Plan) -> str:
        """The digest names the same setup in any later analysis, where the tools' indexes may differ."""
        if plan.by_task:  # Its shared pins show only in sessions of other tasks, of which there may be none.
            return content_id([[task, self.digest_of(Plan(True, pins))] for task, pins in plan.by_task])
        return content_id([plan.search, plan.namespaces, sorted(self._evidence.tools[tool].name for tool in plan.pins)])

    def pinned(self, sessions: Ints) -> Iterator[ToolSeries]:
        return self._series(self._pinned, sessions)

    def offered(self, sessions: Ints) -> Iterator[ToolSeries]:
        return self._series(self._offered, sessions)

    def wording(self, sessions: Ints) -> Iterator[ToolSeries]:
        return self._series(self._wording, sessions)

    def definition(self, session: int, tool: int) -> Definition | None:
        number = self._wording[self._row[session], tool]
        return None if number == UNKNOWN else self._definitions[number]

    def tools_offered(self, session: int) -> int:
        return int((self._offered[self._row[session]] == OFFERED).sum())

    def _series(self, table: Ints, sessions: Ints) -> Iterator[ToolSeries]:
        rows, row = np.unique(self._row[sessions], return_inverse=True)
        table = table[rows]
        lowest = np.where(table == UNKNOWN, table.max(initial=0), table).min(axis=0)
        alike: dict[bytes, list[int]] = {}
        for tool in np.flatnonzero(lowest < table.max(axis=0)).tolist():
            alike.setdefault(table[:, tool].tobytes(), []).append(tool)
        for tools in alike.values():
            yield ToolSeries(tools, table[row, tools[0]])

    def _table(self) -> Ints:
        return np.full((len(self._setups), len(self.names)), UNKNOWN, np.int32)

    @cached_property
    def _pinned(self) -> Ints:
        """Whether a tool is loaded from the start, by setup and tool."""
        table = self._table()
        for row, (setup, plan) in enumerate(zip(self._setups, self._sent, strict=True)):
            if setup and plan:
                pinnable = self._plans.pinnable[setup.tools]
                table[row, self._name_of[setup.tools[pinnable]]] = (setup.deferred[pinnable] == 0) | (not plan.search)
        return table

    @cached_property
    def _offered(self) -> Ints:
        tools, table = self._evidence.tools, self._table()
        listed: Flags = np.array([tool.kind in _LISTED_KINDS and tool.offered for tool in tools], np.bool_)
        servers = np.array([tool.server or "" for tool in tools], np.object_)
        for row, setup in enumerate(self._setups):
            if setup:
                table[row, self._name_of[listed & self._would_name(setup, servers)]] = ABSENT
                table[row, self._name_of[setup.tools[listed[setup.tools]]]] = OFFERED
        return table

    def _would_name(self, setup: Setup, servers: Texts) -> Flags:
        """By tool: if this list had it, the log would say so."""
        tools = self._evidence.tools
        if setup.emulated or (setup.partial and not (setup.names_servers or self._plans.client.names_all_deferred)):
            return np.zeros(len(tools), np.bool_)
        ready: Flags = ~np.isin(servers, setup.connecting)
        if setup.partial:
            of_server: Flags = ready & (servers != "")
            return of_server
        bare = [tools[index].server for index in setup.tools.tolist() if tools[index].kind == "toolset"]
        is_toolset = np.array([tool.kind == "toolset" for tool in tools], np.bool_)
        return ~np.isin(servers, bare) | is_toolset if bare else ready

    @cached_property
    def _wording(self) -> Ints:
        table, known = self._table(), self._evidence.definitions
        numbers: dict[Hashable, int] = {}
        by_id: dict[str | None, int] = {}
        for key in dict.fromkeys(key for setup in self._setups if setup for key in setup.definitions):
            if definition := known.get(key or ""):
                # A move into a namespace gives the same text another id.
                text = (definition.description, definition.parameters, definition.examples)
                by_id[key] = numbers.setdefault(text, len(numbers))
                if by_id[key] == len(self._definitions):
                    self._definitions.append(definition)
        worded = np.array([tool.kind in ("function", "namespace") for tool in self._evidence.tools], np.bool_)
        for row, setup in enumerate(self._setups):
            if setup:
                own = np.array([by_id.get(key, UNKNOWN) for key in setup.definitions])
                table[row, self._name_of[setup.tools]] = np.where(worded[setup.tools], own, UNKNOWN)
        return table


def _since_in_use(on_plan: Flags) -> Flags:
    """The sessions since nearly all came to be on the plan. A task may have had the same pins before that."""
    start = int(np.cumsum((on_plan - 0.9)[::-1])[::-1].argmax())
    since: Flags = on_plan & (np.arange(len(on_plan)) >= start)
    return since


def _numbered(values: Iterable[_Value | None]) -> tuple[list[_Value], Ints]:
    numbers: dict[_Value, int] = {}
    each = [UNKNOWN if value is None else numbers.setdefault(value, len(numbers)) for value in values]
    return list(numbers), np.array(each, np.int64)
