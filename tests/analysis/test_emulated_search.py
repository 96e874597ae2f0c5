"""A framework's own search, which adds what it finds to the next request's tool list."""

from datetime import timedelta
from random import Random

import pytest

from tests.support.scripted_traffic import NAMES, Log, answer, call, catalog, finding, tool

TOOLS = {each["name"]: each for each in catalog(30)}


def emulating(search_tool="search_tools", pins=(), results=lambda n: NAMES[1 + n % 9 : 3 + n % 9], **options):
    """Every session needs NAMES[0] and one other tool, and searches for each that is not pinned."""
    log = Log(**options)
    for n in range(30):
        start = [tool(search_tool, 80), *(TOOLS[name] for name in pins)]
        listed, steps = start, []
        for found in (NAMES[:1], results(n)):
            if found[0] not in pins:
                steps.append(call(search_tool))
                listed = [*listed, *(TOOLS[name] for name in found)]
            steps.append(call(found[0], tools=listed))
        log.session(start, steps, system=6000)
        log.clock += timedelta(minutes=10)  # so that no session reads a list that another cached
    return log


@pytest.mark.parametrize("name", ["search_tools", "tool_search", "ask_librarian"])
def test_a_call_that_grows_the_list_is_a_search(name):
    result = emulating(name).result()
    assert (result.verdict.current_strategy, result.verdict.current_pins) == ("search", [])
    assert (result.search.count, result.search.fruitless, result.search.tools) == (60, 0, [name])
    assert sum(each.calls for each in result.tools) == 60
    assert (result.verdict.strategy, result.verdict.change, result.verdict.pins[0]) == ("search", True, NAMES[0])
    assert finding(result, "emulated_search").tools == [name]
    assert finding(result, "emulated_search").cost.cost_usd.value > 0
    assert finding(result, "cache_lost_to_edit") is None


def test_loading_every_tool_is_not_priced_from_those_that_were_found():
    strategies = emulating().result().strategies
    assert (strategies.load_all.cost_usd, strategies.current.cost_usd.basis) == (None, "measured")
    assert strategies.current.definition_tokens.value > 0


def test_the_forecast_of_a_pin_holds_both_ways_with_the_cache_that_each_search_loses():
    without, pinned = emulating(), emulating(pins=NAMES[:1])
    predicted = without.result(max_pins=1).strategies
    ran = pinned.result().strategies
    assert predicted.pinned.cost_usd.value == pytest.approx(ran.current.cost_usd.value, rel=0.1)
    assert ran.search.cost_usd.value == pytest.approx(predicted.current.cost_usd.value, rel=0.1)


def test_a_tool_that_always_unlocks_the_same_tools_is_no_search():
    start = [tool("log_in"), TOOLS[NAMES[0]]]
    result = Log().sessions(30, start, [call("log_in"), call(NAMES[1], tools=[*start, TOOLS[NAMES[1]]])]).result()
    assert (result.search.count, result.verdict.current_strategy) == (0, "load_all")


@pytest.mark.parametrize(
    ("cause", "tools"),
    [("reordered", lambda n: Random(n).sample(catalog(8), 8)), ("added", lambda n: [*catalog(3), tool(f"job_{n}")])],
)
def test_a_list_that_changes_on_every_request_is_given_its_cause(cause, tools):
    result = Log().sessions(24, tools, [answer()]).result()
    assert finding(result, "tools_keep_changing").evidence["cause"] == cause
