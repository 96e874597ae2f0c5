"""What changes of setup have saved, against a bill whose truth is known."""

import pytest

from tests.changes.followed import changes_of
from tests.support.eventful import DEFERRED_TOKENS, PINS, TOOLS, USD_PER_TOKEN, Eventful
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.savings import Savings, add_savings

SAVED_A_SESSION = 2 * DEFERRED_TOKENS * USD_PER_TOKEN


def pinned():
    """With the count of sessions before the pins."""
    log = Eventful(a_day=8, tail=0.05, days_ago=60, success=None).days(7)
    return len(log.began), log.days(7, pins=PINS)


def test_the_total_is_the_saving_of_a_session_times_the_sessions_since():
    earlier, log = pinned()
    sessions = len(log.days(7, release="v1").began) - earlier
    (change,) = changes_of(log)
    assert (change.counted.sessions, change.counted.until) == (sessions, None)
    assert change.saved_usd.value == pytest.approx(sessions * SAVED_A_SESSION, rel=0.15)
    assert change.saved_usd.low < sessions * SAVED_A_SESSION < change.saved_usd.high


@pytest.mark.parametrize(
    ("later", "reason"),
    [({"model": "claude-opus-4-8"}, "model"), ({"tools": TOOLS[:4]}, "tools"), ({"pins": None}, "rolled_back")],
)
def test_the_count_stops_where_the_comparison_ends(later, reason):
    earlier, log = pinned()
    sessions, day = len(log.began) - earlier, log.clock
    change = changes_of(log.days(3, **later))[0]
    assert (change.counted.sessions, change.counted.stopped_by) == (sessions, reason)
    assert f"The count stops on {day:%Y-%m-%d}" in change.text


def test_a_later_setup_adds_to_the_first_and_a_late_return_takes_nothing_back():
    earlier, log = pinned()
    sessions = len(log.days(8, pins=PINS[:1]).began) - earlier
    first, second, back = changes_of(log.days(4, pins=None))
    assert (first.counted.sessions, second.counted.until, back.saved_usd) == (sessions, back.at, None)
    assert back.status == "worse"


def test_pins_that_are_tuned_at_once_are_one_change_and_a_straggler_undoes_nothing():
    log = Eventful(a_day=8, tail=0.05, success=None).days(4).days(1, pins=PINS[:1]).days(15, pins=PINS)
    change = changes_of(log.days(1, lambda n: {"pins": None} if n > 4 else {}))[0]
    assert (change.what, change.rolled_back_at) == ("From loading every tool to search with 2 pins", None)
    assert change.saved_usd.low > 0


def test_nothing_is_counted_before_a_change_is_judged_or_beside_a_new_model():
    log = Eventful(a_day=8).days(4)
    assert changes_of(log.days(1, pins=PINS))[0].saved_usd is None
    (change,) = changes_of(Eventful(a_day=8).days(4).days(4, pins=PINS, model="claude-haiku-4-5"))
    assert (change.status, change.saved_usd) == ("confounded", None)


def test_a_subagents_saving_is_in_its_parents_and_counts_once():
    saving = Savings(saved_usd=Figure(3, 0, 7, "measured"), bill_usd=10)
    total = add_savings({"shop": saving, "shop/Explore": saving, "desk/Explore": saving})
    assert (total.saved_usd.value, total.saved_usd.high, total.bill_usd) == (6, pytest.approx(6 + 4 * 2**0.5), 30)
