"""An agent that is too large for memory: advice from a sample of its sessions, and counts from all of them."""

from collections import Counter
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from msgspec.structs import astuple, replace

from toolpin_analysis.cohorts import Key, cohort_key, number_cohorts
from toolpin_analysis.counts.tally import Tally, add_up, tally
from toolpin_analysis.counts.usage import is_counted
from toolpin_analysis.link.implausible import set_aside
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.evidence import Evidence, SetAside, Tool
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.model.result import AgentResult, CohortResult, Reason, Saving

_MOST_COHORTS = 100  # that are counted apart in one part; the smaller ones are counted together
_Counted = TypeVar("_Counted", AgentResult, CohortResult)


@dataclass(frozen=True)
class PartCounts:
    cohorts: dict[Key | None, Tally]
    called: dict[str, Tool]
    set_aside: tuple[SetAside, ...]


def count_part(evidence: Evidence, now: float) -> PartCounts:
    keys, cohort = number_cohorts(evidence)
    largest = [number for number, _ in Counter(cohort.tolist()).most_common(_MOST_COHORTS)]
    cohorts: dict[Key | None, Tally] = {keys[number]: tally(evidence, cohort == number, now) for number in largest}
    if len(keys) > len(largest):
        cohorts[None] = tally(evidence, ~np.isin(cohort, largest), now)
    called = (evidence.tools[index] for index in np.unique(evidence.calls.tool))
    return PartCounts(cohorts, {tool.name: tool for tool in called if is_counted(tool)}, evidence.set_aside)


def with_exact_counts(sample: AgentResult, parts: list[PartCounts], policy: AgentPolicy) -> AgentResult:
    called = {name: tool for part in parts for name, tool in part.called.items()}
    cohorts = []
    for cohort in sample.cohorts:
        key = cohort_key(cohort.model, cohort.environment)
        if tallies := [part.cohorts[key] for part in parts if key in part.cohorts]:
            own = add_up(tallies)
            servers = [
                replace(s, calls=own.counts["server calls", s.name], sessions=own.counts["server sessions", s.name])
                for s in cohort.servers
            ]
            cohort = replace(_counted(_scaled(cohort, own["sessions"], policy), own, called), servers=servers)
        cohorts.append(cohort)
    whole = add_up([each for part in parts for each in part.cohorts.values()])
    faults: Counter[str] = Counter()
    for each in (each for part in parts for each in part.set_aside):
        faults[each.code] += each.records
    note = _note(sample.sessions, whole["sessions"])
    return replace(
        _counted(sample, whole, called),
        cohorts=cohorts,
        set_aside=[
            *(set_aside(*fault) for fault in faults.items()),
            *(
                SetAside(each.code, each.records, f"{each.text} {note}")
                for each in sample.set_aside
                if each.code == "cohort_limit"
            ),
        ],
        experiments=[replace(each, summary=f"{each.summary} {note}") for each in sample.experiments],
        success=sample.success and replace(sample.success, outcomes=whole["outcomes"], successes=whole["successes"]),
    )


def with_latest_experiment(result: AgentResult, found: list[Experiment], whole: bool) -> AgentResult:
    """`found` comes from that experiment's own sessions, and replaces what the agent's sample showed of it."""
    note = "" if whole else " This is in a sample of its sessions."
    own = {each.name: replace(each, summary=each.summary + note) for each in found if each.first_seen}
    return replace(result, experiments=[*own.values(), *(each for each in result.experiments if each.name not in own)])


def _scaled(sample: CohortResult, sessions: int, policy: AgentPolicy) -> CohortResult:
    """A week's saving is that of all the sessions."""
    if sessions == sample.sessions:
        return sample
    weekly = sample.weekly_saving and Saving(
        *(figure and figure.times(sessions / sample.sessions) for figure in astuple(sample.weekly_saving))
    )
    gain = weekly.score if weekly else None
    text = f"The figures are from a sample of {sample.replayed_sessions:,} of {sessions:,} sessions. Counts are exact."
    # A sample cannot show that nothing called a server.
    reasons = [each for each in sample.verdict.reasons if each.code not in ("sampled", "idle_servers")]
    return replace(
        sample,
        weekly_saving=weekly,
        worth_alerting=gain is not None and gain.value >= policy.min_weekly_gain and sample.verdict.hold is None,
        verdict=replace(sample.verdict, reasons=[*reasons, Reason("sampled", text)]),
    )


def _counted(sample: _Counted, whole: Tally, called: dict[str, Tool]) -> _Counted:
    tools = {use.name: replace(use, **whole.use_of(use.name)) for use in sample.tools}
    for name, tool in called.items():
        if name not in tools and whole.counts["calls", name]:
            tools[name] = whole.unsized_use(tool, None, in_catalog=False)
    note = f" {_note(sample.sessions, whole['sessions'])}" * (sample.sessions < whole["sessions"])
    return replace(
        sample,
        **whole.fields(tools.values()),
        search=replace(sample.search, count=whole["searches"], empty=whole["empty"], fruitless=whole["fruitless"]),
        activity=whole.activity_like(sample),
        findings=[replace(finding, text=finding.text + note) for finding in sample.findings],
    )


def _note(sampled: int, sessions: int) -> str:
    return f"This is in a sample of {sampled:,} of {sessions:,} sessions."
