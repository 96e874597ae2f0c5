"""What the traffic only hints at: definition tokens, search time, search rates and prices."""

from dataclasses import dataclass

from toolpin_analysis.estimate.fleet import Fleet, peers
from toolpin_analysis.estimate.passes import PassTable, number_passes
from toolpin_analysis.estimate.prices import Prices
from toolpin_analysis.estimate.search_rates import SearchRates, estimate_search_rates, searches_server_side
from toolpin_analysis.estimate.sizes import Sizes, measure_sizes
from toolpin_analysis.estimate.timing import Timing, time_searches
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.policy import Policy


@dataclass(frozen=True)
class Estimates:
    passes: PassTable
    sizes: Sizes
    timing: Timing
    search_rates: SearchRates
    prices: Prices


def estimate(evidence: Evidence, policy: Policy, fleet: Fleet) -> Estimates:
    similar = peers(fleet, evidence.model, searches_server_side(evidence))
    passes = number_passes(evidence)
    return Estimates(
        passes,
        measure_sizes(evidence, passes),
        time_searches(evidence, passes, similar),
        estimate_search_rates(evidence, similar),
        Prices(evidence.models, policy.prices, set(evidence.requests.tier) - {None}),
    )
