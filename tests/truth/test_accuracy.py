"""Small runs of the accuracy benchmarks. With so few workloads the limits are looser than the full runs' targets."""

from dataclasses import replace
from statistics import fmean

import pytest

from benchmarks import backtest, simulated_accuracy
from benchmarks.simulated_workloads import LOAD_ALL, Case
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.model.document import documented


@pytest.fixture(scope="module")
def trials():
    return [simulated_accuracy.trial(seed, truth_sessions=300) for seed in range(10, 22)]


def test_the_advice_is_near_the_best_more_often_than_either_rule_of_thumb(trials):
    either, ours, *rules = (simulated_accuracy.near_best(trials, chooser) for chooser in simulated_accuracy.CHOOSERS)
    assert either >= ours >= 0.9
    assert ours > max(rules)


def test_the_ranges_cover_the_truth(trials):
    assert 0.8 <= simulated_accuracy.coverage(trials) <= 0.97


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_server_side_delay_is_recovered_from_unstreamed_traffic(seed):
    assert abs(simulated_accuracy.delay_error(seed)) <= 0.15


def test_advice_does_not_alternate_between_two_setups_that_are_nearly_tied():
    assert not any(simulated_accuracy.weekly_flips(8, weeks=3))


@pytest.mark.parametrize("streamed", [False, True])
def test_a_short_cached_prefix_is_not_mistaken_for_a_cold_cache(streamed):
    """The found tools that a searching request writes to the cache outweigh the few tokens that it reads."""
    case = Case(141)
    case.workload = replace(case.workload, streamed=streamed)
    predicted = documented(analyze_exchanges(case.log())).agents[0].strategies.load_all.cost_usd.value
    truth = fmean(session.cost_usd for session in case.run(case.logged_sessions, LOAD_ALL).sessions)
    assert predicted == pytest.approx(truth, rel=0.06)


def test_the_pins_are_found_where_prompts_lie_near_the_cache_minimum():
    """One token there tips a prompt into the cache, which made every pin look like a loss."""
    case = Case(4022, kind="drift")
    cohort = analyze_exchanges(case.log()).agents[0].cohorts[0]
    assert (cohort.verdict.strategy, len(cohort.verdict.pins)) == ("search", 5)


def test_each_arm_of_the_real_pair_predicts_the_other(real_traffic):
    found = backtest.comparisons(real_traffic)
    for arm in ("up front", "search"):
        for measure, tolerance in (("first_prompt_tokens", 0.1), ("cost_usd", 0.15)):
            predicted, observed = found[f"{arm}: {measure}"]
            assert predicted.value == pytest.approx(observed, rel=tolerance)
            assert predicted.low <= observed <= predicted.high
    searches, observed = found["search: searches"]
    assert searches.low <= observed <= searches.high <= 3 * searches.low


def test_one_servers_catalog_makes_no_first_prompt_worse(real_traffic):
    without, found = (backtest.comparisons(real_traffic, catalog) for catalog in (False, True))
    for arm in ("up front", "search"):
        predicted, observed = found[f"{arm}: first_prompt_tokens"]
        assert predicted.low <= observed <= predicted.high
        assert abs(predicted.value - observed) <= abs(without[f"{arm}: first_prompt_tokens"][0].value - observed)
