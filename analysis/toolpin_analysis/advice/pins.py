"""Choosing what to pin.

A search goes away only when all the tools it was needed for are pinned, so tools cannot be ranked one by one. Every
small set of the leading candidates is scored on a summary of the replay, and the replay itself settles the best few.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

from toolpin_analysis.evidence import Flags, Floats, Ints
from toolpin_analysis.plans import Plan, Unit
from toolpin_analysis.policy import AgentPolicy
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.replay.worth import Worth, pin_worth

CURVE_PINS = 20
_EXHAUSTIVE_CANDIDATES, _EXHAUSTIVE_PINS = 20, 5
_MOST_CANDIDATES = 60  # a set of candidates is a bit mask
# The fewest and most sets to replay. In between, a set is replayed while it could win if the summary were wrong about
# it by a few times as much as about the others.
_FINALISTS, _FINALISTS_NEAR_A_THRESHOLD = (4, 24), (40, 150)
_CAUTION = 3


class PinSearch:
    def __init__(self, forecast: Forecast, policy: AgentPolicy, units: Sequence[Unit]) -> None:
        self._forecast, tools = forecast, forecast.plans.tools

        def named(unit: Unit, names: list[str]) -> bool:
            return bool(names) and any(tools[t].name in names or tools[t].server in names for t in unit)

        self._forced = [unit for unit in units if named(unit, policy.must_pin)]
        free = [unit for unit in units if unit not in self._forced and not named(unit, policy.never_pin)]
        self._room = max(policy.max_pins - len(self._forced), 0)
        base = Plan.pinning(tool for unit in self._forced for tool in unit)
        worth = pin_worth(forecast.replay, base, forecast.judged, policy, forecast.estimates.timing.mean.value)
        self._base, self._units = base, _leading(free, worth, forecast.plans.sessions_using > 0)
        self._summary = _Summary(self._units, worth)
        self._sets = _small_sets(min(len(self._units), _EXHAUSTIVE_CANDIDATES))
        self._gains = self._summary.gains(self._sets)
        self._path = self._best_of_each_size()

    def best(self) -> Plan:
        """The best set of at most `max_pins`. A tie goes to the smaller, so every pin pays for itself."""
        fits = np.bitwise_count(self._sets) <= self._room
        sets = np.append(self._sets[fits], np.array(self._path[_EXHAUSTIVE_PINS + 1 : self._room + 1], np.int64))
        gains = np.append(self._gains[fits], self._summary.gains(sets[fits.sum() :])) / self._forecast.judged.sum()
        # Crossing the cache minimum or a price tier changes rates, which the summary takes as fixed.
        shifting = self._forecast.replay.rates_differ(self._base, self._plan(int(np.bitwise_or.reduce(sets))))
        fewest, most = _FINALISTS_NEAR_A_THRESHOLD if shifting else _FINALISTS
        scores: dict[Plan, float] = {}
        errors: list[float] = []
        for index in np.argsort(-gains, kind="stable")[:most]:
            hope = min(errors) - _CAUTION * np.ptp(errors) - gains[index] if errors else -np.inf
            if len(scores) >= fewest and hope > min(scores.values()):
                break
            plan = self._plan(int(sets[index]))
            scores[plan] = self._forecast.score(plan)
            errors.append(scores[plan] + gains[index])
        return min(scores, key=lambda plan: (round(scores[plan], 12), len(plan.pins), sorted(plan.pins)))

    def curve(self) -> list[Plan]:
        """The best set of each size, as far as there are tools that a pin could help."""
        return [self._plan(mask) for mask in self._path[: max(CURVE_PINS - len(self._forced), 0) + 1]]

    def _plan(self, mask: int) -> Plan:
        chosen = (tool for bit, unit in enumerate(self._units) if mask >> bit & 1 for tool in unit)
        return Plan(True, self._base.pins.union(chosen))

    def _best_of_each_size(self) -> list[int]:
        size = np.bitwise_count(self._sets)
        path = [int(self._sets[size == n][np.argmax(self._gains[size == n])]) for n in range(int(size.max()) + 1)]
        singles = 1 << np.arange(len(self._units))
        while len(path) <= min(CURVE_PINS, len(self._units)):
            grown = path[-1] | singles[singles & path[-1] == 0]
            path.append(self._after_swaps(int(grown[np.argmax(self._summary.gains(grown))]), singles))
        return path

    def _after_swaps(self, mask: int, singles: Ints) -> int:
        while True:
            inside = singles & mask != 0
            options = np.append(mask, (mask ^ singles[inside][:, None] | singles[~inside]).ravel())
            gains = self._summary.gains(options)
            if gains.max() <= gains[0] + 1e-12:
                return mask
            mask = int(options[np.argmax(gains)])


class _Summary:
    """`Worth` for sets of candidate units, with the needs that share a set merged."""

    def __init__(self, units: Sequence[Unit], worth: Worth) -> None:
        bit = np.zeros(len(worth.upkeep), np.int64)
        for index, unit in enumerate(units):
            bit[list(unit)] = 1 << index
        masks = np.zeros(len(worth.gain), np.int64)
        np.bitwise_or.at(masks, worth.need, bit[worth.tool])
        reachable = (masks != 0) & (np.bincount(worth.need, bit[worth.tool] == 0, len(masks)) == 0)
        self._masks, group = np.unique(masks[reachable], return_inverse=True)
        self._per_need = np.column_stack(
            [np.bincount(group, each[reachable]) for each in (worth.gain, worth.per_token)]
        )
        self._per_unit = np.array([[worth.upkeep[list(u)].sum(), worth.tokens[list(u)].sum()] for u in units]).reshape(
            -1, 2
        )

    def gains(self, sets: Ints) -> Floats:
        within = (np.bitwise_count(self._masks) <= np.bitwise_count(sets).max(initial=0)) & (
            self._masks & ~np.bitwise_or.reduce(sets) == 0
        )
        masks, per_need = self._masks[within], self._per_need[within]
        gains = []
        for chunk in np.array_split(sets[:, None], 1 + len(sets) * len(masks) // 200_000):
            gain, per_token = ((chunk & masks == masks) @ per_need).T
            upkeep, tokens = ((chunk >> np.arange(len(self._per_unit)) & 1) @ self._per_unit).T
            gains.append(gain + per_token * tokens - upkeep)
        return np.concatenate(gains)


def _leading(units: Sequence[Unit], worth: Worth, called: Flags) -> list[Unit]:
    """Called units that a search is about, the most promising first. A need's gain is shared among its tools."""
    sharing = np.bincount(worth.need, minlength=len(worth.gain))
    share = (
        np.bincount(worth.tool, np.maximum(worth.gain[worth.need], 0) / sharing[worth.need], len(worth.upkeep))
        - worth.upkeep
    )
    needed = set(worth.tool[called[worth.tool]].tolist())
    candidates = [unit for unit in units if not needed.isdisjoint(unit)]
    return sorted(candidates, key=lambda unit: (-round(float(share[list(unit)].sum()), 12), unit))[:_MOST_CANDIDATES]


@lru_cache(maxsize=_EXHAUSTIVE_CANDIDATES + 1)
def _small_sets(candidates: int) -> Ints:
    bits = [1 << index for index in range(candidates)]
    return np.array([sum(chosen) for size in range(_EXHAUSTIVE_PINS + 1) for chosen in combinations(bits, size)])
