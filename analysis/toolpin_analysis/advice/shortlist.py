"""Ranking sets of pins without replaying each.

A few replays with small changes show what a token up front costs, and what each search does. No price is worked out
here, and the replay itself settles the best sets.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.model.evidence import Flags, Floats, Ints
from toolpin_analysis.model.plans import Bundle, Plan
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.replay.loading import Loading
from toolpin_analysis.stats.arrays import sums

_MOST_CANDIDATES = 60  # a set of candidates is a bit mask
_PROBES = 4  # a session with more searches than this has some of them priced together
_USUAL_PINS, _CURVE_POINTS = 5, 13
_CELLS = 200_000  # sets times searches, scored at once


class Shortlist:
    """Gains are in points of a mean session's score, against `base`. A set is a bit mask over `units`."""

    def __init__(self, forecast: Forecast, base: Plan, units: Sequence[Bundle]) -> None:
        replay, lookups, judged = forecast.replay, forecast.replay.lookups, forecast.judged
        start, session = replay.loading(base), replay.loader.session
        alive = (start.times > 0) & judged[session]

        weight: Floats = judged / judged.sum()

        def probe(gone: Flags, up_front: float = 0, found: float = 0) -> Loading:
            loads = (start.found + found * alive) * ~gone
            return replace(start, prefix=start.prefix + up_front, times=start.times * ~gone, found=loads)

        def scores(*probes: Loading) -> list[Floats]:
            return [forecast.scores(run) * weight for run in replay.play(*probes)]

        # Searches made together go together, and a fruitless one stays whatever is pinned.
        own = np.arange(len(session))
        leader = np.where(lookups.trip >= 0, np.append(lookups.trip_lookup, 0)[lookups.trip], own)
        removable = alive & ~np.isin(leader, leader[~replay.loader.has_need])
        leaders = np.flatnonzero(removable & (leader == own))
        leaders = leaders[np.argsort(session[leaders], kind="stable")]
        turn = np.full(len(own), -1)
        turn[leaders] = (np.arange(len(leaders)) - np.searchsorted(session[leaders], session[leaders])) % _PROBES

        def shared(by_session: Floats, among: Flags) -> Floats:
            each: Floats = (by_session / np.maximum(sums(session, among, len(judged)), 1))[session] * among
            return each

        none, turns = np.zeros_like(alive), range(turn.max(initial=-1) + 1)
        now, longer, finding_more, removed, removed_and_longer, *without_turns = scores(
            start,
            probe(none, up_front=1),
            probe(none, found=1),
            probe(removable),
            probe(removable, up_front=1),
            *(probe(turn[leader] == k) for k in turns),
        )
        up_front, carried = longer - now, shared(finding_more - now, alive)
        gain = sum((shared(now - without_turns[k], turn == k) for k in turns), 0.0 * own)
        # A removed search no longer reads the pins either.
        per_token = shared(up_front - removed_and_longer + removed, turn >= 0)

        sizes, prefixes = replay.sizes, replay.prefixes
        tokens = sizes.tokens - sizes.visible_at(sizes.tokens, "value", base.namespaces)
        by_layout = np.bincount(prefixes.of_setup[forecast.plans.session_setup], up_front, prefixes.count)
        unpinned = ~np.isin(lookups.item_tool, list(base.pins))
        spared = sizes.tokens[lookups.item_tool] * carried[lookups.item_lookup] * (unpinned & lookups.item_new)
        upkeep = tokens * np.bincount(prefixes.tool, by_layout[prefixes.layout], len(tokens))
        upkeep -= np.bincount(lookups.item_tool, spared, len(tokens))
        wanted = lookups.item_needed & unpinned & removable[lookups.item_lookup]
        search, tool = leader[lookups.item_lookup[wanted]], lookups.item_tool[wanted]
        gain = gain - np.bincount(search, spared[wanted], len(own))

        promise = np.bincount(tool, np.maximum(gain[search], 0) / np.bincount(search)[search], len(tokens)) - upkeep
        needed = set(lookups.item_tool[lookups.item_needed & unpinned & alive[lookups.item_lookup]].tolist())
        candidates = [unit for unit in units if not needed.isdisjoint(unit)]
        self.units = sorted(candidates, key=lambda u: (-round(float(promise[list(u)].sum()), 12), u))[:_MOST_CANDIDATES]
        by_unit = np.array([[upkeep[list(u)].sum(), tokens[list(u)].sum()] for u in self.units]).reshape(-1, 2)
        wanted_by = np.bincount(tool, minlength=len(tokens))
        self.searches = [int(wanted_by[list(unit)].sum()) for unit in self.units]  # that each is needed in
        needs, by_need = self._merge(search, tool, len(tokens), np.column_stack([gain, per_token]))
        # A set gets the terms of each mask that it covers: a search's gain and its gain per token, or a unit's own.
        self._masks = np.append(needs, 1 << np.arange(len(self.units)))
        self._terms = np.zeros((len(self._masks), 4))
        self._terms[: len(needs), :2], self._terms[len(needs) :, 2:] = by_need, by_unit

        # Past the cache minimum or a price tier, a token up front costs something else.
        def surcharges(*pinned: float) -> list[float]:
            each = zip(pinned, scores(*(probe(none, up_front=tokens) for tokens in pinned)), strict=True)
            return [float((score - now - tokens * up_front).sum()) for tokens, score in each]

        most = float(np.sort(by_unit[:, 1])[-_USUAL_PINS:].sum())
        self.steady = abs(surcharges(most)[0]) <= 1e-3 * most * abs(up_front.sum())
        self._pinned = np.linspace(0, most, 1 if self.steady else _CURVE_POINTS)
        self._surcharge = [0.0, *surcharges(*self._pinned[1:])]

    def _merge(self, search: Ints, tool: Ints, tools: int, by_search: Floats) -> tuple[Ints, Floats]:
        """The distinct sets of units that remove searches, and what those searches give back."""
        bit, masks = np.zeros(tools, np.int64), np.zeros(len(by_search), np.int64)
        for index, unit in enumerate(self.units):
            bit[list(unit)] = 1 << index
        np.bitwise_or.at(masks, search, bit[tool])
        possible = (masks != 0) & (np.bincount(search, bit[tool] == 0, len(masks)) == 0)
        needs, group = np.unique(masks[possible], return_inverse=True)
        return needs, np.column_stack([np.bincount(group, each[possible]) for each in by_search.T])

    def gains(self, sets: Ints) -> Floats:
        """It is quickest for sets that differ little from the first."""
        beyond = np.bitwise_count(sets & ~sets[0]).max()
        return self._gains(self._covered(sets, np.bitwise_count(self._masks & ~sets[0]) <= beyond))

    def small_sets(self, units: int, most: int) -> tuple[Ints, Floats]:
        """Every set of at most `most` of the leading units, and its gain. Each is a smaller set with one unit more."""
        sets, totals, full = np.zeros(1, np.int64), np.zeros((1, 4)), []
        small = np.bitwise_count(self._masks) <= most
        for unit in range(min(units, len(self.units))):
            grown = sets | 1 << unit
            theirs = totals + self._covered(grown, small & (self._masks >> unit == 1))
            has_room = np.bitwise_count(grown) < most
            full.append((grown[~has_room], theirs.compress(~has_room, axis=0)))
            sets = np.concatenate([sets, grown[has_room]])
            totals = np.concatenate([totals, theirs.compress(has_room, axis=0)])
        sets, totals = map(np.concatenate, zip((sets, totals), *full, strict=True))
        return sets, self._gains(totals)

    def _covered(self, sets: Ints, among: Flags) -> Floats:
        """By set: the total of the terms of those masks that it covers."""
        masks, terms = self._masks[among, None], self._terms[among]
        step = max(_CELLS // max(len(masks), 1), 1)
        return np.concatenate([(sets[at : at + step] & masks == masks).T @ terms for at in range(0, len(sets), step)])

    def _gains(self, totals: Floats) -> Floats:
        gain, per_token, upkeep, tokens = totals.T
        surcharge = 0 if self.steady else np.interp(tokens, self._pinned, self._surcharge)
        gains: Floats = gain + per_token * tokens - upkeep - surcharge
        return gains
