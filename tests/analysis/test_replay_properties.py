"""The fast replay against the plain one, and what must hold of its figures on any traffic."""

from itertools import combinations
from random import Random

import msgspec
import pytest

from tests.support import reference_replay as reference
from tests.support.scripted import Script, pinning
from toolpin_analysis.model.plans import LOAD_ALL
from toolpin_analysis.replay.scenarios import Scenario


def some_pins(agent, random):
    return random.sample(list(agent.tools)[:6], random.randint(0, 3))


@pytest.mark.parametrize("seed", range(16))
def test_more_pins_or_loading_all_give_what_the_reference_gives(seed):
    agent, random = reference.random_agent(seed), Random(seed)
    now = some_pins(agent, random)
    forecast = reference.log(agent, now).assess()
    for pins in (now, None, {*now, *some_pins(agent, random)}, set(agent.tools)):
        shown = forecast.figures(LOAD_ALL if pins is None else pinning(forecast, *pins))
        expected = reference.figures(agent, pins)
        assert {name: getattr(shown, name).value for name in expected} == pytest.approx(expected, rel=1e-6), pins


@pytest.mark.parametrize("seed", range(10))
def test_deferring_loaded_tools_costs_what_the_reference_gives(seed):
    """Where searches return only what they were for, which is the low end of the forecast's range."""
    agent = reference.random_agent(seed, stray_results=False)._replace(hosted_search=True)
    pins = some_pins(agent, Random(seed))
    forecast = reference.log(agent, None).assess()
    run, expected = (
        forecast.replay.run(pinning(forecast, *pins), Scenario(extra_tools="low")),
        reference.figures(agent, pins),
    )
    assert (run.cost.mean(), run.searches.mean()) == pytest.approx((expected["cost_usd"], expected["searches"]))


@pytest.mark.parametrize("seed", range(3))
def test_the_pins_are_the_cheapest_that_the_reference_finds(seed):
    agent = reference.random_agent(seed, sessions=20, tools=8)
    pins = reference.log(agent, []).recommend(optimize="cost", max_pins=3).verdict.pins
    every = [some for size in range(4) for some in combinations(agent.tools, size)]
    cheapest = min(reference.figures(agent, some)["cost_usd"] for some in every)
    assert reference.figures(agent, pins)["cost_usd"] == pytest.approx(cheapest)


ROUTES = [
    {"model": "claude-sonnet-4-6"},
    {"model": "claude-sonnet-4-6", "host": "claude-code"},
    {"model": "gpt-5.4", "provider": "openai", "api": "responses"},
]
PRICES = {"input": 3, "cache_read": 0.3, "cache_write": 3.75, "output": 15}


def disordered(seed):
    """Counts that have nothing to do with the tools' sizes, the cache's rules or each other."""
    random = Random(seed)
    agent, route = reference.random_agent(seed, sessions=8), random.choice(ROUTES)
    script = reference.log(agent, random.choice([None, some_pins(agent, random)]), itemized=False)
    for record in script.records:
        for kind in reference.PRICES:
            setattr(record, kind, random.choice([0, random.randrange(50), random.randrange(40_000)]))
    script.records = [msgspec.structs.replace(record, **route) for record in script.records]
    return script


@pytest.mark.parametrize("seed", range(24, 40))
def test_invariants_hold_whatever_the_counts(seed):
    script = disordered(seed)
    result = script.recommend(min_sessions=2, prices={"gpt-5.4": PRICES})
    bill = sum(getattr(each, kind) * price for each in script.records for kind, price in reference.PRICES.items()) / 1e6
    now, *others = filter(None, msgspec.structs.astuple(result.strategies))
    assert now.cost_usd.value * result.sessions == pytest.approx(bill)
    for saving in filter(None, (result.saving, *(finding.cost for finding in result.findings))):
        assert saving.cost_usd.value <= now.cost_usd.value
        assert saving.cost_usd.high <= now.cost_usd.high
    for setup in others:
        shown = list(filter(None, msgspec.structs.astuple(setup)))
        assert all(0 <= each.low <= each.value <= each.high for each in shown)
        assert setup == now or "measured" not in {each.basis for each in shown}


def test_a_setup_that_never_ran_is_not_measured_even_where_it_would_change_nothing():
    strategies = Script({}).session([]).recommend().strategies
    assert (strategies.load_all.cost_usd.basis, strategies.search.cost_usd.basis) == ("measured", "estimated")


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_records_changes_nothing(seed):
    script = reference.log(reference.random_agent(seed), [])
    in_order = script.recommend(min_sessions=2)
    Random(seed).shuffle(script.records)
    assert script.recommend(min_sessions=2) == in_order


@pytest.mark.parametrize("seed", [0, 1, 4])
@pytest.mark.parametrize("itemized", [True, False])
def test_the_same_work_gets_the_same_advice_wherever_its_tools_run(seed, itemized):
    agent = reference.random_agent(seed, sessions=24, tools=30, stray_results=False)
    warm = [[step._replace(cold=False) for step in steps] for steps in agent.sessions]
    on_client, at_provider = (
        reference.log(agent._replace(sessions=warm, hosted_calls=hosted), None, itemized).recommend()
        for hosted in (False, True)
    )
    assert on_client.verdict.change
    assert (at_provider.verdict.strategy, at_provider.verdict.pins) == ("search", on_client.verdict.pins)
    assert at_provider.saving.cost_usd.value == pytest.approx(
        on_client.saving.cost_usd.value, rel=1e-6 if itemized else 0.05
    )
