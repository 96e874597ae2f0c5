"""The moments at which a cohort changed. Steps that come together are one change."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toolpin_analysis.cohorts import Key, number_cohorts
from toolpin_analysis.comparison.changes.properties import ABSENT, OFFERED, Properties, ToolSeries
from toolpin_analysis.comparison.changes.series import (
    LASTING_SESSIONS,
    UNKNOWN,
    Leeway,
    Step,
    filled,
    find_steps,
    in_one_go,
    without_short_runs,
    without_usual_runs,
)
from toolpin_analysis.model.changes import KINDS, Kind
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.model.times import DAY

_MOST_COHORTS = 24  # Only the largest are followed, since every preview may bring an environment of its own.
_RELEASES = Leeway(fewest=2)  # Nobody sets a release label by accident.
_OPPOSITES: dict[Kind, Kind] = {"tools_added": "tools_removed", "tools_removed": "tools_added"}
_MOST_COMING_AND_GOING = 20  # Among more groups of tools than this, one would look like a canary by chance.
_ONE_MOMENT = DAY / 4
_MOST_EDITS_A_DAY = 8  # A tool that changes more often than this churns, which is a finding and no change.


class Part(NamedTuple):
    kind: Kind
    step: Step
    values: Ints  # This is the series that the step is in.
    tools: list[int]


@dataclass(frozen=True, eq=False)
class Moment:
    parts: list[Part]  # The first one tells the sessions with the change from those without.

    @property
    def place(self) -> int:
        return min(part.step.place for part in self.parts)

    @property
    def step(self) -> Step:
        """A rollback may bring a release label of its own, so the other parts tell of it."""
        telling = [part for part in self.parts if part.kind != "release"] or self.parts
        return self.parts[0].step._replace(undone=telling[0].step.undone)

    @property
    def kinds(self) -> list[Kind]:
        return list(dict.fromkeys(part.kind for part in self.parts))

    @property
    def divides(self) -> bool:
        """No other change is judged on sessions from both sides of a change of setup or model."""
        return self.parts[0].kind in ("setup", "model")

    def part(self, kind: Kind) -> Part | None:
        return next((part for part in self.parts if part.kind == kind), None)


@dataclass(frozen=True)
class Line:
    """A cohort's sessions in order, with those of the models that it took over from. Places count along it."""

    key: Key
    sessions: Ints  # These are indexes into the agent's sessions.
    own: Flags
    began: Floats
    moments: list[Moment]
    inherited: list[Moment]  # These happened on an earlier model.


class Scope(NamedTuple):
    among: Flags
    min_sessions: int
    from_start: bool  # No traffic is known to have come before these sessions.


def find_lines(evidence: Evidence, properties: Properties, scope: Scope) -> list[Line]:
    keys, cohort = number_cohorts(evidence)
    sessions, lines = evidence.sessions, []
    model_steps: dict[str | None, tuple[Ints, list[Step]]] = {}
    for number, _ in Counter(cohort[scope.among].tolist()).most_common(_MOST_COHORTS):
        environment, own = keys[number][1], scope.among & (cohort == number)
        if environment not in model_steps:
            there = np.flatnonzero(scope.among & (sessions.environment == environment))
            model_steps[environment] = there, find_steps(properties.model[there], sessions.began[there], Leeway())
        there, steps = model_steps[environment]
        arrivals = [step for step in steps if own[there[step.place]]]
        members = there[own[there] | np.isin(properties.model[there], [step.old for step in arrivals])]
        arrivals = [_moved(step, there, members) for step in arrivals]
        lines.append(_line(evidence, properties, scope, keys[number], members, own[members], arrivals))
    return lines


def _moved(step: Step, there: Ints, members: Ints) -> Step:
    place = int(np.searchsorted(members, there[step.place]))
    undone = None if step.undone is None else int(np.searchsorted(members, there[step.undone]))
    return step._replace(place=place, known_until=place - 1, undone=undone)


def _line(
    evidence: Evidence, properties: Properties, scope: Scope, key: Key, members: Ints, own: Flags, arrivals: list[Step]
) -> Line:
    began, model = evidence.sessions.began[members], properties.model[members]
    # Another model's sessions show what came before this one, but not what goes on beside it.
    lineage = own.copy()
    for step in arrivals:
        since = int(np.flatnonzero(own[: step.place]).max(initial=0))
        lineage[since : step.place] |= model[since : step.place] == step.old
    reader = _Reader(properties, members, lineage, began, scope, evidence.profile.client.coding)
    moments = _together(
        [*(Part("model", step, model, []) for step in arrivals), *reader.parts()], began, scope.min_sessions
    )
    ours = [moment for moment in moments if own[moment.step.place]]
    return Line(key, members, own, began, ours, [moment for moment in moments if not own[moment.step.place]])


@dataclass(frozen=True)
class _Reader:
    properties: Properties
    members: Ints
    lineage: Flags
    began: Floats
    scope: Scope
    coding: bool

    def parts(self) -> Iterator[Part]:
        properties, members = self.properties, self.members
        yield from self._setups()
        release = self._own(properties.release[members])
        yield from (Part("release", step, release, []) for step in find_steps(release, self.began, _RELEASES))
        offers = list(properties.offered(members))
        for series in offers:
            yield from self._offers(series.tools, self._own(series.values), churns=len(offers) > _MOST_COMING_AND_GOING)
        for series in properties.wording(members):
            values = self._own(series.values)
            steps = self._calm(find_steps(values, self.began, Leeway()))
            yield from (Part("tools_reworded", step, values, series.tools) for step in steps)

    def _own(self, values: Ints) -> Ints:
        return np.where(self.lineage, values, UNKNOWN)

    def _setups(self) -> Iterator[Part]:
        """A setup is a strategy and each tool's pin. A tool that comes or goes does not make it another one."""
        every = [ToolSeries([], self.properties.strategy[self.members]), *self.properties.pinned(self.members)]
        known, states = self._own(every[0].values) != UNKNOWN, []
        for series in every:
            values = steady = self._own(series.values)
            if self.coding:
                # A coding client has no canary. A few sessions that differ had a server that was slow to start.
                steady = without_short_runs(values, np.unique(values).tolist(), LASTING_SESSIONS)
            known &= steady == values
            states.append(filled(steady))
        # Sorting columns is slow, and nearly every session has the setup of the one before it.
        differs = np.append(True, np.diff(states).any(axis=0))
        setups, setup = np.unique(np.array(states)[:, differs], axis=1, return_inverse=True)
        values = np.where(known, setup.ravel()[np.cumsum(differs) - 1], UNKNOWN)
        leeway = Leeway() if self.coding else Leeway(early=True, from_start=self.scope.from_start)
        for step in in_one_go(self._calm(find_steps(values, self.began, leeway)), self.scope.min_sessions):
            differing = np.flatnonzero(setups[:, step.old] != setups[:, step.new]).tolist()
            yield Part("setup", step, values, [tool for number in differing for tool in every[number].tools])

    def _offers(self, tools: list[int], values: Ints, churns: bool) -> Iterator[Part]:
        """A short absence is a server that did not connect, and neither it nor its end is a change."""
        steady = without_short_runs(values, [ABSENT, OFFERED] if self.coding else [ABSENT], self.scope.min_sessions)
        steady = np.where(without_usual_runs(values, ABSENT) == UNKNOWN, UNKNOWN, steady)
        # A tool that only a canary has is absent from the other sessions in short runs too.
        canaries = [] if self.coding or churns else find_steps(values, self.began, Leeway())
        canaries = [step for step in canaries if step.new == OFFERED and not step.took_over and step.undone is None]
        for step in self._calm(canaries or find_steps(steady, self.began, Leeway())):
            kind: Kind = "tools_added" if step.new == OFFERED else "tools_removed"
            yield Part(kind, step, values if canaries else steady, tools)

    def _calm(self, steps: list[Step]) -> list[Step]:
        times = self.began[[step.place for step in steps]]
        near = np.searchsorted(times, times + DAY / 2) - np.searchsorted(times, times - DAY / 2)
        return [step for step, count in zip(steps, near.tolist(), strict=True) if count <= _MOST_EDITS_A_DAY]


def _together(parts: list[Part], began: Floats, min_sessions: int) -> list[Moment]:
    """Where only some parts of a change were undone, that is a change of its own and no rollback."""
    apart: list[Part] = []
    for moment in _grouped(parts, began, min_sessions):
        ends = [part.step.undone for part in moment.parts if part.kind != "release"]
        known = [end for end in ends if end is not None]
        whole = not known or (len(known) == len(ends) and max(known) - min(known) < min_sessions)
        apart += moment.parts if whole else [each for part in moment.parts for each in _there_and_back(part)]
    return _grouped(apart, began, min_sessions)


def _there_and_back(part: Part) -> list[Part]:
    step = part.step
    if step.undone is None or part.kind in ("model", "release"):
        return [part]
    back = Step(step.undone, step.undone - 1, step.new, step.old, True, None)
    there = part._replace(step=step._replace(undone=None))
    return [there, part._replace(kind=_OPPOSITES.get(part.kind, part.kind), step=back)] if step.took_over else [there]


def _grouped(parts: list[Part], began: Floats, min_sessions: int) -> list[Moment]:
    groups: list[list[Part]] = []
    for part in sorted(parts, key=lambda part: part.step.place):
        if groups and _joins(part, groups[-1], began, min_sessions):
            groups[-1].append(part)
        else:
            groups.append([part])
    return [Moment(sorted(group, key=_precedence)) for group in groups]


def _joins(part: Part, group: list[Part], began: Floats, min_sessions: int) -> bool:
    """They came within hours, and too few sessions lie between them to tell what each did."""
    first, step = group[0].step, part.step
    # Setups that differ by task arrive one after another, and then run side by side.
    beside = part.kind == group[0].kind == "setup" and (part.values[step.place :][:min_sessions] == first.new).any()
    follows = any(part.values is other.values for other in group) and not beside
    if follows or began[step.place] - began[first.place] > _ONE_MOMENT:
        return False
    room = LASTING_SESSIONS if not beside and (step.took_over or first.took_over) else min_sessions
    return step.known_until + 1 - first.place < room and step.place - first.place < max(room, min_sessions)


def _precedence(part: Part) -> tuple[int, int, int]:
    return KINDS.index(part.kind), -int((part.values != UNKNOWN).sum()), part.step.place
