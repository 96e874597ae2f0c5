import msgspec
import pytest

from tests.support.scripted import Script
from toolpin_analysis.cohorts import MAX_COHORTS, choose_cohort
from toolpin_collector.errors import UserError

TOOLS = {f"tool_{n}": 900 for n in range(40)}
SONNET, HAIKU, OLD_OPUS = "claude-sonnet-4-6", "claude-haiku-4-5", "claude-opus-4-1"


def add_session(script, searches=False, **fields):
    script.defaults |= {"model": SONNET, "environment": None, **fields}
    script.set_up(["tool_0"] if searches else None)
    script.session(["tool_0"], *([("tool_1",)] if searches else []), ["tool_1"])


def agent(*kinds, rounds=24):
    """One session of each kind in turn."""
    script = Script(TOOLS)
    for _ in range(rounds):
        for kind in kinds:
            add_session(script, **kind)
    return script


def keys(result):
    return [(cohort.model, cohort.environment) for cohort in result.cohorts]


def test_each_model_of_a_router_gets_its_own_verdict():
    result = agent({"searches": True}, {"model": OLD_OPUS}).recommend()
    opus, sonnet = result.cohorts
    assert (opus.model, opus.verdict.current_strategy, opus.verdict.change) == (OLD_OPUS, "load_all", False)
    assert (sonnet.model, sonnet.verdict.current_strategy, sonnet.verdict.strategy) == (SONNET, "search", "search")
    assert (result.verdict, result.strategies, result.verification) == (opus.verdict, opus.strategies, None)
    assert (result.sessions, result.requests, result.search.count) == (48, 24 * 7, 24)
    assert result.tokens.output == 24 * 7 * 50
    assert [(tool.name, tool.calls, tool.deferred) for tool in result.tools[:2]] == [
        ("tool_0", 48, False),
        ("tool_1", 48, False),
    ]


def test_a_cohort_gets_the_advice_that_its_traffic_alone_would():
    mixed = agent({"searches": True}, {"model": HAIKU})
    alone = Script(TOOLS)
    alone.catalogs, alone.records = mixed.catalogs, [record for record in mixed.records if record.model == SONNET]
    assert alone.recommend().cohorts[0] in mixed.recommend().cohorts


def test_an_agent_with_one_cohort_is_that_cohort():
    result = agent({}, {"model": f"{SONNET}-20260217"}, rounds=12).recommend()
    (cohort,) = result.cohorts
    unpriced = [msgspec.structs.replace(tool, cost_usd=None) for tool in cohort.tools]  # only a cohort prices its tools
    assert msgspec.structs.replace(cohort, tools=unpriced) == msgspec.structs.replace(result, cohorts=[])


def test_production_leads_whatever_its_bill_and_staging_teaches_it():
    staging = {"environment": "staging", "searches": True}
    result = agent(
        staging, staging, staging, {"environment": "prod"}, {"model": OLD_OPUS, "environment": "ci"}
    ).recommend()
    assert keys(result) == [(SONNET, "prod"), (OLD_OPUS, "ci"), (SONNET, "staging")]
    assert (result.environment, result.verdict.current_strategy) == ("prod", "load_all")
    assert result.search.seconds.basis == "estimated"


def test_a_small_cohort_is_named_and_not_advised_and_does_not_lead():
    script = agent({"model": HAIKU})
    for _ in range(8):
        add_session(script, model=OLD_OPUS)
    result = script.recommend()
    small = result.cohorts[1]
    assert (small.model, small.verdict.strategy, small.configs) == (OLD_OPUS, "unknown", [])
    assert small.verdict.reasons[0].code == "too_few_sessions"


def test_a_model_that_was_replaced_does_not_lead():
    script = agent({"model": OLD_OPUS})
    script.sessions += 24 * 10
    for _ in range(24):
        add_session(script)
    assert keys(script.recommend()) == [(SONNET, None), (OLD_OPUS, None)]


@pytest.mark.parametrize(
    ("hours", "later_sessions", "retired"), [(100, 5, True), (10, 24, True), (30, 5, False), (200, 2, False)]
)
def test_a_retired_model_has_stopped_and_does_not_lead_however_small_its_successor(hours, later_sessions, retired):
    script = agent({"model": OLD_OPUS})
    script.sessions += hours
    for _ in range(later_sessions):
        add_session(script)
    result = script.recommend()
    (old,) = (cohort for cohort in result.cohorts if cohort.model == OLD_OPUS)
    assert (old.stopped, result.model) == (retired, SONNET if retired else OLD_OPUS)


def test_cohorts_are_bounded_and_the_rest_still_count():
    result = agent(*({"environment": f"pod-{n}"} for n in range(MAX_COHORTS + 3)), rounds=1).recommend()
    assert (len(result.cohorts), result.sessions) == (MAX_COHORTS, MAX_COHORTS + 3)
    assert [(each.code, each.records) for each in result.set_aside] == [("cohort_limit", 9)]


def test_a_cohort_is_chosen_by_either_of_its_names():
    known = [("a", "prod"), ("b", "prod"), ("a", "staging")]
    assert [choose_cohort(known, "x", *asked) for asked in ((None, None), ("b", None), (None, "staging"))] == [0, 1, 2]
    with pytest.raises(UserError, match=r"no cohort on b in staging\. It has: a in prod; b in prod; a in staging"):
        choose_cohort(known, "x", "b", "staging")
