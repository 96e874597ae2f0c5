"""What each cohort in a store asks of its tool list."""

from toolpin_analysis.cohorts import split_cohorts
from toolpin_analysis.counts.pace import Window, measure_pace
from toolpin_analysis.link import link
from toolpin_analysis.model.check import Demands
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.replay.forecast import forecast_for
from toolpin_analysis.searches.demand import demand_of
from toolpin_collector.rows import Crowd, Sample
from toolpin_collector.store.reading import Reader


def demands_in(reader: Reader, policy: Policy, window: Window, agent: str | None) -> Demands:
    """The very small agents of a large fleet are left out, unless one is named."""
    demands = []
    for traffic in reader.traffic(window.since or 0, window.until, agent, None if agent is None else {agent}):
        if isinstance(traffic, Crowd):
            continue
        own = policy.for_agent(traffic.agent)
        for cohort in split_cohorts(link(traffic, policy.models), own):
            weekly = None if isinstance(traffic, Sample) else measure_pace(cohort.evidence, window).weekly_sessions
            demands.append(demand_of(cohort.evidence, forecast_for(cohort.evidence, own), cohort.environment, weekly))
    return Demands(cohorts=[each for each in demands if each])
