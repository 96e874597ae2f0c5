"""A change that probably wins is offered as an experiment."""

from tests.support.scripted import Script, pinning
from toolpin.rollouts.treatments import treatment_of
from toolpin.views.sections import advice

TOOLS = {f"tool_{n:02}": 700 for n in range(12)}


def never_searched(**fields):
    """Half of its sessions need a rare tool, and nothing shows what searching for one would take."""
    script = Script(TOOLS, **fields)
    for session in range(40):
        script.session(["tool_00"], ["tool_01"], [f"tool_{2 + session % 20 // 2:02}"] if session % 2 else [])
    return script


def test_an_unsure_win_is_no_advice_but_an_experiment_starts_with_it():
    result = never_searched().recommend(max_pins=2)
    trial = result.verdict.worth_trying
    assert (result.verdict.change, result.saving, result.verdict.strategy) == (False, None, "load_all")
    assert (trial.strategy, trial.pins) == ("search", ["tool_00", "tool_01"])
    assert trial.saving.score.low < 0 < trial.saving.score.value
    assert treatment_of(result, None, None).pins == trial.pins
    assert advice.worth_trying(result).title == "Worth an experiment"


def test_a_sure_win_and_a_probable_loss_are_not_offered():
    sure, losing = (
        never_searched().recommend(max_pins=2, optimize=preset).verdict for preset in ("context", "latency")
    )
    assert (sure.change, sure.worth_trying, losing.change, losing.worth_trying) == (True, None, False, None)


def test_nothing_is_offered_that_could_not_be_run():
    unable, too_few = ({"supports_search": False}, {"min_sessions": 50})
    assert [never_searched().recommend(max_pins=2, **each).verdict.worth_trying for each in (unable, too_few)] == [
        None
    ] * 2
    assert never_searched(host="claude-code").recommend(max_pins=2).verdict.worth_trying is None


def test_a_tool_that_would_come_with_a_search_made_anyway_costs_no_search_when_unpinned():
    script = Script(TOOLS, ["tool_00"])
    for _ in range(20):
        script.session(["tool_00"], ("tool_01", "tool_02"), ["tool_01"], ["tool_02"])
    forecast = script.assess()
    searches = forecast.figures(pinning(forecast)).searches
    assert searches.value == 1 < searches.high
