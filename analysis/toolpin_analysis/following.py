"""An agent's changes as its result needs them."""

from dataclasses import dataclass

from msgspec.structs import replace

from toolpin_analysis.cohorts import key_of
from toolpin_analysis.comparison.changes.journal import account_of
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.comparison.changes.tracking import Tracked, track
from toolpin_analysis.counts.pace import Window
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.model.changes import NEVER_SEEN, Journal
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.sampled import NO_CENSUS, Census


@dataclass(frozen=True)
class Followed(Tracked):
    forecast: Forecast  # An agent with one cohort is advised on this too.


def follow_changes(
    evidence: Evidence,
    policy: Policy,
    fleet: Fleet,
    previous: AgentResult | None,
    window: Window,
    journal: Journal = NEVER_SEEN,
    census: Census = NO_CENSUS,
) -> Followed:
    study = Study(evidence, policy.for_agent(evidence.agent), fleet)
    tracked = track(study, journal, window.end, previous, census.by_cohort())
    return Followed(tracked.journal, tracked.falls, study.forecast)


def with_remembered(counted: AgentResult, journal: Journal, until: float) -> AgentResult:
    """For an agent that is only counted now, and may once have had the traffic to show changes."""
    account = account_of(journal, until)
    cohorts = [replace(each, **account.of_cohort(key_of(each)).keys()) for each in counted.cohorts]
    return replace(counted, **account.keys(), cohorts=cohorts)
