"""Bills worked out by hand from list prices, and the cache's lifetime."""

import pytest

from tests.support.scripted import START, Script
from tests.support.scripted_traffic import Log, call, catalog, finding
from toolpin_collector.records import Pass

OPENAI = {"provider": "openai", "api": "responses"}


def bill(**fields):
    script = Script({"a": 100})
    script.request(**{"uncached": 10_000, "output": 1000, **fields})
    return script.assess().figures(None).cost_usd


@pytest.mark.parametrize(
    ("fields", "usd"),
    [
        ({"model": "claude-opus-5-6"}, 0.04 + 0.02),
        ({"model": "claude-sonnet-5-6"}, 0.02 + 0.01),
        ({"model": "claude-opus-4-8", "tier": "fast"}, 2 * (0.05 + 0.025)),
        ({"tier": "batch"}, (0.03 + 0.015) / 2),
        ({**OPENAI, "model": "gpt-5.4", "tier": "flex"}, (0.025 + 0.015) / 2),
        ({**OPENAI, "model": "gpt-5.4", "tier": "priority"}, 2 * (0.025 + 0.015)),
        ({"api": "converse", "cache_write": 20_000, "cache_write_long": 5000}, 0.045 + 0.015 * 3.75 + 0.005 * 6),
    ],
)
def test_tiers_and_long_writes(fields, usd):
    assert bill(**fields).value == pytest.approx(usd)


def test_a_twelve_hour_write_costs_twice_a_usual_one():
    written = {**OPENAI, "model": "gpt-6.2-sol", "uncached": 0, "output": 0, "cache_write": 10_000}
    assert bill(**written, cache_write_long=10_000).value == pytest.approx(2 * bill(**written).value)


@pytest.mark.parametrize("kind", ["advisor", "compaction"])
def test_a_pass_on_another_model_is_billed_at_that_models_price(kind):
    passes = [Pass(uncached=6000, output=400), Pass(kind, "claude-opus-4-8", uncached=4000, output=600)]
    assert bill(passes=passes).value == pytest.approx((6000 * 3 + 400 * 15 + 4000 * 5 + 600 * 25) / 1e6)


def test_no_dollars_are_shown_when_a_pass_has_no_price():
    assert bill(passes=[Pass(uncached=6000, output=400), Pass("advisor", "house-1", uncached=4000, output=600)]) is None


def growing_after_a_pause(model, minutes):
    script = Script({}, model=model, **OPENAI)
    for session in range(20):
        script.open_session()
        for step, tools in enumerate(({"a": 900, "b": 900}, {"a": 900, "b": 900, "c": 900})):
            script.tools = tools
            script.set_up(None)
            usage = {"uncached": 0, "cache_read": 0, "cache_write": 20_000 + script.prefix, "output": 50}
            script.request(calls=["a"], start=START + session * 7200 + step * minutes * 60, **usage)
        script.request(uncached=0, cache_read=22_700, cache_write=200, output=50, start=script.records[-1].start + 1)
    return script.recommend()


def test_a_lost_cache_counts_for_as_long_as_the_models_cache_lasts():
    short, long, expired = (growing_after_a_pause("gpt-6.2-sol", minutes) for minutes in (2, 25, 35))
    assert long.saving.cost_usd.value == pytest.approx(short.saving.cost_usd.value)
    assert finding(long, "cache_lost_to_edit").tools == ["c"]
    assert finding(expired, "cache_lost_to_edit") is None
    assert finding(growing_after_a_pause("gpt-5.4", 25), "cache_lost_to_edit") is None


def test_input_examples_are_part_of_a_definition():
    def size(**keys):
        tools = [{**each, **keys} for each in catalog(2, 100)]
        result = Log().sessions(2, tools, [call(tools[0]["name"])], system=9000).result()
        return result.tools[0].definition_tokens.value

    examples = [{"field": f"value number {n}"} for n in range(40)]
    assert 300 < size(input_examples=examples) - size() < 500
