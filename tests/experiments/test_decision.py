"""The statistics against other implementations, and the status against generated truths."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.experiment_decisions import DAY, LOOK_SECONDS, ROWS, Truth, draw, watch
from toolpin_analysis.comparison.decision import Decision
from toolpin_analysis.comparison.layouts import side_by_side
from toolpin_analysis.comparison.samples import Rules, Split
from toolpin_analysis.stats.confidence import ANY_LOOKS, ONE_LOOK
from toolpin_analysis.stats.contrast import Layout, contrast
from toolpin_analysis.stats.periods import settled
from toolpin_analysis.stats.shares import chances_of_falls, log_odds_of_a_gap


def decide(samples, treated, share=None):
    layout = side_by_side(treated, np.ones_like(treated), 40)
    return Decision(samples, layout, Rules(20, 0.05), share and Split(np.bincount(treated)[:, None] * 1.0, share))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_a_few_runs_of_each_row_of_the_benchmark(row):
    row = row._replace(truth=replace(row.truth, days=min(row.truth.days, 12 if row.at_least else 8)))
    seen = [row.first_seen(seed) for seed in range(2)]
    assert min(seen) <= row.within if row.at_least else min(seen) == np.inf


def test_the_benchmark_sees_what_an_analysis_at_each_moment_would():
    truth = Truth(share=0.5, days=2, cost=0.6, outcomes=False)
    sessions, looks = draw(truth, 1), watch(truth, 1)
    moments = range(15, 2 * DAY // LOOK_SECONDS, 16)
    found = []
    for look in moments:
        begun = sessions.began <= (now := (look + 1) * LOOK_SECONDS)
        layout = side_by_side(sessions.treated[begun], sessions.ended[begun] <= now)
        found.append(Decision(sessions.samples.of(begun), layout, Rules(20, 0.05)).statuses[-1])
    assert found == looks.status[moments].tolist() and {"measuring", "better"} == set(found)


def test_a_sequence_holds_at_every_look_where_a_fixed_range_does_not():
    size = np.arange(1.0, 3001)
    z = np.abs(np.random.default_rng(0).normal(size=(400, len(size))).cumsum(axis=1)) / np.sqrt(size)
    missed = [(z > confidence.critical_value(0.05, size)).any(axis=1).mean() for confidence in (ANY_LOOKS, ONE_LOOK)]
    assert 0.01 < missed[0] <= 0.05 and missed[1] > 0.4


@pytest.mark.parametrize("freedom", [1, 2, 5, 40])
def test_few_degrees_of_freedom_widen_a_range_as_students_t_does(freedom):
    assert ONE_LOOK.critical_value(0.05, np.ones(1), freedom) == pytest.approx(stats.t.ppf(0.975, freedom))


def test_pairs_give_the_range_of_a_paired_t_test():
    values = np.random.default_rng(0).lognormal(size=(2, 15))
    layout = Layout(np.arange(30) >= 15, np.arange(30) % 15, np.zeros(30, np.int64), 1, ONE_LOOK, paired=True)
    expected = stats.ttest_rel(values[1], values[0]).confidence_interval()
    assert np.ravel(contrast(layout, values.ravel()).bounds(0.05)) == pytest.approx(tuple(expected), rel=1e-3)


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4).filter(lambda cells: sum(cells[:2]) and sum(cells[2:])))
def test_one_fall_has_the_chance_of_fishers_test(cells):
    table = np.reshape(cells, (2, 2))
    expected = stats.fisher_exact(table, "greater").pvalue
    assert chances_of_falls(table[:, :1], table.sum(axis=1, keepdims=True))[0] == pytest.approx(expected, abs=1e-9)


def test_the_quick_sessions_of_a_slow_small_arm_do_not_count_yet():
    treated = np.arange(2000) % 10 == 0
    slow = treated & (np.arange(2000) >= 1600) & (np.arange(2000) % 20 == 0)
    assert np.flatnonzero(settled(~slow, treated)).max() < 1700


def test_arms_far_from_their_shares_or_with_uneven_outcomes_are_invalid():
    _, _, treated, samples = draw(Truth(share=0.3, days=3, cost=0.4), 0)
    assert decide(samples, treated, 0.3).statuses[-1] != "invalid"
    assert decide(samples, treated, 0.5).cause[-1] == "skewed"
    thinned = replace(samples, outcome=np.where(treated & (np.arange(len(treated)) % 3 == 0), np.nan, samples.outcome))
    assert decide(thinned, treated, 0.3).cause[-1] == "uneven_outcomes"


def test_a_share_that_was_raised_on_cheaper_days_is_no_saving():
    random = np.random.default_rng(0)
    began, _, treated, samples = draw(
        Truth(days=8), 0, lambda t: random.random(len(t)) < np.where(t < 4 * DAY, 0.05, 0.6)
    )
    score = samples.score * np.where(began < 4 * DAY, 1, 0.4)
    assert np.nanmean(score[treated]) < 0.7 * np.nanmean(score[~treated])
    assert "better" not in decide(replace(samples, score=score), treated).statuses


def test_costs_that_one_arm_lacks_are_no_saving():
    _, _, treated, samples = draw(Truth(share=0.5, days=3, outcomes=False), 0)
    uncounted = replace(samples, score=np.where(treated & (samples.score > 0.1), np.nan, samples.score))
    unpriced = replace(samples, score=np.where(treated, 0.5, 1) * samples.score, priced=~treated)
    for each in (uncounted, unpriced):
        decision = decide(each, treated)
        assert (decision.cause[-1], decision.growth_needed()) == ("uneven_costs", None)


def test_no_number_of_sessions_is_promised_for_a_saving_that_less_work_explains():
    _, _, treated, samples = draw(Truth(share=0.5, days=1, outcomes=False, cost=0.5), 0)
    none = np.zeros_like(treated)
    steady = replace(samples, calls=np.where(treated, 2.0, 4.0), empty=none, errors=none, failed_calls=none, tools={})
    decision = decide(steady, treated)
    assert (decision.cause[-1], decision.growth_needed()) == ("less_work", None)


def test_equal_shares_rarely_reach_the_odds_of_a_gap_at_any_look():
    trials = np.ones((2, 2000, 1)) * np.arange(1, 41)
    hits = (np.random.default_rng(0).random(trials.shape) < 0.5).cumsum(axis=-1)
    assert 0 < (log_odds_of_a_gap(hits / trials, trials) > np.log(20)).any(axis=-1).mean() < 0.05


def test_clear_harm_outranks_outcomes_that_are_uneven_enough_to_be_invalid():
    _, _, treated, samples = draw(Truth(share=0.5, days=3, success=0.5, silent_failures=0.4), 0)
    assert decide(samples, treated).cause[-1] == "success"
    all_succeed = replace(samples, outcome=np.where(np.isnan(samples.outcome), np.nan, 1))
    assert decide(all_succeed, treated).cause[-1] == "uneven_outcomes"
