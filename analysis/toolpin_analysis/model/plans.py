"""Setups that an agent has or could have, and which one it has now."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Flags, Ints, Setup, Strategy, Texts, Tool
from toolpin_analysis.model.own_setup import own_sessions, recent_sessions
from toolpin_analysis.model.policy import AgentPolicy, Policy
from toolpin_analysis.model.task_setups import pins_of_tasks
from toolpin_analysis.stats.arrays import sorted_distinct

Bundle = tuple[int, ...]  # tools that can only be pinned together


@dataclass(frozen=True)
class Plan:
    """Load everything, or search for whatever can be deferred and is not in `pins` (indexes into Evidence.tools)."""

    search: bool
    pins: frozenset[int] = frozenset()
    namespaces: bool = False  # deferred top-level functions are put in namespaces, which hides them
    through: Literal["bridge", "provider"] | None = None  # where it searches otherwise than the agent does or would
    by_task: tuple[tuple[str, frozenset[int]], ...] = ()  # the pins that some tasks have in place of `pins`
    # Servers with no known list whose pins are single tools, though they are all that the log shows of them.
    in_part: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    def pinning(cls, tools: Iterable[int]) -> "Plan":
        return cls(True, frozenset(int(tool) for tool in tools))

    @property
    def task_pins(self) -> dict[str, frozenset[int]]:
        return dict(self.by_task)

    def with_task_pins(self, pins: Mapping[str, frozenset[int]]) -> "Plan":
        return replace(self, by_task=tuple((task, pins[task]) for task in sorted(pins)))

    def for_task(self, task: str | None) -> "Plan":
        return replace(self, pins=self.task_pins.get(task or "", self.pins), by_task=())

    @property
    def variants(self) -> list["Plan"]:
        """The distinct plans that its sessions run, the shared one first."""
        return list(dict.fromkeys(map(self.for_task, (None, *self.task_pins))))

    def variant_of(self, tasks: Texts) -> Ints:
        """By session, into `variants`."""
        variant, variants = np.zeros(len(tasks), np.int64), self.variants
        for task in self.task_pins:
            variant[tasks == task] = variants.index(self.for_task(task))
        return variant


LOAD_ALL = Plan(search=False)
NO_PINS = Plan(search=True)


def can_pin(tool: Tool) -> bool:
    return tool.kind == "function" and tool.unit != "none"


def _support_for_search(evidence: Evidence, setting: bool | None) -> tuple[bool | None, str | None]:
    """Whether search is available, or else what it needs. Traffic outranks the setting, which outranks the profile."""
    requests, profile = evidence.requests, evidence.profile
    own = np.array([route.model in (evidence.model, None) for route in evidence.routes])[requests.route]
    by_provider = [each.strategy == "search" and not (each.emulated or each.bridge) for each in evidence.setups]
    searching = np.array([*by_provider, False])[requests.setup]
    if (searching & own & requests.served).any() or setting:
        return True, None
    if profile.searches is False:
        return False, profile.prerequisite
    if setting is False or (own & (requests.error == "search_unsupported")).any():
        return False, "a model and a gateway that support it"
    return profile.searches, None


class Plans:
    """The plan behind each setup and session of one agent."""

    def __init__(self, evidence: Evidence, policy: Policy) -> None:
        self._designs = policy.experiments
        self._evidence, self.tools = evidence, evidence.tools
        self.client, self.model, self.framework = evidence.profile.client, evidence.model, evidence.framework
        pairs = sorted_distinct(evidence.requests.session[evidence.calls.request] << 32 | evidence.calls.tool)
        self.sessions_using: Ints = np.bincount(pairs & 0xFFFFFFFF, minlength=len(self.tools))  # by tool
        self.can_search, self.prerequisite = _support_for_search(evidence, policy.supports_search)
        unflagged_loads_all = policy.loads_all or self.can_search is False
        self.drops_namespaces = bool((evidence.requests.error == "missing_namespace").any())
        self.pinnable: Flags = np.array([can_pin(tool) for tool in evidence.tools], dtype=np.bool_)
        self.of_setup: list[Plan | None] = [self._plan_of(setup, unflagged_loads_all) for setup in evidence.setups]
        self.session_setup = evidence.sessions.setup
        self.setup = self._setup_in_use()
        usual = None if self.setup is None else self.of_setup[self.setup]
        own = own_sessions(evidence, self.session_setup >= 0, self._designs)
        self.current = usual and self.with_task_pins(usual, own)
        self.emulated = self.setup is not None and self._setup.emulated
        self.bridge = None if self.setup is None else self._setup.bridge
        self.provider_searches = self.can_search
        if self.emulated or self.bridge:
            self.can_search, self.prerequisite = True, None
        self.offered: Flags = self._offered_lately()

    @property
    def strategy(self) -> Strategy:
        return "unknown" if self.current is None else "search" if self.current.search else "load_all"

    @cached_property
    def as_sent(self) -> list[Plan | None]:
        """`of_setup`, but saying where every deferred function is in a namespace."""
        if self.client.coding or not any(tool.kind == "namespace" for tool in self.tools):
            return self.of_setup
        top_level = self.pinnable & np.array([tool.server is None for tool in self.tools])
        return [
            plan and replace(plan, namespaces=plan.search and not setup.deferred[top_level[setup.tools]].any())
            for plan, setup in zip(self.of_setup, self._evidence.setups, strict=True)
        ]

    @cached_property
    def tool_units(self) -> list[Bundle]:
        return [(tool,) for tool in np.flatnonzero(self.pinnable & self.offered).tolist()]

    @cached_property
    def host_units(self) -> list[Bundle]:
        """What the user can pin: a whole server where the host allows nothing smaller, else one tool."""
        units: dict[str | int, list[int]] = {}
        for (index,) in self.tool_units:
            tool = self.tools[index]
            units.setdefault(tool.server if tool.unit == "server" and tool.server else index, []).append(index)
        return [tuple(unit) for unit in units.values()]

    def pin_names(self, plan: Plan) -> list[str]:
        """The tool that most sessions call comes first."""
        return [
            self.tools[tool].name for tool in sorted(plan.pins, key=lambda tool: (-self.sessions_using[tool], tool))
        ]

    def task_pin_names(self, plan: Plan) -> dict[str, list[str]]:
        return {task: self.pin_names(plan.for_task(task)) for task in plan.task_pins}

    def named(self, plan: Plan, task_pins: Mapping[str, list[str]]) -> Plan:
        """`plan`, with these tasks' pins as far as the agent still has them."""
        index = {tool.name: place for place, tool in enumerate(self.tools) if self.pinnable[place]}
        own = {task: frozenset(index[name] for name in names if name in index) for task, names in task_pins.items()}
        return plan.with_task_pins(own)

    def server_names(self, plan: Plan) -> list[str]:
        """Those that `plan` pins whole."""
        tools = (self.tools[tool] for tool in plan.pins)
        servers = {tool.server for tool in tools if tool.unit == "server" and tool.server}
        return sorted(servers - self.single_pins(plan).keys())

    def single_pins(self, plan: Plan) -> dict[str, list[str]]:
        """By server, the members that `plan` pins without the rest, on a client that has no setting for that."""
        if not (self.client.coding and plan.pins):
            return {}
        left_out = {self.tools[t].server for t in self._setup.tools if self.pinnable[t] and t not in plan.pins}
        singles: dict[str, list[str]] = {}
        for tool in (self.tools[index] for index in sorted(plan.pins)):
            if tool.server and (tool.server in left_out | plan.in_part or tool.unit == "tool"):
                singles.setdefault(tool.server, []).append(tool.member or tool.name)
        return singles

    def allows(self, policy: AgentPolicy, plan: Plan) -> bool:
        """Whether `plan` follows max_pins too."""
        units = max(sum(not each.pins.isdisjoint(unit) for unit in self.host_units) for each in plan.variants)
        return units <= max(policy.max_pins, len(policy.must_pin)) and self.obeys(policy, plan)

    def obeys(self, policy: AgentPolicy, plan: Plan) -> bool:
        """Whether `plan` follows must_pin and never_pin. A tool that must be pinned may bring its whole server."""
        for unit in self.host_units if policy.must_pin or policy.never_pin else ():
            must, never = (
                {tool for tool in unit if self.tools[tool].name in names or self.tools[tool].server in names}
                for names in (policy.must_pin, policy.never_pin)
            )
            if not all(each.pins >= must if must else each.pins.isdisjoint(never) for each in plan.variants):
                return False
        return True

    def sessions_on(self, plan: Plan) -> Flags:
        """Sessions that already ran as `plan` says, whichever of its pins their catalog had."""
        if plan.by_task:
            variant = plan.variant_of(self._evidence.sessions.task)
            on_each = np.array([self.sessions_on(each) for each in plan.variants])
            on_own: Flags = on_each[variant, np.arange(len(variant))]
            return on_own
        return np.array([*(self._fits(plan, setup) for setup in range(len(self.of_setup))), False])[self.session_setup]

    def _fits(self, plan: Plan, setup: int) -> bool:
        offered = self._evidence.setups[setup].tools.tolist()
        return self.of_setup[setup] == replace(plan, pins=plan.pins.intersection(offered))

    @property
    def names_every_tool(self) -> bool:
        """False when the agent has deferrable tools that its log does not name, so their size is unknown."""
        if self.setup is None or (self.bridge and not self._setup.bridge_listed):
            return False
        return not (self._list_missing or self._bare_toolsets or self.emulated)

    @property
    def hides_loaded_tools(self) -> bool:
        """Some of the tools in context are not named, so no sum of definitions is whole."""
        if self.setup is None:
            return True
        return self._setup.names_servers or self._hides_deferrable_tools

    @property
    def _hides_deferrable_tools(self) -> bool:
        return self._list_missing or not self._setup.deferred[np.isin(self._setup.tools, self._bare_toolsets)].all()

    def defers_unnamed_tools(self, plan: Plan | None) -> bool:
        """Turning search on would then save more than the replay can show."""
        hidden = self.setup is None or self._hides_deferrable_tools
        return plan is not None and plan.search and self.strategy != "search" and hidden

    def unsized_servers(self, plan: Plan) -> list[str]:
        """Deferred servers that `plan` would load whole, though the log shows only the members that were used."""
        if self.current is None or not self.current.search:
            return []
        tools = self._evidence.tools
        servers = {tools[tool].server for tool in plan.pins - self.current.pins if tools[tool].unit == "server"}
        return sorted(server for server in servers if server and server in self.unlisted_servers - plan.in_part)

    @cached_property
    def unlisted_servers(self) -> set[str | None]:
        """The servers of which the log shows only the tools that were used."""
        if self.setup is not None and not self._list_missing:
            return {self.tools[tool].server for tool in self._bare_toolsets}
        listed = {tool.server for tool in self.tools if tool.offered and tool.kind != "namespace"}
        return {tool.server for tool in self.tools} - listed

    @property
    def _setup(self) -> Setup:
        return self._evidence.setups[self.setup or 0]

    @cached_property
    def _list_missing(self) -> bool:
        # Where a log names all that is deferred, the rest is loaded under every plan.
        lists_search = any(self._evidence.tools[tool].kind == "search" for tool in self._setup.tools)
        names_deferred = self._setup.names_servers or (self.client.names_all_deferred and lists_search)
        return self._setup.partial and not names_deferred

    @cached_property
    def _bare_toolsets(self) -> list[int]:
        """The entries for servers whose members nothing lists."""
        tools = {index: self._evidence.tools[index] for index in self._setup.tools.tolist()}
        listed = {tool.server for tool in tools.values() if tool.kind == "function" and tool.definition}
        return [index for index, tool in tools.items() if tool.kind == "toolset" and tool.server not in listed]

    def _plan_of(self, setup: Setup, unflagged_loads_all: bool) -> Plan | None:
        if setup.strategy == "search":
            return Plan.pinning(setup.tools[self.pinnable[setup.tools] & (setup.deferred == 0)])
        return LOAD_ALL if setup.strategy == "load_all" or unflagged_loads_all else None

    @cached_property
    def _recent_setups(self) -> list[int]:
        """The setups of the latest sessions, newest first. Sessions whose log shows a plan are preferred."""
        tooled = [
            plan is not None and len(s.tools) > 0 for plan, s in zip(self.of_setup, self._evidence.setups, strict=True)
        ]
        usable = np.array([*tooled, False])[self.session_setup]
        sessions = recent_sessions(self._evidence, usable if usable.any() else self.session_setup >= 0, self._designs)
        return list(self.session_setup[sessions].tolist())

    def _setup_in_use(self) -> int | None:
        """The newest setup with the plan that most recent sessions had, so that a canary does not count as a switch."""
        recent = self._recent_setups
        if not recent:
            return None
        plans = [self.of_setup[setup] for setup in recent]
        searches = Counter(plan and plan.search for plan in plans).most_common(1)[0][0]
        votes = Counter(plan for plan in plans if (plan and plan.search) == searches)
        if self.client.coding:
            # A client's servers come and go, and a session that lacks one says nothing against its pin.
            uses = Counter(recent)
            votes = Counter(
                {p: sum(n for at, n in uses.items() if p and self._fits(p, at)) for p, _ in votes.most_common()}
            )
        return recent[plans.index(votes.most_common(1)[0][0])]

    def with_task_pins(self, usual: Plan, sessions: Flags) -> Plan:
        """If the tasks of these sessions keep to pins of their own, the plan has a set for each task."""
        tasks = self._evidence.sessions.task
        if not usual.search or self.client.coding or not tasks.any():
            return usual
        searching = np.array([bool(plan and plan.search) for plan in self.of_setup] + [False])
        own = sessions & searching[self.session_setup]
        pins = [plan.pins if plan else None for plan in self.of_setup]
        found = pins_of_tasks(tasks[own].tolist(), [pins[setup] for setup in self.session_setup[own]])
        shared = replace(usual, pins=found.get(None, usual.pins))
        return shared.with_task_pins({task: pins for task, pins in found.items() if task is not None})

    def _offered_lately(self) -> Flags:
        offered = np.zeros(len(self._evidence.tools), np.bool_)
        for setup in set(self._recent_setups):
            offered[self._evidence.setups[setup].tools] = True
        return offered
