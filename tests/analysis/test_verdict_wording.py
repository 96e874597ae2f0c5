"""A verdict reads at a glance, whatever the tools are called."""

import re

import pytest

from tests.support.scripted import Script


def verdict_of(name_length, tools, sessions=20, **fields):
    names = [f"{n:02}".rjust(name_length, "x") for n in range(tools)]
    script = Script(dict.fromkeys(names, 700), **fields)
    for _ in range(sessions):
        script.session(*([name] for name in names[:5]))
    return script.recommend().verdict


@pytest.mark.parametrize("name_length", [3, 128])
@pytest.mark.parametrize(
    "situation",
    [{"tools": 40}, {"tools": 5}, {"tools": 40, "sessions": 3}, {"tools": 40, "api": "converse", "model": "claude-3"}],
)
def test_the_summary_fits_a_line_and_no_text_holds_a_code(name_length, situation):
    verdict = verdict_of(name_length, **situation)
    assert len(verdict.summary) <= 120
    assert not re.search(r"\w_\w", " ".join([verdict.summary, *(reason.text for reason in verdict.reasons)]))


def test_the_effect_is_a_reason_of_its_own():
    verdict = verdict_of(3, 40)
    assert verdict.summary == "Turn on tool search and pin x00, x01, x02, x03 and x04."
    assert verdict.reasons[1].code == "effect"
    assert re.fullmatch(r"Definitions in context would go from 28,000 .*less.* per session\.", verdict.reasons[1].text)


def test_advice_to_keep_things_names_the_best_pins():
    verdict = verdict_of(3, 5)
    assert (verdict.change, verdict.summary.partition(". ")[2]) == (False, "Best pins: x00, x01, x02, x03 and x04.")
