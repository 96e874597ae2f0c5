"""What a change did, which change is blamed, and what the findings and the advice make of it."""

import pytest

from tests.changes.followed import changes_of, tracked
from tests.experiments.traffic import PINNED, TOOLS, labelled, work
from tests.support.eventful import PINS, RARE_TOOL, Eventful
from tests.support.scripted_traffic import Log, analyzed, call, catalog, deferring, finding, search, tool

OPUS = "claude-opus-4-8"


def reasons(result):
    return [reason.code for reason in result.verdict.reasons]


def test_a_model_that_fails_more_is_worse_and_says_so_first():
    result = analyzed(Eventful(a_day=30, pins=PINS, success=0.97).days(5).days(4, model=OPUS, success=0.6).entries)
    (change,), hurt = result.changes, finding(result, "change_hurt")
    assert (change.kind, change.status, change.design, result.verification) == ("model", "worse", "observed", None)
    assert f"({change.after.successes} of {change.after.outcomes})" in hurt.text
    assert hurt.evidence["change"] == change.id
    (opus,) = [cohort for cohort in result.cohorts if cohort.model == OPUS]
    assert (opus.changes, opus.findings[0].code) == ([change], "change_hurt")


def test_a_rewording_that_ends_retries_worked_and_its_finding_goes():
    def listed(description):
        return deferring([*catalog(5, 80), tool("get_release", 80, description)], ["list_orders"])

    found, log = [search("release", "get_release"), call("get_release")], Log()
    log.sessions(25, listed("Gets it."), [search("version", "list_tickets"), *found])
    assert finding(log.result(), "repeated_searches")
    result = log.sessions(30, listed("Gets the latest release or version."), found).result()
    (change,) = result.changes
    assert (change.kind, change.tools, change.status) == ("tools_reworded", ["get_release"], "worked")
    assert "25 of 25 before and 0 of 30 after" in change.summary
    assert (finding(result, "repeated_searches"), result.needs) == (None, [])


def test_a_release_that_mends_a_failing_tool_worked_and_its_finding_goes():
    log = Log()
    for n in range(80):
        labelled(log, PINNED, [call("list_orders", failed=n < 40)], release="v1" if n < 40 else "v2")
        if n == 39:
            assert finding(log.result(), "failed_calls")
    result = log.result()
    assert (result.changes[0].cause, finding(result, "failed_calls")) == ("fewer_failures", None)


@pytest.fixture(scope="module")
def lost_tool():
    log = Eventful(a_day=40, success=None, rare_use=0.4, release="v1").days(4)
    return log.days(1, release="v2").days(1, description="Internal.", rare_use=0).days(1, release="v3")


def test_a_tool_that_a_rewording_loses_is_named_and_the_releases_beside_it_are_not_blamed(lost_tool):
    before, reworded, after = changes_of(lost_tool)
    assert [(harm.code, harm.name, harm.after) for harm in reworded.harms] == [("fallen_use", RARE_TOOL, 0)]
    assert (reworded.hurts, before.harms, after.harms) == (True, [], [])


def test_a_task_that_fails_is_named():
    log = Log()
    for n in range(200):
        success = n < 100 or n % 5 > 0
        labelled(log, PINNED, [call("list_orders")], success, task=f"task{n % 5}", release="v1" if n < 100 else "v2")
    assert "success at the task task0 fell from 100% (20 of 20) to 0% (0 of 20)" in changes_of(log)[0].summary


def test_harm_is_tied_to_its_release_and_is_over_once_success_is_back():
    log = (
        Eventful(a_day=40, release="v1", success=0.97).days(3).days(1, release="v2").days(1, release="v3", success=0.4)
    )
    log.days(1, release="v4")
    assert [(change.release, change.hurts) for change in changes_of(log)] == [
        ("v2", False),
        ("v3", True),
        ("v4", False),
    ]
    harmed = [change for change in changes_of(log.days(1, release="v5", success=0.97)) if change.harms]
    assert [(change.release, change.status, change.hurts) for change in harmed] == [("v3", "worse", False)]
    again = changes_of(log.days(1).days(2, release="v6", success=0.3))
    assert [change.release for change in again if change.hurts] == ["v6"]


def test_success_that_falls_days_after_a_release_is_not_blamed_on_it():
    log = Eventful(a_day=40, release="v1", success=0.97).days(2).days(2, release="v2")
    fell = log.clock
    result = analyzed(log.days(3, success=0.45).entries)
    assert ([change.status for change in result.changes], finding(result, "change_hurt")) == (["measuring"], None)
    assert f"{fell:%Y-%m-%d}" in finding(result, "success_fell").text
    assert "No change of setup, model, release or tools is in sight" in finding(result, "success_fell").text
    assert not tracked(log.days(1, success=0.97).entries).falls


def test_errors_that_rise_at_a_change_are_harm():
    (change,) = changes_of(Eventful(a_day=50, release="v1", success=None).days(2).days(1, release="v2", errors=0.7))
    assert ([harm.code for harm in change.harms], change.status) == (["errors"], "worse")


def test_a_removed_tool_is_meant_to_go_unused():
    log = Eventful(a_day=40, success=None, rare_use=0.6).days(2)
    (change,) = changes_of(log.days(2, tools=tuple(set(log.state.tools) - {RARE_TOOL}), rare_use=0))
    assert (change.kind, change.harms) == ("tools_removed", [])


def test_each_cohort_has_its_own_change_and_the_agent_has_both():
    log = Log().sessions(25, TOOLS, work).sessions(25, PINNED, work)
    for entry in log.entries:
        entry["labels"] = {"environment": "production"}
    for n in range(50):
        labelled(log, PINNED if n < 25 else TOOLS, work(n), environment="staging")
    result = log.result()
    statuses = {
        cohort.environment: (cohort.verification.status, cohort.saved_usd.value > 0) for cohort in result.cohorts
    }
    assert statuses == {"production": ("worked", True), "staging": ("worse", False)}
    assert ([change.status for change in result.changes], result.verification.status) == (["worse", "worked"], "worked")
    assert result.saved_usd.value == pytest.approx(sum(each.saved_usd.value for each in result.cohorts), abs=1e-5)


def test_a_setup_that_harms_is_undone_and_then_not_advised_again():
    log = Log()
    for n in range(60):
        labelled(log, *((TOOLS, work(n), True) if n < 30 else (PINNED, work(n), False)))
    result = log.result()
    assert (result.verdict.change, result.verdict.strategy, reasons(result)[0]) == (True, "load_all", "undo_harm")
    assert result.saved_usd.value == 0
    for n in range(30):
        labelled(log, TOOLS, work(n), True)
    result = log.result()
    assert (result.verdict.change, reasons(result)[0], finding(result, "change_hurt")) == (False, "change_harmed", None)


def test_keep_tells_of_the_last_change_and_of_success_and_not_of_loading_everything():
    log = Log()
    for n in range(50):
        labelled(log, TOOLS if n < 25 else PINNED, work(n), True)
    result = log.result()
    assert reasons(result)[:2] == ["last_change", "success_lately"]
    assert result.verdict.summary == "Keep tool search as it is. Pinned: list_orders."


def test_a_new_model_starts_from_the_advice_for_the_old_one():
    log = Log().sessions(25, TOOLS, work).sessions(6, TOOLS, work, model=OPUS)
    advice = {cohort.model: cohort for cohort in log.result().cohorts}
    new, old = advice.pop(OPUS), *advice.values()
    assert (new.verdict.summary, new.verdict.change, reasons(new)[0]) == (
        old.verdict.summary,
        True,
        "from_earlier_model",
    )
    assert (new.saving.cost_usd, OPUS in new.verdict.reasons[0].text, bool(new.configs)) == (None, True, True)
    (new,) = [each for each in log.sessions(15, TOOLS, work, model=OPUS).result().cohorts if each.model == OPUS]
    assert "from_earlier_model" not in reasons(new)


@pytest.mark.parametrize(("pause", "status"), [(0, "measuring"), (100, "partly")])
def test_a_sure_gain_with_few_outcomes_is_never_called_no_effect(pause, status):
    (change,) = changes_of(Eventful(a_day=10, tail=0.1, days_ago=13 + pause, success=0.9).days(6).days(6, pins=PINS))
    assert (change.status, change.cause) == (status, "gain_with_success_unsure")
    assert "are better since" in change.text


@pytest.mark.parametrize(("release", "codes"), [("v1", ["all_deferred"]), ("v2", [])])
def test_refusals_end_at_the_change_that_cured_them(release, codes):
    log = Eventful(a_day=25, days_ago=4, errors=0.5, release="v1").days(2).days(1, errors=0, release=release)
    error = {"type": "invalid_request_error", "message": "All tools cannot be deferred."}
    refusal = {"status": 400, "response": {"type": "error", "error": error}}
    agent = analyzed([each | refusal if "status" in each else each for each in log.entries])
    assert [each.code for each in agent.findings if each.code == "all_deferred"] == codes


@pytest.mark.parametrize(("uses", "hurts"), [((0.9, 0.2, 0.2), True), ((0.9, 0, 0, 0.4), False)])
def test_a_tool_whose_use_comes_in_bursts_is_lost_once_it_is_silent_for_far_longer_than_ever(uses, hurts):
    log = Eventful(a_day=20, days_ago=12, success=None, errors=0)
    for day in range(6):
        log.days(1, rare_use=uses[day % len(uses)])
    (change,) = changes_of(log.days(4, rare_use=0, description="Internal."))
    assert change.hurts == hurts
