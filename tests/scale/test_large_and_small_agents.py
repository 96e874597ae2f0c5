"""The two shortcuts of a large fleet give the counts that a whole analysis gives. All traffic is generated."""

import time
from functools import partial
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from tests.analysis.test_cohorts import HAIKU, agent
from tests.analysis.test_no_single_record import NOW, traffic
from toolpin.run import pipeline
from toolpin.run.workers import Job, recommend_in_turn
from toolpin_analysis.counts.pace import Window
from toolpin_analysis.crowd import counts_suffice
from toolpin_analysis.model.document import entry_of
from toolpin_analysis.model.policy import Policy
from toolpin_collector.batch import Batch
from toolpin_collector.components import components
from toolpin_collector.records import Record
from toolpin_collector.store import parts, reading
from toolpin_collector.store.shortcuts import Shortcuts


def counts(result):
    periods = (result.activity.recent, result.activity.baseline)
    return (
        (result.sessions, result.requests, result.tokens, result.first_seen, result.last_seen, result.most_used),
        [(tool.name, tool.calls, tool.sessions, tool.failed, tool.deferred, tool.in_catalog) for tool in result.tools],
        (result.search.count, result.search.empty, result.search.fruitless),
        [(period.requests, period.searches, period.timed_searches) for period in periods],
        (result.activity.last_request, result.activity.longest_pause_seconds),
        sorted((each.code, each.records) for each in result.set_aside),
        {(cohort.model, cohort.environment): counts(cohort) for cohort in result.cohorts},
    )


def sampling(rows):
    return Shortcuts(lambda outline: False, rows, max(50, 2 * rows))


def analyses(batches, shortcuts, now=NOW):
    """By agent: with the shortcuts, and without."""
    with pipeline.temporary_store() as store:
        for batch in batches:
            store.writer.write(batch)
        job = Job(Policy(), Window(now), None, {})
        for reader in (reading.Reader(store.database, shortcuts=shortcuts), store.reader):
            answers = recommend_in_turn(reader.traffic(), job)
            assert [answer.failure for answer in answers if answer.failure] == []
            yield {answer.agent: entry_of(answer.result) for answer in answers}


def batch_of(seed, records):
    return Batch(records=records, catalogs=traffic(seed)[1], definitions=traffic(seed)[2])


def verdicts(result):
    return sorted((v.summary, v.current_strategy, sorted(v.current_pins)) for v in (c.verdict for c in result.cohorts))


def codes(result):
    return [reason.code for reason in result.verdict.reasons]


@pytest.fixture
def small_parts(monkeypatch):
    for name, value in {"ROWS_A_PART": 90, "_LEAST_ROWS": 10, "_LEAST_SESSIONS": 25}.items():
        monkeypatch.setattr(parts, name, value)


def tangled(records):
    """Sessions tied in each way that linking knows: by name, by chain, by trace, and by a copy under another name."""
    place, last, rng = {name: n for n, name in enumerate(dict.fromkeys(r.session for r in records))}, {}, Random(0)
    for record in records:
        name, way = record.session, place[record.session] % 4
        loose = replace(record, session=None, session_key=None, previous=None)
        if way == 0:
            yield record
            yield replace(record, source="zz-proxy", session=f"proxy {name}", start=record.start + rng.random())
        elif way == 1:
            yield replace(loose, previous=last.get(name))
        elif way == 2:
            yield replace(record if name in last else loose, trace=name)
        else:
            yield replace(record, start=None if name in last and rng.random() < 0.2 else record.start)
        if name not in last and way in (0, 3):
            yield Record(id=name, agent=record.agent, source="test", kind="outcome", session=name, success=way == 0)
        last[name] = record.id


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_an_agent_in_parts_has_exact_counts(seed, small_parts):
    records = list(tangled(traffic(seed)[0]))
    records[5] = replace(records[5], output=2**31 - 1)
    sampled, whole = (each["simulated"] for each in analyses([batch_of(seed, records)], sampling(20)))
    assert "sampled" in codes(sampled)
    assert counts(sampled) == counts(whole)
    assert [(s.name, s.calls, s.sessions) for s in sampled.servers] == [
        (s.name, s.calls, s.sessions) for s in whole.servers
    ]
    assert (sampled.success.outcomes, sampled.success.successes) == (whole.success.outcomes, whole.success.successes)


def test_a_sample_gives_the_weekly_saving_of_all_and_keeps_a_small_cohort(small_parts):
    script = agent(*[{}] * 20, {"model": HAIKU, "environment": "staging"}, rounds=21)
    next_agent = replace(script.records[0], id="next", agent="the next")
    batch = Batch(records=[*script.records, next_agent], catalogs=script.catalogs)
    sampled, whole = (each["agent"] for each in analyses([batch], sampling(400), time.time()))
    assert sampled.replayed_sessions < whole.replayed_sessions / 2
    assert [(c.verdict.summary, c.sessions) for c in sampled.cohorts] == [
        (c.verdict.summary, c.sessions) for c in whole.cohorts
    ]
    assert sampled.weekly_saving.cost_usd.value == pytest.approx(whole.weekly_saving.cost_usd.value, rel=0.1)


def test_a_tool_that_one_request_forces_is_pinned_though_the_sample_may_miss_it(small_parts):
    script = agent(*[{}] * 20, rounds=10)
    rare = list(script.tools)[-3:]
    for record, name in zip(script.records[::151], rare, strict=False):
        record.forced = [name]
    sampled = next(analyses([Batch(records=script.records, catalogs=script.catalogs)], sampling(100)))["agent"]
    assert "sampled" in codes(sampled)
    assert set(rare) <= set(sampled.verdict.pins)
    assert "must_pin" not in codes(sampled)


def test_a_crowd_of_small_agents_has_exact_counts_and_hides_no_refusal(monkeypatch):
    monkeypatch.setattr(reading, "_ROWS_A_CROWD", 30)
    batches = []
    for seed in (0, 1, 2, 3):
        place = {name: n for n, name in enumerate(dict.fromkeys(record.session for record in traffic(seed)[0]))}
        records = [
            replace(r, id=f"{seed} {r.id}", agent=f"{seed}-{n // 3}", session=f"shared name {n % 3}")
            for r in traffic(seed)[0]
            if (n := place[r.session]) < 6
        ]
        batches.append(batch_of(seed, records))
    batches[0].records[0] = replace(batches[0].records[0], error="all_deferred")
    batches[1].records[0] = replace(batches[1].records[0], output=2**31 - 1)
    policy = Policy(agents={"3-1": {"min_sessions": 3}})
    crowd, whole = analyses(batches, Shortcuts(partial(counts_suffice, policy), 10**6, 10**6, least_crowd=5))
    assert {name: counts(each) for name, each in crowd.items()} == {name: counts(each) for name, each in whole.items()}
    assert sorted(name for name, each in crowd.items() if "counts_only" not in codes(each)) == ["0-0", "1-0", "3-1"]
    assert [verdicts(crowd[name]) for name in whole] == [verdicts(each) for each in whole.values()]


@pytest.mark.parametrize("seed", range(20))
def test_components_are_those_of_a_plain_merge(seed):
    edges = np.random.default_rng(seed).integers(-30, 30, (2, seed * 3))
    groups = []
    for ends in map(set, edges.T.tolist()):
        groups = [g for g in groups if not g & ends] + [ends.union(*(g for g in groups if g & ends))]
    assert dict(zip(*components(*edges), strict=True)) == {node: min(g) for g in groups for node in g}


@pytest.mark.parametrize("sample_rows", [20, 100_000])
def test_the_latest_experiment_of_an_agent_in_parts_has_a_sample_of_its_own(small_parts, sample_rows):
    records = traffic(1)[0]
    latest = list(dict.fromkeys(record.session for record in sorted(records, key=lambda r: r.start)))[-12:]
    arms = {name: ("control", "treatment")[place % 2] for place, name in enumerate(latest)}
    records = [replace(r, experiment="e", arm=arms[r.session]) if r.session in arms else r for r in records]
    own_rows = sum(record.session in arms for record in records)
    shortcuts = sampling(min(sample_rows, own_rows))
    sampled, whole = (each["simulated"] for each in analyses([batch_of(1, records)], shortcuts))
    assert "sampled" in codes(sampled)
    (found,), (expected,) = sampled.experiments, whole.experiments
    if sample_rows > own_rows:
        assert (found.control, found.treatment, found.status) == (expected.control, expected.treatment, expected.status)
    assert ("in a sample" in found.summary) == (sample_rows < own_rows)
