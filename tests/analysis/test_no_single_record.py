"""On seeded, generated traffic: order changes nothing, and no one record or session decides a verdict."""

import time
from datetime import UTC, datetime
from functools import cache
from random import Random

import pytest
from msgspec.structs import replace

from benchmarks.simulated_workloads import END, draw_agent
from tests.analysis.test_cohorts import agent
from toolpin.run import pipeline
from toolpin.settings import Settings
from toolpin_analysis.counts.pace import Window
from toolpin_analysis.link import link
from toolpin_analysis.model.document import documented, entry_of
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.times import DAY
from toolpin_analysis.recommend import recommend
from toolpin_collector.batch import Batch
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.records import Record
from toolpin_collector.rows import Traffic, to_rows
from toolpin_dashboards.metrics.traffic import LiveTraffic

NOW = END.timestamp() + 3600
SEEDS = (0, 1, 2, 3, 4, 6)  # one of each kind of agent
IN_2099 = datetime(2099, 1, 1, tzinfo=UTC).timestamp()
CORRUPTIONS = {
    "future": {"start": IN_2099},
    "epoch": {"start": 0.0},
    "last spring": {"start": NOW - 150 * DAY},
    "overflow": {"uncached": 2**31 - 1},
    "past its window": {"uncached": 19_000_000, "passes": []},
    "full window": {"uncached": 1_900_000},
    "tiny prompt": {"uncached": 1, "cache_read": 0, "cache_write": 0, "first_pass": None, "passes": []},
    "long reply": {"output": 900_000},
    "hang": {"latency": 9e6},
    "slow": {"latency": 3000.0},
    "other model": {"model": "claude-opus-4-1", "uncached": 900_000},
    "other place": {"environment": "staging"},
}


@cache
def traffic(seed):
    cases = draw_agent(seed)
    for case in cases:
        case.session_count = 40
    records, catalogs, definitions = [], {}, {}
    for batch in read_entries([entry for case in cases for entry in case.log()], ReadOptions()):
        records += batch.records
        catalogs |= batch.catalogs
        definitions |= batch.definitions
    return records, catalogs, definitions


def advise(seed, records):
    evidence = link(Traffic("simulated", to_rows(records, NOW), *traffic(seed)[1:], {}))
    return recommend(evidence, Policy(), (), None, Window(NOW))


@cache
def clean(seed):
    return advise(seed, traffic(seed)[0])


def assert_same_advice(result, expected):
    """A change that only just passed may be withheld, and one that only just failed advised. No more than that."""
    ours = {cohort.model: cohort for cohort in result.cohorts[::-1]}
    for before in expected.cohorts:
        after = ours[before.model]
        if after.verdict.strategy != before.verdict.strategy:
            gain = (before.saving or after.saving).score
            assert gain.low < gain.value / 3, after.verdict.summary
        elif before.saving and after.saving:
            assert after.weekly_saving.score.value == pytest.approx(before.weekly_saving.score.value, rel=0.3)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_and_repeats_of_records_change_nothing(seed):
    records, rng = traffic(seed)[0], Random(seed)
    again = records + rng.sample(records, 10)
    assert advise(seed, rng.sample(again, len(again))) == clean(seed)


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_no_single_record_decides(corruption):
    rng = Random(corruption)
    for seed in rng.sample(SEEDS, 3):
        records = list(traffic(seed)[0])
        place = rng.choice([place for place, record in enumerate(records) if record.searches or record.calls])
        records[place] = replace(records[place], **CORRUPTIONS[corruption])
        assert_same_advice(advise(seed, records), clean(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_single_session_decides(seed):
    """One that goes round in a loop, for as many requests as all the others together."""
    records = traffic(seed)[0]
    last = Random(seed).choice([record for record in records if record.calls])
    loop = [replace(last, id=f"loop-{n}", start=last.start + n + 1, searches=[]) for n in range(len(records))]
    result = advise(seed, records + loop)
    assert [cohort.verdict.strategy for cohort in sorted(result.cohorts, key=lambda cohort: cohort.model)] == [
        cohort.verdict.strategy for cohort in sorted(clean(seed).cohorts, key=lambda cohort: cohort.model)
    ]


@pytest.mark.parametrize(
    ("corruption", "code"),
    [("future", "future_time"), ("epoch", "past_time"), ("overflow", "token_count"), ("hang", "duration")],
)
def test_what_is_set_aside_is_named_and_its_request_still_counts(corruption, code):
    first, *rest = traffic(0)[0]
    result = advise(0, [replace(first, **CORRUPTIONS[corruption]), *rest])
    assert [(each.code, each.records) for each in result.set_aside] == [(code, 1)]
    assert (result.requests, result.last_seen) == (clean(0).requests, clean(0).last_seen)
    assert result.tokens.uncached <= clean(0).tokens.uncached


@pytest.mark.parametrize("count", ["uncached", "cache_read", "output"])
def test_a_count_far_beyond_the_rest_leaves_the_verdict_wherever_it_falls(count):
    script = agent({}, rounds=72)

    def advice(records):
        evidence = link(Traffic("agent", to_rows(records, records[-1].start), script.catalogs, {}, {}))
        return entry_of(recommend(evidence, Policy(), (), None, Window(records[-1].start)))

    before = advice(script.records)
    for place in range(3):
        records = list(script.records)
        records[place] = replace(records[place], **{count: 19_000_000})
        after = advice(records)
        assert [(each.code, each.records) for each in after.set_aside] == [("token_spike", 1)]
        assert (after.verdict.summary, after.requests) == (before.verdict.summary, before.requests)
        assert after.strategies.current.cost_usd.value <= 1.05 * before.strategies.current.cost_usd.value


def test_a_stalled_search_is_named_and_still_counts():
    seed = next(seed for seed in range(100) if draw_agent(seed)[0].client_side)
    records = list(traffic(seed)[0])
    place = next(place for place, record in enumerate(records) if record.searches)
    records[place] = replace(records[place], latency=900.0)
    result, before = advise(seed, records), clean(seed)
    assert [(each.code, each.records) for each in result.set_aside] == [("search_time", 1)]
    assert (result.search.count, result.search.timed) == (before.search.count, before.search.timed - 1)


def stored(days_ago, *more):
    """Three days of an agent that should turn search on, in a store."""
    script = agent({}, rounds=72)
    shift = time.time() - days_ago * DAY - script.records[-1].start
    records = [replace(record, start=record.start + shift) for record in script.records]
    with pipeline.temporary_store() as store:
        extra = [replace(records[0], id="stray", session="stray", **fields) for fields in more]
        store.writer.write(Batch(records=records + extra, catalogs=script.catalogs))
        result = documented(pipeline.analyze_store(store, Settings()))
        return result, store.writer.prune(time.time() + 1)


def test_a_record_from_2099_leaves_the_weekly_saving_and_ages_like_any_other():
    (before,), (result, pruned) = stored(0)[0].agents, stored(0, {"start": IN_2099})
    (after,) = result.agents
    assert after.weekly_saving.cost_usd.value == pytest.approx(before.weekly_saving.cost_usd.value, rel=0.05)
    assert (after.worth_alerting, pruned) == (True, after.requests)
    assert [note.partition(",")[0] for note in result.notes] == ["agent: Set aside the time of 1 record"]


@pytest.mark.parametrize("strays", [[], [{"start": IN_2099}], [{"start": time.time()}]])
def test_a_stopped_agent_promises_nothing(strays):
    (result,) = stored(10, *strays)[0].agents
    assert (result.stopped, result.verdict.change, result.weekly_saving, result.worth_alerting) == (
        True,
        True,
        None,
        False,
    )


def test_live_counters_skip_what_cannot_be_true():
    live = LiveTraffic(max_agents=1)
    live.observe([Record(id="r", agent="a", source="test", start=NOW, uncached=2**31 - 1, output=7)], NOW)
    assert [line for line in live.text().splitlines() if line.startswith("toolpin_tokens")] == [
        'toolpin_tokens_total{agent="a",kind="output"} 7'
    ]
