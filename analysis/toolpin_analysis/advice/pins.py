"""Choosing what to pin.

A search goes away only when all the tools it was needed for are pinned, so tools cannot be ranked one by one. Every
small set of the leading candidates is ranked by `shortlist.py`, and the replay itself settles the best few.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from toolpin_analysis.advice.shortlist import Shortlist
from toolpin_analysis.model.evidence import Ints
from toolpin_analysis.model.plans import Bundle, Plan
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.replay.forecast import Forecast

CURVE_PINS = 20
_EXHAUSTIVE_CANDIDATES, _EXHAUSTIVE_PINS = 20, 5
# The fewest and most sets to replay. In between, a set is replayed while it could win if the ranking were wrong about
# it by a few times as much as about the others.
_FINALISTS, _FINALISTS_NEAR_A_THRESHOLD = (3, 32), (24, 100)
_CAUTION = 3
_REPLAYED_CANDIDATES = 10  # the most searched for, which the replay tries itself near a threshold


class PinSearch:
    def __init__(
        self, forecast: Forecast, policy: AgentPolicy, units: Sequence[Bundle], namespaces: bool = False
    ) -> None:
        self._forecast, tools = forecast, forecast.plans.tools

        def named(unit: Bundle, names: list[str]) -> bool:
            return bool(names) and any(tools[t].name in names or tools[t].server in names for t in unit)

        self._forced = [unit for unit in units if named(unit, policy.must_pin)]
        free = [unit for unit in units if unit not in self._forced and not named(unit, policy.never_pin)]
        self._room = max(policy.max_pins - len(self._forced), 0)
        self._base = Plan(True, frozenset(tool for unit in self._forced for tool in unit), namespaces)
        self._shortlist = Shortlist(forecast, self._base, free)
        self._units = self._shortlist.units
        self._sets, self._gains = self._shortlist.small_sets(_EXHAUSTIVE_CANDIDATES, _EXHAUSTIVE_PINS)
        self._sizes = np.bitwise_count(self._sets)
        self._ranked, self._path = [0], [0]  # by size: the ranking's best set, and the one that is taken

    def likely_best(self) -> Plan:
        """As `best`, but on the ranking's word where that can be trusted, which saves most of the replays."""
        if not self._shortlist.steady:
            return self.best()
        path = self._best_of_each_size(self._room)
        return self._plan(path[int(self._shortlist.gains(np.array(path)).argmax())])

    def best(self) -> Plan:
        """The best set of at most `max_pins`. A tie goes to the smaller, so every pin pays for itself."""
        path = self._best_of_each_size(self._room)
        fewest, most = _FINALISTS if self._shortlist.steady else _FINALISTS_NEAR_A_THRESHOLD
        # The best of each size is replayed for the curve in any case, and shows how far the ranking errs.
        sets = list(dict.fromkeys([*path, *self._leading(most)]))[: max(most, len(path))]
        plans, gains = list(map(self._plan, sets)), self._shortlist.gains(np.array(sets)).tolist()
        scores: dict[Plan, float] = {}
        errors: list[float] = []
        for plan, score, gain, next_gain in zip(plans, self._scores(plans), gains, [*gains[1:], 0], strict=True):
            scores[plan] = score
            errors.append(score + gain)
            least_error = min(errors) - _CAUTION * (max(errors) - min(errors))
            if len(scores) >= fewest + len(path) and least_error - next_gain > min(scores.values()):
                break
        return min(scores, key=lambda plan: (scores[plan], len(plan.pins), sorted(plan.pins)))

    def curve(self) -> list[Plan]:
        """The best set of each size, as far as there are tools that a pin could help."""
        return [self._plan(mask) for mask in self._best_of_each_size(max(CURVE_PINS - len(self._forced), 0))]

    def _plan(self, mask: int) -> Plan:
        chosen = (unit for bit, unit in enumerate(self._units) if mask >> bit & 1)
        return Plan(True, self._base.pins.union(*chosen), self._base.namespaces)

    def _scores(self, plans: list[Plan]) -> Iterator[float]:
        """Rounded, so that the order of a sum cannot break a tie."""
        return (round(score, 12) for score in self._forecast.score_each(plans))

    def _leading(self, count: int) -> list[int]:
        """The ranking's best small sets within the limit, the best first."""
        gains = np.where(self._sizes <= self._room, self._gains, -np.inf)
        least = np.partition(gains, -count)[-count] if len(gains) > count else -np.inf
        near = np.flatnonzero((gains >= least) & (self._sizes <= self._room))
        return list(self._sets[near[np.lexsort((self._sets[near], -gains[near]))]][:count].tolist())

    def _best_of_each_size(self, most: int) -> list[int]:
        """From no pins up to `most`. Each size is worked out when it is first wanted."""
        for size in range(len(self._path), min(most, CURVE_PINS, len(self._units)) + 1):
            self._ranked.append(self._ranked_best(size))
            self._path.append(self._ranked[-1] if self._shortlist.steady else self._replayed_best(size))
        return self._path[: most + 1]

    def _ranked_best(self, size: int) -> int:
        if size <= _EXHAUSTIVE_PINS:
            own = np.flatnonzero(self._sizes == size)
            return int(self._sets[own[self._gains[own].argmax()]])
        smaller, singles = self._ranked[size - 1], 1 << np.arange(len(self._units))
        grown = smaller | singles[singles & smaller == 0]
        return self._after_swaps(int(grown[np.argmax(self._shortlist.gains(grown))]), singles)

    def _replayed_best(self, size: int) -> int:
        """Near the cache minimum or a price tier, a token has no one price and the ranking may be far out.

        So the replay itself grows a set of the most searched tools, which takes each place that it scores better in.
        """
        leading = [1 << int(unit) for unit in np.argsort(self._shortlist.searches, kind="stable")[::-1]]
        smaller = self._path[size - 1]
        tries = _REPLAYED_CANDIDATES if size <= self._room else 1  # a larger set is only for the curve
        grown = [smaller | unit for unit in leading[: CURVE_PINS + 1] if not smaller & unit][:tries]
        options = [self._ranked[size], sum(leading[:size]), *grown]
        scores = list(self._scores(list(map(self._plan, options))))
        return options[scores.index(min(scores))]

    def _after_swaps(self, mask: int, singles: Ints) -> int:
        while True:
            inside = singles & mask != 0
            options = np.append(mask, (mask ^ singles[inside][:, None] | singles[~inside]).ravel())
            gains = self._shortlist.gains(options)
            if gains.max() <= gains[0] + 1e-12:
                return mask
            mask = int(options[np.argmax(gains)])
