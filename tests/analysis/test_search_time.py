"""Search time is what a pin would remove. Thinking in the same turn stays."""

import pytest

from tests.support.scripted import Script, pinning

TOOLS = {f"tool_{n:02}": 700 for n in range(20)}


def searching(thinks_every, output=3000):
    """A plain search takes 3 s and 50 tokens. Some turns also think, and take 55 s."""
    script = Script(TOOLS, [])
    for session in range(24):
        script.session(("tool_00",), ["tool_00"])
        if thinks_every and session % thinks_every == 0:
            script.records[-3].latency, script.records[-3].output = 55, output
    return script


@pytest.mark.parametrize("output", [3000, None, 4], ids=["counted", "no count", "a count taken too early"])
def test_a_turn_that_also_thinks_counts_as_a_plain_search(output):
    result = searching(3, output).recommend()
    assert (result.search.timed, result.strategies.current.search_seconds.value) == (16, 3)
    assert result.saving.search_seconds.value == 3


def test_a_pin_saves_none_of_the_tokens_spent_on_thinking():
    plain, thinking = (searching(every).assess() for every in (None, 3))
    saved = [each.saving(pinning(each, "tool_00")).cost_usd.value for each in (plain, thinking)]
    assert saved[1] == pytest.approx(saved[0])


def test_when_every_search_turn_thinks_the_agents_short_turns_stand_in():
    result = searching(1).recommend()
    assert (result.search.timed, result.search.seconds.value, result.search.seconds.basis) == (0, 2, "estimated")


def test_a_slow_turn_with_short_output_is_search_time():
    assert searching(2, output=50).recommend().strategies.current.search_seconds.value == 29
