"""Lasting steps in one property of a row of sessions, told apart from strays and from values that merely alternate."""

from collections import Counter
from math import exp, lgamma
from typing import NamedTuple

import numpy as np

from toolpin_analysis.model.evidence import Floats, Ints
from toolpin_analysis.model.times import DAY

UNKNOWN = -1
LASTING_SESSIONS = 5  # Fewer are someone trying something out.
# A value that returns sooner than this is a rollback, and one that returns later is a change of its own.
RETURN_SECONDS = 14 * DAY
_BY_CHANCE = 3e-4
_NEAREST = 50  # The sightings beside a gap that tell how common a value was there.
_LATEST, _DOMINANT = 20, 0.75  # A value is the usual one with this share of the latest sessions.
# A nightly job is absent every day, so a gap has to outlast the usual ones by this much.
_BEYOND_USUAL = 1.5
_RECURRING, _FAR_LONGER = 4, 20  # By chance, one run in a million is so many times the median.


class Step(NamedTuple):
    """Places are indexes into the row of sessions."""

    place: int
    known_until: int  # The last earlier session that shows the property, so the step may lie anywhere after it.
    old: int
    new: int
    took_over: bool  # It is false for a canary.
    undone: int | None  # From here on, sessions have the old value again.


class Leeway(NamedTuple):
    fewest: int = LASTING_SESSIONS
    early: bool = False  # A new value in the very latest sessions counts before it has lasted.
    from_start: bool = False  # Of two values that alternate from the start, the rarer one counts as a canary.


class _Spell(NamedTuple):
    value: int
    places: Ints  # These count only the sessions that show the property.
    lead: int  # The sessions without the value just before the spell.


def find_steps(values: Ints, began: Floats, leeway: Leeway) -> list[Step]:
    known = np.flatnonzero(values != UNKNOWN)
    if not len(known) or (values[known] == values[known[0]]).all():
        return []
    series = _Series(values[known], began[known], leeway)
    return [
        step._replace(
            place=int(known[step.place]),
            known_until=int(known[max(step.place - 1, 0)]),
            undone=None if step.undone is None else int(known[step.undone]),
        )
        for step in series.steps()
    ]


def without_short_runs(values: Ints, of: list[int], inner: int) -> Ints:
    """Makes the values `of` unknown where they last under `inner` sessions, or at either end under a few."""
    known = np.flatnonzero(values != UNKNOWN)
    if not len(known):
        return values
    run = np.cumsum(np.diff(values[known], prepend=UNKNOWN) != 0) - 1
    needed = np.where((run == 0) | (run == run[-1]), min(LASTING_SESSIONS, inner), inner)
    kept = values.copy()
    kept[known[(np.bincount(run)[run] < needed) & np.isin(values[known], of)]] = UNKNOWN
    return kept


def without_usual_runs(values: Ints, of: int) -> Ints:
    """Where the value `of` keeps coming and going, makes it unknown except in runs far longer than the usual one."""
    known = np.flatnonzero(values != UNKNOWN)
    run = np.cumsum(np.diff(values[known], prepend=UNKNOWN) != 0) - 1
    own = values[known] == of
    lengths = np.bincount(run[own])
    if np.count_nonzero(lengths) < _RECURRING:
        return values
    kept = values.copy()
    kept[known[own][lengths[run[own]] < _FAR_LONGER * np.median(lengths[lengths > 0])]] = UNKNOWN
    return kept


def in_one_go(steps: list[Step], fewest: int) -> list[Step]:
    """Joins a step to the next if it gave way after too few sessions to be judged, as when pins are tuned at once."""
    joined: list[Step] = []
    for step in steps:
        last = joined[-1] if joined else None
        if last and last.old != step.new and step.place - last.place < fewest and _both_stand(last, step):
            joined[-1] = last._replace(new=step.new)
        else:
            joined.append(step)
    return joined


def _both_stand(*steps: Step) -> bool:
    return all(step.took_over and step.undone is None for step in steps)


def filled(values: Ints) -> Ints:
    """Where it is unknown, a value is as it last was, or else as it is first seen."""
    known = values != UNKNOWN
    latest = np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))
    return values[latest]


class _Series:
    def __init__(self, values: Ints, began: Floats, leeway: Leeway) -> None:
        self._values, self._began, self._leeway = values, began, leeway
        self._around = 2 * leeway.fewest - 1
        order = np.argsort(values, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(values[order])) + 1)
        spells = [spell for places in groups if len(places) >= leeway.fewest for spell in self._spells(places)]
        self._lasting = sorted(spells, key=lambda spell: spell.places[0])

    def steps(self) -> list[Step]:
        steps: list[Step] = []
        arrivals = {number: step for number, spell in enumerate(self._lasting) if (step := self._arrival(spell))}
        steps += arrivals.values()
        for number, spell in enumerate(self._lasting):
            if step := self._takeover(spell, arrivals.get(number), steps):
                steps.append(step)
        if self._leeway.from_start and not steps:
            steps += self._standing_canary()
        if self._leeway.early:
            steps += self._just_begun()
        return sorted(steps, key=lambda step: step.place)

    def _spells(self, places: Ints) -> list[_Spell]:
        away = (np.diff(self._began[places]) >= RETURN_SECONDS) & (np.diff(places) > self._leeway.fewest)
        spells, previous = [], -1
        for own in np.split(places, np.flatnonzero(away) + 1):
            if len(own) >= self._leeway.fewest:
                own = -_without_strays(-_without_strays(own)[::-1])[::-1]
                spells.append(_Spell(int(self._values[own[0]]), own, int(own[0] - previous - 1)))
                previous = own[-1]
        return spells

    def _arrival(self, spell: _Spell) -> Step | None:
        first = int(spell.places[0])
        if spell.lead < self._leeway.fewest:
            return None
        old = self._usual(first - self._around, first, spell.value)
        replaces = not (self._values[first : spell.places[-1]] != spell.value).any() and not self._returns(old, first)
        if not (replaces or _is_surprising(spell.lead, spell.places)):
            return None
        return self._step(spell, old)

    def _takeover(self, spell: _Spell, arrival: Step | None, steps: list[Step]) -> Step | None:
        """The usual value left, and one that had been there all along took its place."""
        successor, end = self._successor(spell), int(spell.places[-1]) + 1
        if successor is None or not _dominates(spell.places) or (arrival and arrival.old == successor):
            return None
        heir = next((s for s in self._lasting if s.value == successor and s.places[-1] >= end), None)
        announced = (
            step.new == successor
            and step.place > spell.places[0]
            and self._began[end] - self._began[step.place] < RETURN_SECONDS
            for step in steps
        )
        if heir is None or any(announced) or (heir.places >= end).sum() < self._leeway.fewest:
            return None
        return self._step(heir._replace(places=heir.places[heir.places >= end]), spell.value)

    def _standing_canary(self) -> list[Step]:
        if len(self._lasting) != 2 or self._lasting[0].value == self._lasting[1].value:
            return []
        usual, rare = sorted(self._lasting, key=lambda spell: -len(spell.places))
        return [self._step(rare, usual.value)._replace(took_over=False)]

    def _just_begun(self) -> list[Step]:
        values, new = self._values, int(self._values[-1])
        first = int(np.flatnonzero(values != new)[-1]) + 1
        lasted = any(
            spell.value == new and self._began[first] - self._began[spell.places[-1]] < RETURN_SECONDS
            for spell in self._lasting
        )
        lead_up = values[max(first - self._leeway.fewest, 0) : first]
        if lasted or len(lead_up) < self._leeway.fewest or (lead_up != lead_up[0]).any():
            return []
        return [Step(first, first - 1, int(lead_up[0]), new, True, None)]

    def _step(self, spell: _Spell, old: int) -> Step:
        first, end = int(spell.places[0]), int(spell.places[-1]) + 1
        undone = end if self._successor(spell) == old else None
        latest = self._values[spell.places[-_LATEST:][0] : end]
        return Step(first, first - 1, old, spell.value, bool((latest == old).mean() < 1 - _DOMINANT), undone)

    def _successor(self, spell: _Spell) -> int | None:
        """None while the spell may still be going on."""
        end = int(spell.places[-1]) + 1
        later = (int(s.places[0]) for s in self._lasting if s.value == spell.value and s.places[0] >= end)
        gap = next(later, len(self._values)) - end
        if gap < self._leeway.fewest or not _is_surprising(gap, -spell.places[::-1]):
            return None
        return self._usual(end, end + self._around, spell.value)

    def _returns(self, value: int, place: int) -> bool:
        return bool((self._values[place : place + _NEAREST] == value).any())

    def _usual(self, first: int, end: int, other_than: int) -> int:
        near = self._values[max(first, 0) : end]
        return int(Counter(near[near != other_than][::-1].tolist()).most_common(1)[0][0])


def _without_strays(places: Ints) -> Ints:
    """Drops the first few sightings if they stand apart from the rest."""
    for count in range(min(LASTING_SESSIONS - 1, len(places) - LASTING_SESSIONS), 0, -1):
        gap = int(places[count] - places[count - 1] - 1)
        following = np.diff(places[count : count + LASTING_SESSIONS]).max() - 1
        if gap >= max(LASTING_SESSIONS, _BEYOND_USUAL * following) and _is_surprising(gap, places[count:]):
            return places[count:]
    return places


def _is_surprising(gap: int, places: Ints) -> bool:
    """Whether so many sessions would hardly lack a value by chance, just before it is seen at these places."""
    near = places[:_NEAREST]
    hits, misses = len(near), int(near[-1] - near[0]) + 1 - len(near)
    # This is the beta-binomial chance, which allows for how little a few sightings say about the share.
    chance = exp(
        lgamma(misses + gap + 1) + lgamma(hits + misses + 1) - lgamma(hits + misses + gap + 1) - lgamma(misses + 1)
    )
    if chance >= _BY_CHANCE:
        return False
    gaps = np.sort(np.diff(places) - 1)
    return len(gaps) < 3 or bool(gap > _BEYOND_USUAL * gaps[-3])


def _dominates(places: Ints) -> bool:
    latest = places[-_LATEST:]
    return bool(len(latest) > _DOMINANT * (latest[-1] - latest[0] + 1))
