"""Every status, from generated traffic that holds a change."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from msgspec.structs import replace

from tests.experiments.traffic import labelled
from tests.support.scripted import Script
from tests.support.scripted_traffic import HOSTED_SEARCH, NAMES, Log, answer, call, catalog, deferring, search

TOOLS = catalog(40)
PINNED = deferring(TOOLS, ["list_orders"], HOSTED_SEARCH)


def work(n):
    return [call("list_orders")] * Random(n).randint(1, 4)


def switched(count=30, tools=PINNED, steps=work, **options):
    return Log().sessions(30, TOOLS, work).sessions(count, tools, steps, **options)


def measure(verification, code):
    return next(each for each in verification.measures if each.code == code)


def roles(verification):
    return {group.role: group.label for group in verification.groups if group.role}


def test_one_setup_has_nothing_to_verify_even_if_its_catalog_or_model_changes():
    assert switched(tools=catalog(45), model="claude-opus-4-8").result().verification is None


def test_worked_and_the_prediction_is_shown_beside_the_counts():
    advice = Log().sessions(30, TOOLS, work).result()
    result = switched().result(previous=advice)
    verification = result.verification
    assert (verification.status, verification.as_advised, result.verdict.change) == ("worked", True, False)
    assert roles(verification) == {"before": "loading every tool", "after": "search with 1 pin"}
    assert (verification.design, verification.rolled_back_at, "observed" in verification.text) == (
        "observed",
        None,
        True,
    )
    assert [(group.share, group.recent_share) for group in verification.groups] == [(0.5, 0), (0.5, 1)]
    for code in ("first_prompt_tokens", "cost_usd"):
        each = measure(verification, code)
        assert 0 < each.saving.low <= each.saving.value <= each.saving.high
        assert each.predicted_saving.value == pytest.approx(each.saving.value, rel=0.15)
    assert switched(40).result(previous=result).verification.as_advised is True


def test_a_large_agents_change_is_measured_on_every_session_and_predicted_from_a_sample():
    log = Log().sessions(60, TOOLS, work).sessions(60, PINNED, work)
    whole, sampled = (
        measure(log.result(min_sessions=3, max_replay_requests=most).verification, "cost_usd") for most in (10**6, 100)
    )
    assert sampled.saving == whole.saving
    assert sampled.predicted_saving != whole.predicted_saving
    assert sampled.predicted_saving.low <= whole.predicted_saving.value <= sampled.predicted_saving.high


def test_partly_when_searches_that_nobody_predicted_eat_half_the_gain():
    log = switched(tools=deferring(TOOLS, ["list_orders"]), steps=lambda n: [search("fax", NAMES[5]), *work(n)])
    assert log.result().verification.status == "partly"


def test_worse_when_it_is_cheaper_but_a_tool_is_no_longer_used():
    log = Log().sessions(30, TOOLS, [call("list_orders", "list_invoices")]).sessions(30, PINNED, [call("list_orders")])
    verification = log.result().verification
    assert (verification.status, [use.tool for use in verification.fallen_use]) == ("worse", ["list_invoices"])


def test_no_effect_when_the_flags_never_reach_the_model():
    verification = switched(flags_ignored=True).result().verification
    assert verification.status == "no_effect"
    assert abs(measure(verification, "first_prompt_tokens").saving.value) < 500


def test_worse_when_a_small_catalog_is_searched():
    look_up = [search("orders", "list_orders"), call("list_orders")]
    log = Log().sessions(30, catalog(3), look_up[1:]).sessions(30, deferring(catalog(3)), look_up)
    verification = log.result().verification
    assert verification.status == "worse"
    assert measure(verification, "search_seconds").saving.value == pytest.approx(-4)


@pytest.mark.parametrize("count", [1, 6])
def test_still_measuring_says_how_many_sessions_there_are(count):
    verification = switched(count).result().verification
    assert verification.status == "measuring"
    assert f"needs 20 sessions, and they have 30 and {count}" in verification.text


def test_confounded_when_the_model_changed_too():
    verification = switched(model="claude-opus-4-8").result().verification
    assert verification.status == "confounded"
    assert [group.model for group in verification.groups] == ["claude-sonnet-4-6", "claude-opus-4-8"]


def test_a_later_change_of_model_does_not_confound_the_sessions_before_it():
    verification = switched().sessions(40, PINNED, work, model="claude-opus-4-8").result().verification
    assert verification.status == "worked"
    assert (verification.counted.sessions, verification.counted.stopped_by) == (30, "model")


def test_a_canary_shows_with_its_share_even_if_it_came_first():
    result = Log().sessions(100, lambda n: TOOLS if n % 4 else PINNED, work).result()
    verification = result.verification
    assert (verification.status, roles(verification)["after"]) == ("worked", "search with 1 pin")
    assert "25% of recent sessions" in verification.text
    assert result.verdict.current_strategy == "load_all"


def test_the_latest_change_is_judged_and_a_stray_session_is_not_a_change():
    log = switched().sessions(25, deferring(TOOLS, NAMES[:20], HOSTED_SEARCH), work)
    log.session(deferring(TOOLS, NAMES[:3]), work(0)).sessions(3, deferring(TOOLS, NAMES[:20], HOSTED_SEARCH), work)
    verification = log.result().verification
    assert roles(verification) == {"before": "search with 1 pin", "after": "search with 20 pins"}
    assert verification.status == "worse"


def test_sessions_that_grew_longer_are_pointed_out():
    verification = switched(steps=lambda n: work(n) * 8).result().verification
    assert measure(verification, "cost_usd").saving.value < 0
    assert "check that the work is alike" in verification.text


def test_a_canary_that_changes_nothing_is_not_credited_with_what_else_improved():
    log = Log().sessions(40, TOOLS, lambda n: work(n) * 3)
    log.sessions(66, lambda n: TOOLS if n % 3 else PINNED, work, flags_ignored=True)
    verification = log.result().verification
    assert (verification.status, verification.design) == ("no_effect", "concurrent")
    assert measure(verification, "first_prompt_tokens").saving.value < 500


def test_sessions_that_are_still_open_are_not_a_saving():
    log = Log().sessions(30, TOOLS, [call("list_orders")] * 6)
    log.clock = datetime.now(UTC) - timedelta(minutes=5)
    verification = log.sessions(25, PINNED, [call("list_orders")], flags_ignored=True, wait=2).result().verification
    assert verification.status == "measuring"
    assert "Still open, and left out: 25 sessions" in verification.text


def test_a_rollback_is_reported_and_a_running_canary_is_none():
    verification = switched().sessions(10, TOOLS, work).result().verification
    assert (verification.design, roles(verification)["after"]) == ("observed", "search with 1 pin")
    assert f"rolled back on {verification.rolled_back_at:%Y-%m-%d}" in verification.text
    canary = Log().sessions(100, lambda n: TOOLS if n % 10 else PINNED, work)
    assert canary.result().verification.rolled_back_at is None
    assert canary.sessions(150, TOOLS, work).result().verification.rolled_back_at


def test_one_empty_session_is_not_worse():
    verification = Log().sessions(60, TOOLS, work).session(PINNED, [answer(0)]).result().verification
    assert (verification.status, "they have 60 and 0" in verification.text) == ("measuring", True)


@pytest.mark.parametrize(("earlier", "later", "status"), [(True, False, "worse"), (None, True, "worked")])
def test_outcomes_count_where_both_setups_have_them(earlier, later, status):
    log = Log()
    for n in range(60):
        labelled(log, *((TOOLS, work(n), earlier) if n < 30 else (PINNED, work(n), later)))
    assert log.result().verification.status == status


def test_a_pinned_server_is_named_as_one_and_remembered_however_many_tools_it_has():
    tools = {f"tool{n}": 100 for n in range(70)}
    script = Script(tools, pins=[], server=lambda name: "big" if name < "tool7" else "small", host="claude-code")
    for _ in range(25):
        script.session(("tool1",), ["tool1"], seconds=9)
    result = script.recommend(single_pins=False)
    result = replace(result, verdict=replace(result.verdict, strategy="search", change=True, servers=["big"]))
    script.set_up([name for name in tools if name < "tool7"])
    for _ in range(2):
        for _ in range(25):
            script.session(["tool1"])
        result = script.recommend(previous=result)
        assert (roles(result.verification)["after"], result.verification.as_advised) == (
            "search with 1 pinned server",
            True,
        )


@pytest.mark.parametrize(
    ("later", "outcome", "status"),
    [
        (lambda n: n >= 40, lambda later, n: n % 3 == 0 if later else n >= 20 or None, "worse"),
        (lambda n: n % 2, lambda later, n: n % 6 == 1 if later else n % 4 == 0 or None, "worse"),
        (lambda n: n % 2, lambda later, n: None if later else True, "measuring"),
        (lambda n: n >= 40, lambda later, n: None if later and n % 2 else True, "measuring"),
    ],
)
def test_outcomes_that_are_reported_unevenly_hide_no_harm(later, outcome, status):
    log = Log()
    for n in range(80):
        labelled(log, PINNED if later(n) else TOOLS, work(n), outcome(later(n), n))
    assert log.result().verification.status == status


def test_sessions_that_an_old_log_cut_off_are_not_a_saving():
    log = Log().sessions(30, TOOLS, [call("list_orders")] * 6)
    for _ in range(25):
        log.session(PINNED, [call("list_orders")], flags_ignored=True, wait=2).entries.pop()
    verification = log.result().verification
    assert (verification.status, "left out: 25 sessions" in verification.text) == ("measuring", True)
