"""Sessions whose bill under every strategy is worked out by hand, at Claude Sonnet 4.6's list prices."""

import pytest

from tests.support.scripted import START, Script, pinning
from toolpin_analysis.model.plans import LOAD_ALL

TOOLS = {"a": 1000, "b": 2000, "c": 3000}


def dollars(uncached=0, read=0, write=0, output=0, long_write=0):
    return (3 * uncached + 0.3 * read + 3.75 * write + 6 * long_write + 15 * output) / 1e6


def search_then_call(first, second, third, pause=10, **fields):
    """A search loads a and b (100 tokens of text, 3,000 of definitions), a is called (300 tokens), and it answers."""
    script = Script(TOOLS, pins=[], cache_scope="conversation", **fields)

    def usage(split):
        return dict(zip(("uncached", "cache_read", "cache_write"), split, strict=True))

    script.request(finds=["a", "b"], output=40, start=START, latency=3.0, **usage(first))
    script.request(calls=["a"], output=50, start=START + 5, **usage(second))
    script.request(output=80, start=START + 5 + pause, **usage(third))
    return script.assess()


def costs(forecast):
    plans = {"search": pinning(forecast), "load_all": LOAD_ALL, "a": pinning(forecast, "a")}
    plans |= {"b": pinning(forecast, "b"), "current": forecast.plans.current}
    return {name: forecast.figures(plan).cost_usd.value for name, plan in plans.items()}


def test_warm_cache():
    forecast = search_then_call((0, 1400, 300), (0, 1700, 3100), (0, 4800, 300))
    observed = dollars(read=1400 + 1700 + 4800, write=300 + 3100 + 300, output=170)
    assert costs(forecast) == pytest.approx(
        {
            "current": observed,
            "search": observed,
            "load_all": dollars(read=7200 + 7500, write=300 + 300, output=130),
            "a": dollars(read=2400 + 2700, write=300 + 300, output=130),
            "b": dollars(read=3400 + 3700 + 4800, write=300 + 1100 + 300, output=170),
        }
    )


def test_expired_cache():
    forecast = search_then_call((0, 0, 1700), (0, 1700, 3100), (0, 0, 5100), pause=900)
    observed = dollars(read=1700, write=1700 + 3100 + 5100, output=170)
    assert costs(forecast) == pytest.approx(
        {
            "current": observed,
            "search": observed,
            "load_all": dollars(write=7500 + 7800, output=130),
            "a": dollars(write=2700 + 3000, output=130),
            "b": dollars(read=3700, write=3700 + 1100 + 5100, output=170),
        }
    )


def test_prefix_below_the_cache_minimum():
    forecast = search_then_call((700, 0, 0), (0, 0, 3800), (0, 3800, 300))
    observed = dollars(uncached=700, read=3800, write=3800 + 300, output=170)
    assert costs(forecast) == pytest.approx(
        {
            "current": observed,
            "search": observed,
            "load_all": dollars(read=6500, write=6500 + 300, output=130),
            "a": dollars(read=1700, write=1700 + 300, output=130),
            "b": dollars(read=2700 + 3800, write=2700 + 1100 + 300, output=170),
        }
    )


def test_deferring_can_push_a_cached_prefix_below_the_minimum():
    script = Script(TOOLS, pins=["c"], cache_scope="prefix")
    script.request(uncached=50, cache_read=3200 + 400, cache_write=0, output=80)
    forecast = script.assess()
    assert forecast.figures(pinning(forecast)).cost_usd.value == pytest.approx(dollars(uncached=650, output=80))
    kept = forecast.figures(pinning(forecast, "a")).cost_usd.value
    assert kept == pytest.approx(dollars(uncached=50, read=1600, output=80))


def test_context_time_and_searches_on_paper():
    forecast = search_then_call((0, 1400, 300), (0, 1700, 3100), (0, 4800, 300))

    def figures(plan):
        shown = forecast.figures(plan)
        parts = (shown.first_prompt_tokens, shown.definition_tokens, shown.searches, shown.search_seconds)
        return tuple(part.value for part in parts)

    assert figures(forecast.plans.current) == pytest.approx((1700, (200 + 3200 + 3200) / 3, 1, 3))
    assert figures(LOAD_ALL) == (7500, 6000, 0, 0)
    assert figures(pinning(forecast, "a")) == (2700, 1200, 0, 0)


def test_a_server_side_search_bills_the_prompt_twice():
    script = Script(TOOLS, pins=[], cache_scope="none")
    script.request(finds=["a"], server_side=True, calls=["a"], uncached=1700 + 2800, first_pass=1700, output=160)
    script.request(uncached=3100, output=80)
    forecast = script.assess()
    assert forecast.figures(forecast.plans.current).cost_usd.value == pytest.approx(dollars(uncached=7600, output=240))
    # The search call's own 60 tokens of output go with it.
    pinned = forecast.figures(pinning(forecast, "a")).cost_usd.value
    assert pinned == pytest.approx(dollars(uncached=2700 + 3000, output=180))


def test_unpinning_adds_a_search_turn():
    script = Script({"a": 1000}, pins=["a"], host="claude-code", cache_scope="conversation")
    script.request(calls=["a"], uncached=0, cache_read=2400, cache_write=300, output=50)
    script.request(uncached=0, cache_read=2700, cache_write=300, output=80)
    forecast = script.assess()
    name = forecast.estimates.sizes.visible[0]
    added = forecast.figures(pinning(forecast))
    expected = dollars(read=1400 + 1700 + 2800 + 3 * name, write=300 + 1100 + 300, output=60 + 130)
    assert added.cost_usd.value == pytest.approx(expected)
    assert (added.searches.value, added.searches.basis) == (1, "assumed")


def test_long_lived_writes_and_price_tiers():
    script = Script(TOOLS, pins=[], model="claude-sonnet-4-5", cache_scope="conversation")
    script.request(uncached=0, cache_read=0, cache_write=199_000, cache_write_long=199_000, output=0)
    forecast = script.assess()
    assert forecast.figures(forecast.plans.current).cost_usd.value == pytest.approx(dollars(long_write=199_000))
    assert forecast.figures(LOAD_ALL).cost_usd.value == pytest.approx(2 * dollars(long_write=204_800))
