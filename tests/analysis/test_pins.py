import random
from itertools import combinations

import pytest
from msgspec.structs import replace

from tests.support.scripted import Script, pinning
from toolpin_analysis.advice.pins import PinSearch
from toolpin_analysis.configs import config_for
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.model.policy import Policy

TOOLS = {f"tool_{n:02}": 600 for n in range(40)}


def test_a_tool_called_often_in_few_sessions_is_most_used_but_not_pinned():
    script = Script({**TOOLS, "bulk": 600}, pins=[])
    common = list(TOOLS)[:5]
    for session in range(100):
        steps = [step for index, name in enumerate(common) if (session + index) % 5 for step in ((name,), [name])]
        script.session(*steps, *([("bulk",), ["bulk"] * 50] if session % 10 == 0 else []))
    result = script.recommend()
    assert result.most_used[0] == "bulk"
    assert sorted(result.verdict.pins) == common
    assert result.verdict.change


def test_a_search_goes_only_when_all_that_it_supplied_is_pinned():
    script = Script(TOOLS, pins=[])
    for _ in range(30):
        script.session(("tool_00", "tool_01", "tool_02"), ["tool_00"], ["tool_01"])
    forecast = script.assess()
    searches = [forecast.figures(pinning(forecast, *list(TOOLS)[:n])).searches.value for n in range(3)]
    assert searches == [1, 1, 0]
    assert script.recommend().verdict.pins == ["tool_00", "tool_01"]


def test_fruitless_searches_stay_under_any_pins():
    script = Script(TOOLS, pins=[])
    for _ in range(30):
        script.session((), ("tool_09",), ("tool_00",), ["tool_00"])
    result = script.recommend()
    assert (result.search.count, result.search.empty, result.search.fruitless) == (90, 30, 60)
    assert (result.strategies.pinned.searches.value, result.strategies.load_all.searches.value) == (2, 0)


def test_must_pin_and_never_pin_are_obeyed():
    script = Script(TOOLS, pins=[])
    for _ in range(30):
        script.session(("tool_00",), ["tool_00"], ("tool_01",), ["tool_01"])
    verdict = script.recommend(must_pin=["tool_39", "gone"], never_pin=["tool_00"]).verdict
    assert verdict.pins == ["tool_01", "tool_39"]
    assert {"must_pin", "must_pin_absent"} <= {reason.code for reason in verdict.reasons}


def test_a_host_that_pins_servers_gets_the_best_servers_and_their_own_figures():
    tools = {"small_a": 150, "small_b": 150, **{f"big_{n}": 900 for n in range(60)}}
    script = Script(tools, pins=[], host="claude-code", server=lambda name: name.split("_")[0])
    for _ in range(30):
        script.session(("small_a",), ["small_a"], ("big_0",), ["big_0"])
    result = script.recommend(single_pins=False)
    assert (sorted(result.verdict.pins), result.verdict.servers) == (["big_0", "small_a"], ["small"])
    assert (result.strategies.pinned.searches.value, result.strategies.servers.searches.value) == (0, 1)


@pytest.mark.parametrize(("host", "supplied"), [("codex", "codex_apps"), ("claude-code", "claude_ai_Gmail")])
def test_a_server_that_the_client_supplies_is_never_advised(host, supplied):
    """Codex does not start with an entry for it: openai/codex#29396."""
    tools = {"git.log": 150, f"{supplied}.send": 150, **{f"big.{n}": 900 for n in range(60)}}
    script = Script(tools, pins=[], host=host, server=lambda name: name.split(".")[0])
    for _ in range(30):
        script.session(("git.log",), ["git.log"], (f"{supplied}.send",), [f"{supplied}.send"])
    result = script.recommend()
    assert (result.verdict.pins, result.verdict.servers) == (["git.log"], ["git"])
    assert result.strategies.servers.searches.value == 1
    assert result.configs and not any(supplied in config.snippet for config in result.configs)
    loading = replace(result, verdict=replace(result.verdict, strategy="load_all"))
    assert supplied not in config_for(loading, host).snippet


def test_the_curve_runs_to_20_pins_and_trades_time_for_context():
    script = Script(TOOLS, pins=[])
    for name in list(TOOLS)[:30]:
        script.session((name,), [name])
    curve = script.recommend().curve
    assert [point.pins for point in curve] == list(range(21))
    assert curve[20].search_seconds == pytest.approx(curve[0].search_seconds / 3)
    assert curve[20].definition_tokens > curve[0].definition_tokens


def random_agent(rng, candidates):
    tools = {f"tool_{n:02}": rng.choice([80, 300, 700, 2500]) for n in range(candidates)}
    loaded = rng.choice([None, [], rng.sample(list(tools), 2)])
    script = Script(tools, pins=loaded, model=rng.choice(["claude-sonnet-4-6", "claude-haiku-4-5"]))
    reach = {name: rng.betavariate(0.7, 2) for name in tools}
    for _ in range(rng.randint(8, 25)):
        wanted = [name for name in tools if rng.random() < reach[name]]
        steps, seen = [], set(tools if loaded is None else loaded)
        while wanted:
            group, wanted = wanted[: (size := rng.randint(1, 3))], wanted[size:]
            if not seen.issuperset(group):
                found = tuple(sorted({*group, *rng.sample(list(tools), rng.randint(0, 2))} - seen))
                steps.append(found)
                seen.update(found)
            steps.append(group)
        script.session(*steps, seconds=rng.uniform(1, 6), base=rng.choice([1500, 5000]))
    return script


@pytest.mark.parametrize(("seed", "candidates", "most"), [*((n, 8, 5) for n in range(24)), (24, 20, 3), (25, 20, 5)])
def test_the_pins_score_as_well_as_brute_force(seed, candidates, most):
    rng = random.Random(seed)
    preset = rng.choice(["balanced", "latency", "cost", "context"])
    forecast = random_agent(rng, candidates).assess(optimize=preset, max_pins=most)
    used = forecast.plans.sessions_using.nonzero()[0]
    every = (Plan.pinning(chosen) for size in range(most + 1) for chosen in combinations(used, size))
    chosen = PinSearch(forecast, Policy(optimize=preset, max_pins=most), forecast.plans.tool_units).best()
    assert forecast.score(chosen) == pytest.approx(min(map(forecast.score, every)), rel=1e-9)


def test_a_failed_try_may_go_with_the_pin_so_the_range_reaches_down_to_that():
    script = Script(TOOLS, pins=[])
    for _ in range(30):
        script.session((), ("tool_00",), ["tool_00"], ())
    searches = script.recommend().strategies.pinned.searches
    assert (searches.low, searches.value, searches.high) == (1, 2, 2)


def test_an_agent_that_never_searched_may_search_even_with_all_its_needs_pinned():
    script = Script(TOOLS)
    for _ in range(30):
        script.session(["tool_00"])
    searches = script.recommend().strategies.pinned.searches
    assert (searches.value, searches.high) == (0, 0.25)


def test_a_call_that_failed_for_want_of_a_search_earns_a_pin_but_is_not_billed_as_one():
    script = Script(TOOLS, pins=[])
    for _ in range(30):
        script.session(["tool_00"])
    for call in (call for record in script.records for call in record.calls):
        call.failed = True
    result = script.recommend()
    assert (result.verdict.pins, result.strategies.current.searches.value) == (["tool_00"], 0)


def test_sessions_on_an_earlier_tokenizer_are_not_judged():
    script = Script(TOOLS)
    for model in ["claude-sonnet-4-6"] * 10 + ["claude-opus-4-8"] * 25:
        script.defaults["model"] = model
        script.session(["tool_00"])
    assert script.recommend().replayed_sessions == 25
