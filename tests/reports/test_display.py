import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolpin_analysis.display import count, figure, hours, names, percent, plural, seconds, tokens, usd
from toolpin_analysis.model.figure import Figure


@pytest.mark.parametrize(
    ("unit", "written"),
    [
        (count, {0: "0", 1.804: "1.8", 0.052: "0.05", 9.97: "10", 57364: "57,364"}),
        (
            tokens,
            {0: "0", 12.46: "12", 842.4: "842", 16426: "16,400", 999_700: "1M", 13_057_815: "13.1M", 1.226e9: "1.23B"},
        ),
        (
            usd,
            {0: "$0", 0.00421: "$0.0042", 0.0999: "$0.10", 4.2: "$4.20", 9.999: "$10", 1234: "$1,230", -45.2: "-$45"},
        ),
        (seconds, {0: "0 s", 0.423: "0.42 s", 3.54: "3.5 s", 37.4: "37 s", 1234: "1,230 s", -0.0001: "0 s"}),
        (hours, {0: "0 s", 40: "40 s", 59.8: "1 min", 720: "12 min", 3599: "1 h", -12240: "-3.4 h", 4.5e6: "1,250 h"}),
        (percent, {0: "0%", 0.001: "<1%", 0.816: "82%", 0.999: ">99%", 1: "100%"}),
    ],
)
def test_numbers_keep_only_the_digits_that_mean_something(unit, written):
    assert {value: unit(value) for value in written} == written
    assert unit(None) == unit(math.nan) == unit(math.inf) == "unknown"


@given(st.floats(0.01, 1e6))
def test_written_dollars_are_close_to_the_value(value):
    assert float(usd(value).removeprefix("$").replace(",", "")) == pytest.approx(value, rel=0.051)


def test_a_figure_shows_its_range_unless_both_ends_read_the_same():
    assert figure(Figure(3.5, 2.1, 5.0, "measured"), seconds) == "3.5 s (2.1 s to 5 s)"
    assert figure(Figure(16426, 16410, 16440, "measured"), tokens) == "16,400"
    assert figure(None, usd) == "unknown"


def test_lists_and_plurals():
    assert [names("abc"[:n]) for n in range(4)] == ["none", "a", "a and b", "a, b and c"]
    assert (names("abc", limit=2), names("abcde", limit=2)) == ("a, b and c", "a, b and 3 more")
    nouns = [plural(1, "tool"), plural(0, "tool"), plural(1.8, "search"), plural(2, "query"), plural(2, "day")]
    assert nouns == ["1 tool", "0 tools", "1.8 searches", "2 queries", "2 days"]
