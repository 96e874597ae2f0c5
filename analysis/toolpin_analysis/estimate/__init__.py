"""What the traffic only hints at: definition tokens, search time, search rates and prices."""

from dataclasses import dataclass, replace

import numpy as np

from toolpin_analysis.estimate.fleet import Fleet, peers
from toolpin_analysis.estimate.passes import PassTable, number_passes
from toolpin_analysis.estimate.prices import Prices
from toolpin_analysis.estimate.search_rates import SearchRates, estimate_search_rates, searches_server_side
from toolpin_analysis.estimate.sizes import Sizes, measure_sizes
from toolpin_analysis.estimate.timing import Timing, time_searches
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.figure import Basis
from toolpin_analysis.model.policy import Policy


@dataclass(frozen=True)
class Estimates:
    passes: PassTable
    sizes: Sizes
    timing: Timing
    search_rates: SearchRates
    prices: Prices
    counts_basis: Basis
    behind_bridge: bool = False  # the setup now in use has one, so a plan searches through it

    def through_bridge(self, evidence: Evidence) -> "Estimates":
        hidden = np.array([tool.bridged for tool in evidence.tools], np.bool_)
        return replace(self, sizes=self.sizes.hiding(hidden), behind_bridge=True)


def estimate(evidence: Evidence, policy: Policy, fleet: Fleet) -> Estimates:
    similar = peers(fleet, evidence.model, searches_server_side(evidence))
    passes = number_passes(evidence)
    return Estimates(
        passes,
        measure_sizes(evidence, passes),
        time_searches(evidence, passes, similar),
        estimate_search_rates(evidence, similar),
        Prices(evidence, policy),
        evidence.counts_basis,
    )
