"""The worked cases of docs/method.md."""

import pytest

from tests.support.scripted import Script, pinning
from toolpin_analysis.model.plans import LOAD_ALL

FORTY = {f"tool_{n:02}": 700 for n in range(40)}
PINS, FOUND = list(FORTY)[:4], list(FORTY)[4:7]


def last_request(measure):
    """With every tool loaded and with search: what one more request adds, after a search has found three tools."""
    script = Script(FORTY, pins=PINS, search_tool=500, cache_scope="prefix")
    script.request(finds=FOUND, uncached=10, cache_read=3300, cache_write=0, output=0)
    script.request(calls=FOUND, uncached=10 + 100 + 2100, cache_read=3300, cache_write=0, output=0)
    before = script.assess().replay
    script.request(uncached=2600, cache_read=3300, cache_write=0, output=0)
    after = script.assess().replay
    return [getattr(after.run(plan), measure)[0] - getattr(before.run(plan), measure)[0] for plan in (LOAD_ALL, None)]


def test_search_keeps_81_percent_out_of_context():
    assert last_request("definition_tokens") == [28_000, 5_400]


def test_a_warm_cache_shrinks_that_to_13_percent_of_the_bill():
    loaded, searched = (usd / 3e-6 for usd in last_request("cost"))
    conversation, search_text = 400, 100
    assert (loaded - conversation, searched - conversation - search_text) == pytest.approx((2_800, 2_430))


@pytest.mark.parametrize(
    ("tools", "tokens", "used", "strategy", "reason"),
    [
        (15, 12_000, 3, "search", "over_10000_tokens"),
        (22, 18_000, 2, "search", "ten_or_more_tools"),
        (8, 14_000, 3, "search", "over_10000_tokens"),
        (12, 14_000, 12, "load_all", "all_used"),
        (8, 4_000, 3, "load_all", "under_ten_tools"),
        (12, 96, 3, "load_all", "under_100_tokens"),
    ],
)
def test_vendor_guidance(tools, tokens, used, strategy, reason):
    script = Script({f"tool_{n}": tokens // tools for n in range(tools)})
    for _ in range(3):
        script.session(list(script.tools)[:used])
    guidance = script.recommend().guidance
    assert guidance.strategy == strategy
    assert reason in [each.code for each in guidance.reasons]


def test_58_tools_with_three_pins_take_over_85_percent_less_up_front():
    script = Script({f"tool_{n}": 55_000 // 58 for n in range(58)}).session(["tool_0", "tool_1", "tool_2"], base=200)
    forecast = script.assess()
    loaded, pinned = (forecast.figures(plan) for plan in (LOAD_ALL, pinning(forecast, *list(script.tools)[:3])))
    assert 0.85 < 1 - pinned.first_prompt_tokens.value / loaded.first_prompt_tokens.value < 0.95
