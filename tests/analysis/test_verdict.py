from datetime import date

import pytest

from tests.support.scripted import Script, pinning
from toolpin_analysis.estimate.fleet import SearchRecord
from toolpin_analysis.platforms import model_of

MANY = {f"tool_{n:02}": 700 for n in range(50)}


def loading_everything(sessions=30, **fields):
    script = Script(MANY, **fields)
    for session in range(sessions):
        script.session(["tool_00"], ["tool_01"], [f"tool_{10 + session % 30}"] if session % 3 == 0 else [])
    return script


def codes(result):
    return [reason.code for reason in result.verdict.reasons]


def test_a_large_catalog_with_few_tools_in_use_should_search():
    result = loading_everything().recommend()
    assert (result.verdict.strategy, result.verdict.change, result.verdict.pins[:2]) == ("search", True, list(MANY)[:2])
    assert result.saving.score.low > 0
    assert result.weekly_saving.cost_usd.value == pytest.approx(result.saving.cost_usd.value * 7 * 24, rel=0.05)


def test_a_failed_try_stays_in_the_figures_and_counts_half_when_options_are_ordered():
    script = Script(MANY, [])
    for _ in range(20):
        script.session((), ("tool_00",), ["tool_00"], seconds=4)
    forecast = script.assess(usd_per_second=1)
    pinned = pinning(forecast, "tool_00")
    assert forecast.figures(pinned).search_seconds.value == 4
    assert forecast.score(pinned) - forecast.likely_score(pinned) == pytest.approx(2, abs=0.01)


def test_too_few_sessions_give_no_verdict_but_provisional_pins():
    result = loading_everything(sessions=13).recommend()
    assert (result.verdict.strategy, result.verdict.change) == ("unknown", False)
    assert "7 more sessions" in result.verdict.summary
    assert result.verdict.pins[:2] == list(MANY)[:2]
    assert result.guidance.strategy == "search"


def test_requests_without_sessions_give_no_verdict():
    script = loading_everything()
    for record in script.records:
        record.session = None
    assert codes(script.recommend())[0] == "sessions_unknown"


def test_an_unpriced_model_has_no_cost_and_still_gets_a_verdict():
    script = loading_everything(model="house-model-1")
    result = script.recommend(supports_search=True)
    assert (result.strategies.current.cost_usd, result.saving.cost_usd, result.verdict.change) == (None, None, True)
    assert "unpriced_model" in codes(result)
    priced = script.recommend(prices={"house-model-1": {"input": 3, "output": 15}})
    assert priced.strategies.current.cost_usd == loading_everything().recommend().strategies.current.cost_usd


@pytest.mark.parametrize(
    ("fields", "needs"),
    [
        ({"api": "chat", "provider": "openai", "model": "gpt-5.4"}, "Responses API"),
        ({"api": "responses", "provider": "openai", "model": "gpt-4o"}, "gpt-5.4"),
        ({"api": "converse"}, "InvokeModel"),
        ({"model": "claude-3-5-sonnet-20241022"}, "4.5"),
        ({"model": "claude-sonnet-4-20250514"}, "4.5"),
        ({"host": "copilot", "model": "claude-3.5-haiku"}, "4.5"),
    ],
)
def test_without_support_for_search_the_prerequisite_and_its_gain_are_named(fields, needs):
    verdict = loading_everything(**fields).recommend().verdict
    assert (verdict.strategy, verdict.change, verdict.reasons[0].code) == ("load_all", False, "search_unsupported")
    assert needs in verdict.reasons[0].text
    assert [reason.code for reason in verdict.reasons[1:3]] == ["best_pins", "effect"]
    assert "would go from 35,000" in verdict.reasons[2].text


@pytest.mark.parametrize(
    ("model", "tokens"),
    [("claude-opus-4-5-20251101", 4096), ("claude-opus-4.7", 2048), ("us.anthropic.claude-opus-5-v1:0", 512)],
)
def test_cache_minimum(model, tokens):
    assert model_of(model).cache_minimum == tokens


def test_the_verdict_flips_at_the_stated_value_of_a_second():
    script = Script(MANY, pins=[])
    for session in range(60):
        script.session((f"tool_{session % 50:02}",), [f"tool_{session % 50:02}"])
    flips = script.recommend(max_pins=0).verdict.flips_at_usd_per_second
    below, above = (script.recommend(max_pins=0, usd_per_second=flips * times).verdict for times in (0.9, 1.1))
    assert (below.strategy, above.strategy) == ("search", "load_all")


def test_the_searches_of_an_agent_that_never_searched_are_a_range():
    script = Script(MANY)
    for _ in range(30):
        script.session(["tool_00"], ["tool_01"], ["tool_00"])
    alone = script.recommend().strategies.search.searches
    assert (alone.low, alone.value, alone.high, alone.basis) == pytest.approx((1, 2, 2 / 0.58, "assumed"))

    fleet = (SearchRecord("claude-sonnet-4-6", True, 6.0, 1.0, 1.0),) * 3
    result = script.recommend(fleet=fleet)
    assert alone.low < result.strategies.search.searches.low < result.strategies.search.searches.high < alone.high
    assert (result.search.seconds.value, result.search.seconds.basis) == (6, "estimated")


def test_current_is_the_setup_now_in_use():
    script = loading_everything(sessions=60)
    script.set_up(pins=["tool_00", "tool_01"])
    for _ in range(25):
        script.session(["tool_00"], ["tool_01"])
    result = script.recommend()
    assert (result.verdict.current_strategy, result.verdict.change) == ("search", False)
    assert result.strategies.current.first_prompt_tokens.value == 1400 + 200 + 1500


def test_a_hold_lasts_until_its_date():
    script = loading_everything()
    held, lapsed = (
        script.recommend(hold_until=day, hold_reason="freeze") for day in (date(2030, 1, 1), date(2020, 1, 1))
    )
    assert (held.verdict.hold.reason, held.verdict.change, held.worth_alerting) == ("freeze", True, False)
    assert (lapsed.verdict.hold, lapsed.worth_alerting) == (None, True)


def test_a_very_large_agent_is_sampled_and_its_counts_stay_exact():
    script = loading_everything(sessions=600)
    whole, sampled = script.recommend(), script.recommend(max_replay_requests=100)
    assert "sampled" in codes(sampled)
    assert (sampled.replayed_sessions, sampled.sessions, sampled.tokens) == (200, 600, whole.tokens)
    assert sampled.saving.cost_usd.low <= whole.saving.cost_usd.value <= sampled.saving.cost_usd.high
