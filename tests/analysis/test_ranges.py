"""Ranges against samples whose true mean is known."""

import numpy as np
import pytest
from scipy import stats

from toolpin_analysis.stats.ranges import mean_spread, quantile_spread, trend_spread

DRAWS = 2000


def covered(samples, truth, centre, spread):
    ends = np.array([centre(each) + np.array(spread(each)) * (-1, 1) for each in samples])
    return ((ends[:, 0] <= truth) & (truth <= ends[:, 1])).mean()


@pytest.mark.parametrize("sessions", [8, 20, 200])
def test_without_skew_a_mean_has_students_range(sessions):
    values = np.linspace(1, 3, sessions)
    expected = stats.t.ppf(0.95, sessions - 1) * stats.sem(values)
    assert mean_spread(values) == pytest.approx((expected, expected), rel=0.02)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_tail_is_covered_more_often_than_by_students_range(sign):
    samples, truth = sign * np.random.default_rng(0).lognormal(0, 1, (DRAWS, 40)), sign * np.exp(0.5)
    students = (np.abs(samples.mean(1) - truth) <= stats.t.ppf(0.95, 39) * stats.sem(samples, 1)).mean()
    assert students + 0.01 < covered(samples, truth, np.mean, mean_spread) <= 0.93


def test_a_ratio_is_certain_when_every_session_has_the_same():
    requests = np.array([1.0, 5, 40, 2])
    assert mean_spread(700 * requests, requests) == (0, 0)


def test_a_median_is_covered_nine_times_in_ten():
    samples = np.random.default_rng(0).lognormal(0, 1, (DRAWS // 4, 25))
    assert 0.88 <= covered(samples, 1, np.median, quantile_spread) <= 0.96


def test_a_trend_reaches_to_where_the_latest_sessions_are():
    rising = np.linspace(10, 20, 200)
    assert trend_spread(rising) == pytest.approx((0, 5), abs=0.05)
    assert trend_spread(rising[::-1]) == pytest.approx((5, 0), abs=0.05)


def test_noise_alone_is_mostly_no_trend():
    samples = np.random.default_rng(0).normal(10, 1, (DRAWS, 100))
    assert np.mean([trend_spread(each) == (0, 0) for each in samples]) == pytest.approx(0.68, abs=0.04)
