"""The table of priors, the robust fit, and how uncertain inputs become a range."""

import numpy as np
import pytest

from toolpin_analysis.estimate.latency import fit_latency
from toolpin_analysis.model import priors
from toolpin_analysis.replay.scenarios import SCENARIOS, ranged


def test_every_prior_has_a_source_and_lies_in_its_range():
    table = [prior for name, prior in vars(priors).items() if name.isupper() and not name.startswith("_")]
    assert table
    assert all(prior.source for prior in table)
    assert all(prior.low <= prior.value <= prior.high for prior in table if isinstance(prior, priors.RangedPrior))


@pytest.mark.parametrize("noise", [0, 0.1])
def test_stalls_do_not_move_the_fitted_time_of_a_search(noise):
    random = np.random.default_rng(0)
    output, searches = random.lognormal(5, 0.5, 300), random.integers(0, 2, 300)
    latency = (1 + output / 60 + 2 * searches) * random.lognormal(0, noise, 300)
    latency[np.flatnonzero(searches)[:6]] += 60
    slopes, error = fit_latency(np.column_stack([output, searches]), latency)
    assert slopes[-1] == pytest.approx(2, abs=0.2)
    assert error < 0.2


def test_independent_errors_add_in_quadrature_and_retries_in_full():
    def statistic(scenario):
        return 100 + {"low": -3, "value": 0, "high": 3}[scenario.seconds] - 10 * scenario.retries_go

    figure = ranged(np.array([*map(statistic, SCENARIOS)]), [(4, 4)], "estimated")
    assert (figure.low, figure.value, figure.high) == (85, 100, 105)


def test_the_error_of_a_stub_is_a_share_of_that_stub():
    def statistic(scenario):
        tokens = {"low": 700, "value": 1000, "high": 1300}[scenario.sizes]
        return tokens * {"low": 0.1, "value": 0.9, "high": 1}[scenario.stubs]

    figure = ranged(np.array([*map(statistic, SCENARIOS)]), [], "estimated")
    assert (figure.low, figure.value, figure.high) == pytest.approx((70, 900, 1300))
