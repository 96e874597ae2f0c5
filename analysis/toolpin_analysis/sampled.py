"""An agent that is too large for memory: advice from a sample of its sessions, and counts from all of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np

from toolpin_analysis.cohorts import Key, number_cohorts
from toolpin_analysis.counts.tally import Tally, add_up, tally
from toolpin_analysis.link.implausible import set_aside
from toolpin_analysis.model.activity import Period
from toolpin_analysis.model.evidence import Evidence, SetAside

_MOST_COHORTS = 100  # that are counted apart in one part; the smaller ones are counted together


@dataclass(frozen=True)
class PartCounts:
    cohorts: dict[Key | None, Tally]
    set_aside: tuple[SetAside, ...]


@dataclass(frozen=True)
class Coverage:
    """How many of some sessions the evidence holds, and the counts of them all."""

    seen: int
    seen_requests: int
    counts: Tally

    @property
    def is_sample(self) -> bool:
        return self.seen_requests < self.counts["requests"]

    @property
    def scale(self) -> float:
        return self.counts["sessions"] / self.seen

    def completed(self, evidence: Evidence) -> Evidence:
        """A sample can miss the few requests that force a tool. If it has not, the same object comes back."""
        if missed := self.counts.forced - {tool.name for tool in evidence.tools if tool.forced}:
            tools = tuple(tool._replace(forced=tool.forced or tool.name in missed) for tool in evidence.tools)
            return replace(evidence, tools=tools)
        return evidence

    def qualified(self, text: str) -> str:
        """What was found in a sample says so."""
        if not self.is_sample:
            return text
        return f"{text} This is in a sample of {self.share(self.seen)}."

    def share(self, sessions: int) -> str:
        """A sample can hold every session and still lack most of a very long one."""
        if sessions < self.counts["sessions"]:
            return f"{sessions:,} of {self.counts['sessions']:,} sessions"
        return f"{self.seen_requests:,} of {self.counts['requests']:,} requests"


@dataclass(frozen=True)
class Census:
    """What is known of an agent beyond its evidence. With no `parts`, the evidence is all of its traffic."""

    parts: Sequence[PartCounts] = ()
    experiment: Evidence | None = None  # the sessions of the latest one, sampled apart
    experiment_is_whole: bool = False

    def of_agent(self, evidence: Evidence, now: float) -> Coverage:
        return _coverage(tally(evidence, now), [each for part in self.parts for each in part.cohorts.values()])

    def of_cohort(self, key: Key, evidence: Evidence, now: float) -> Coverage:
        return _coverage(tally(evidence, now), [part.cohorts[key] for part in self.parts if key in part.cohorts])

    def by_cohort(self) -> dict[Key, Tally]:
        """Empty where the evidence is all of the traffic."""
        keys = dict.fromkeys(key for part in self.parts for key in part.cohorts if key)
        return {key: add_up([part.cohorts[key] for part in self.parts if key in part.cohorts]) for key in keys}

    def set_aside(self, evidence: Evidence) -> list[SetAside]:
        if not self.parts:
            return list(evidence.set_aside)
        records: Counter[str] = Counter()
        for each in (each for part in self.parts for each in part.set_aside):
            records[each.code] += each.records
        return [set_aside(code, count) for code, count in records.items()]


NO_CENSUS = Census()


def count_part(evidence: Evidence, now: float, cut_sessions: Sequence[int]) -> PartCounts:
    keys, cohort = number_cohorts(evidence)
    largest = [number for number, _ in Counter(cohort.tolist()).most_common(_MOST_COHORTS)]
    count = partial(tally, evidence, now, cut_sessions=cut_sessions)
    cohorts: dict[Key | None, Tally] = {keys[number]: count(cohort == number) for number in largest}
    if len(keys) > len(largest):
        cohorts[None] = count(~np.isin(cohort, largest))
    if cut := int(np.isin(evidence.sessions.key, np.array(cut_sessions, np.int64))[evidence.requests.session].sum()):
        return PartCounts(cohorts, (*evidence.set_aside, set_aside("long_session", cut)))
    return PartCounts(cohorts, evidence.set_aside)


def _coverage(seen: Tally, parts: list[Tally]) -> Coverage:
    if not parts:
        return Coverage(seen["sessions"], seen["requests"], seen)
    whole = add_up(parts)
    recent = _with_ratios(whole.activity.recent, seen.activity.recent)
    baseline = _with_ratios(whole.activity.baseline, seen.activity.baseline)
    activity = msgspec.structs.replace(whole.activity, recent=recent, baseline=baseline)
    return Coverage(seen["sessions"], seen["requests"], replace(whole, activity=activity))


def _with_ratios(whole: Period, seen: Period) -> Period:
    """Ratios and medians do not add up, so they are the sample's."""
    return msgspec.structs.replace(
        whole, cache_hit_ratio=seen.cache_hit_ratio, search_median_seconds=seen.search_median_seconds
    )
