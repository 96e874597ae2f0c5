"""The definition tokens at the start of a prompt, for each setup under any plan."""

from collections.abc import Sequence

import numpy as np

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, Setup
from toolpin_analysis.model.figure import End
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.replay.scenarios import Scenario
from toolpin_analysis.stats.arrays import sums


class Prefixes:
    """Setups that differ only in order share a layout. The last layout is that of a request with no tools."""

    def __init__(self, evidence: Evidence, estimates: Estimates, pinnable: Flags) -> None:
        self._sizes = sizes = estimates.sizes
        self.pinnable = pinnable  # by tool, as is `bridged`
        self.bridged: Flags = np.array([tool.bridged for tool in evidence.tools], np.bool_) & estimates.behind_bridge
        self.deferral_leaves_text = evidence.profile.leaves_visible != "nothing"
        self._visible: dict[tuple[End, End, bool, str | None], Floats] = {}
        layouts: dict[tuple[bytes, bytes, str, bool], int] = {}
        of_setup: list[int] = []
        setups: list[Setup] = []
        for setup in evidence.setups:
            order = np.argsort(setup.tools)
            key = (setup.tools[order].tobytes(), setup.deferred[order].tobytes(), setup.strategy, setup.emulated)
            if key not in layouts:
                layouts[key] = len(setups)
                setups.append(setup)
            of_setup.append(layouts[key])
        self.count = len(setups) + 1
        self.of_setup: Ints = np.array([*of_setup, len(setups)])
        self.layout: Ints = np.repeat(np.arange(len(setups)), [len(setup.tools) for setup in setups])
        self.tool: Ints = np.concatenate([*(setup.tools for setup in setups), np.empty(0, np.int64)])
        self._deferred = np.concatenate([*(setup.deferred for setup in setups), np.empty(0)])
        self._pinnable = pinnable[self.tool]
        self._sent = np.array([not setup.emulated for setup in setups], np.bool_)[self.layout]
        # What a client defers of its own shows in any setup with search. Until there is one, its profile must say.
        built_ins = () if any(s.strategy == "search" for s in setups) else evidence.profile.client.defers_built_ins
        self.deferrable: Flags = pinnable | np.array(
            [t.kind == "builtin" and t.name in built_ins for t in evidence.tools], bool
        )
        is_search_tool = np.array([tool.kind == "search" for tool in evidence.tools], dtype=np.bool_)[self.tool]
        searching = np.array([setup.strategy == "search" for setup in setups] + [False])
        self._goes_with_search = is_search_tool & searching[self.layout]
        lists_search_tool = self._sum(is_search_tool) > 0
        self._unlisted_search_tool: Floats = sizes.search_tool * (searching & ~lists_search_tool)
        self._added_search_tool: Floats = sizes.search_tool * (
            ~searching & ~lists_search_tool & (self._sum(self._pinnable) > 0)
        )

    def observed(self, tokens: Floats, stubs: End = "value") -> Floats:
        return self._total(self._deferred, tokens, self._sizes.visible_at(tokens, stubs)) + self._unlisted_search_tool

    def pinned(self, plans: Sequence[Plan]) -> Flags:
        """By plan, by its variant, and by tool. The plans must have as many variants each."""
        pins = [each.pins for plan in plans for each in (plan.variants if plan.by_task else [plan])]
        pinned = np.zeros((len(pins), len(self.pinnable)), np.bool_)
        for flags, own in zip(pinned, pins, strict=True):
            flags[list(own)] = True
        return (pinned & self.pinnable).reshape(len(plans), len(pins) // len(plans), -1)

    def visible(self, plan: Plan, scenario: Scenario) -> Floats:
        """By tool: what stays in context while it is deferred."""
        if (key := (scenario.sizes, scenario.stubs, plan.namespaces, plan.through)) not in self._visible:
            visible = self._sizes.visible_at(self._sizes.tokens_at(scenario.sizes), scenario.stubs, plan.namespaces)
            if plan.through == "provider" and self.deferral_leaves_text:
                visible = np.where(self.bridged, self._sizes.in_namespace, visible)
            self._visible[key] = visible * (plan.through != "bridge")
        return self._visible[key]

    def under(self, plan: Plan, pinned: Flags, tokens: Floats, visible: Floats) -> Floats:
        """By layout, from arrays by tool. Their leading axes are kept."""
        listed = tokens.take(self.tool, axis=-1)
        if not plan.search:
            return self._sum(listed * ~self._goes_with_search)
        deferred = np.where(self.deferrable[self.tool], ~pinned.take(self.tool, axis=-1), self._deferred)
        if plan.through:
            own = priors.BRIDGE_TOKENS.value if plan.through == "bridge" else self._sizes.search_tool
            gone = self._sum(listed * self._goes_with_search)
            return self._total(deferred, tokens, visible) - gone + own * (self._sum(self._pinnable) > 0)
        return self._total(deferred, tokens, visible) + self._unlisted_search_tool + self._added_search_tool

    def pinnable_totals(self, tokens: Floats) -> tuple[Floats, Floats]:
        """By layout: the tokens and the number of tools that can be pinned."""
        return self._sum(tokens[self.tool] * self._pinnable), self._sum(self._pinnable)

    def _total(self, deferred: Floats, tokens: Floats, visible: Floats) -> Floats:
        whole, left = tokens.take(self.tool, axis=-1), visible.take(self.tool, axis=-1)
        return self._sum(whole * (1 - deferred) + left * deferred * self._sent)

    def _sum(self, values: Floats | Flags) -> Floats:
        return sums(self.layout, values, self.count)
