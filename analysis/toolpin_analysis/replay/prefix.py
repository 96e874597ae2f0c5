"""The definition tokens at the start of a prompt, for each setup under any plan."""

import numpy as np

from toolpin_analysis.estimate.sizes import Sizes
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, Setup
from toolpin_analysis.model.figure import End
from toolpin_analysis.model.plans import Plan


class Prefixes:
    """Setups that differ only in order share a layout. The last layout is that of a request with no tools."""

    def __init__(self, evidence: Evidence, sizes: Sizes, pinnable: Flags) -> None:
        self._sizes = sizes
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

    def under(self, plan: Plan, pinned: Flags, tokens: Floats, visible: Floats) -> Floats:
        if not plan.search:
            return self._sum(tokens[self.tool] * ~self._goes_with_search)
        deferred = np.where(self.deferrable[self.tool], ~(pinned[self.tool] & self._pinnable), self._deferred)
        if plan.through:
            own = priors.BRIDGE_TOKENS.value if plan.through == "bridge" else self._sizes.search_tool
            gone = self._sum(tokens[self.tool] * self._goes_with_search)
            return self._total(deferred, tokens, visible) - gone + own * (self._sum(self._pinnable) > 0)
        return self._total(deferred, tokens, visible) + self._unlisted_search_tool + self._added_search_tool

    def pinnable_totals(self, tokens: Floats) -> tuple[Floats, Floats]:
        """By layout: the tokens and the number of tools that can be pinned."""
        return self._sum(tokens[self.tool] * self._pinnable), self._sum(self._pinnable)

    def _total(self, deferred: Floats, tokens: Floats, visible: Floats) -> Floats:
        return self._sum(tokens[self.tool] * (1 - deferred) + visible[self.tool] * deferred * self._sent)

    def _sum(self, values: Floats | Flags) -> Floats:
        return np.bincount(self.layout, values, self.count).astype(np.float64)
