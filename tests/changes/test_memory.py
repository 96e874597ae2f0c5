"""Changes in a store: they outlive the window, pruning and restarts, and do not depend on how the logs arrived."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.changes.followed import changes_in, tracked
from tests.support.command import json_of, toolpin, write_log
from tests.support.eventful import PINS, TOOLS, Eventful
from toolpin.backend.local import LocalBackend
from toolpin.run.pipeline import analyze_whole, write_batches
from toolpin.settings import Settings
from toolpin_analysis.comparison.changes import attribution, journal
from toolpin_analysis.model.changes import NEVER_SEEN
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store import Store
from toolpin_collector.store.shortcuts import Shortcuts

DAY = 86_400


@pytest.fixture(scope="module")
def adopted():
    """Pins were adopted 45 days ago, and a release followed 10 days ago."""
    log = Eventful(a_day=4, tail=0.2, days_ago=60, release="v1", success=None).days(15)
    return log.days(35, pins=PINS).days(9, release="v2").entries


def between(entries, first, last):
    """In days ago."""
    start, end = (datetime.now(UTC).replace(hour=0, minute=0) - timedelta(days=days) for days in (first, last))
    return [entry for entry in entries if start <= datetime.fromisoformat(entry["timestamp"]) < end]


def add(backend, entries):
    write_batches(backend.write, read_entries(entries, ReadOptions()))
    return backend


def facts(agent):
    changes = [(each.id, each.at, each.status, each.before, each.after, each.counted) for each in agent.changes]
    return changes, round(agent.saved_usd.value, 4), round(agent.bill_usd, 4)


@pytest.fixture
def backend(tmp_path):
    with Store(tmp_path / "store.duckdb", temporary=True) as store:
        yield LocalBackend(store, Settings())


@pytest.fixture(scope="module")
def whole(adopted, tmp_path_factory):
    """What a first import of all of it gives."""
    with Store(tmp_path_factory.mktemp("whole") / "store.duckdb", temporary=True) as store:
        (agent,) = add(LocalBackend(store, Settings()), adopted).recommend().agents
    return agent


def test_a_first_import_finds_a_change_from_before_the_window(adopted, whole):
    release, setup = whole.changes
    assert (release.kind, setup.status, whole.verification) == ("release", "worked", setup)
    assert whole.sessions < setup.counted.sessions == setup.after.sessions
    assert whole.saved_usd.value == pytest.approx(changes_in(tracked(adopted).journal)[0].saved_usd.value)


def test_looks_along_the_way_end_where_one_look_does(adopted, whole, backend, monkeypatch):
    now = time.time()
    for first, last in ((60, 44), (44, 20), (20, 0)):
        monkeypatch.setattr(time, "time", lambda last=last: now - last * DAY)
        (agent,) = add(backend, between(adopted, first, last)).recommend().agents
    assert facts(agent) == facts(whole)


def test_late_logs_end_where_one_look_does(adopted, whole, backend):
    (agent,) = add(backend, between(adopted, 44, 0)).recommend().agents
    assert ([each.kind for each in agent.changes], agent.saved_usd) == (["release"], None)
    (agent,) = add(backend, between(adopted, 60, 44)).recommend().agents
    assert facts(agent) == facts(whole)


def test_late_logs_reopen_only_what_they_touch():
    log = Eventful(a_day=160, success=None, days_ago=9, release="v1").days(1).days(1, release="v2")
    log.days(1, release="v3").days(1, release="v4")
    early = tracked(log.entries[:-100]).journal.entries
    late = tracked(log.entries, tracked(log.entries[:-100]).journal).journal.entries
    assert [old.basis == new.basis for old, new in zip(early, late, strict=True)] == [True, True, False]


def test_they_outlive_pruning_and_a_restart_follow_a_rename_and_go_with_their_agent(adopted, whole, tmp_path):
    with Store(tmp_path / "store.duckdb") as store:
        assert add(LocalBackend(store, Settings()), adopted).prune(datetime.now(UTC) - timedelta(days=5))
    with Store(tmp_path / "store.duckdb") as store:
        backend = LocalBackend(store, Settings(agents={"counter": {"team": "care"}}))
        backend.rename_agent("desk", "counter")
        result = backend.recommend()
        assert facts(result.named("counter")[0]) == facts(whole)
        assert result.savings_by_team["care"] == result.savings
        backend.prune(datetime.now(UTC))
        (remembered,) = backend.changes(None, None).agents
        assert (remembered.team, facts(remembered)) == ("care", facts(whole))
        backend.delete_agents(["counter"])
        assert (backend.changes(None, None).agents, store.changes.all()) == ([], {})


def test_an_idle_store_reads_no_old_traffic_and_writes_nothing(adopted, backend, monkeypatch):
    first = add(backend, adopted).recommend()
    monkeypatch.setattr("toolpin_collector.store.changes.StoredChanges.replace", pytest.fail)
    monkeypatch.setattr("toolpin.run.catching_up.CatchUp._read", pytest.fail)
    assert facts(backend.recommend().agents[0]) == facts(first.agents[0])


def test_the_exports_of_two_collectors_give_the_same_changes(adopted, whole, backend, tmp_path):
    for number in range(2):
        with Store(tmp_path / f"{number}.duckdb", temporary=True) as store:
            (folder := tmp_path / f"export{number}").mkdir()
            add(LocalBackend(store, Settings()), adopted[number::2]).export({}, folder)
    backend.settings = Settings(parquet=sorted(tmp_path.glob("export?")))
    assert facts(backend.recommend().agents[0]) == facts(whole)


def test_daily_releases_keep_the_journal_and_the_result_bounded_and_old_harm_stays(monkeypatch):
    for module in (journal, attribution):
        monkeypatch.setattr(module, "MOST_KEPT", 32)
    log = Eventful(a_day=20, days_ago=70, tail=0.1, release="r", success=1).days(2).days(2, pins=PINS)
    log.days(1, release="bad", success=0.25).days(1, release="mended", success=1)
    log.a_day = 3
    for day in range(45):
        log.days(1, release=f"r{day}")
    kept = tracked(log.entries).journal
    shown = journal.account_of(kept, time.time()).keys()["changes"]
    assert len(kept.entries) == 32 and len(shown) <= 13
    assert (shown[-1].kind, shown[-2].release, shown[-2].status) == ("setup", "bad", "worse")


def test_the_command_lists_them_from_logs_and_from_the_store(adopted, tmp_path):
    write_log(tmp_path / "log.jsonl", adopted)
    (agent,) = json_of(toolpin(tmp_path, "changes", "log.jsonl", "--json"))["agents"]
    assert [each["kind"] for each in agent["changes"]] == ["release", "setup"]
    toolpin(tmp_path, "import", "log.jsonl")
    printed = " ".join(toolpin(tmp_path, "changes").stdout.split())
    assert agent["changes"][1]["summary"] in printed
    assert f"have saved ${agent['saved_usd']['value']:.2f}" in printed


@pytest.mark.parametrize("late", [lambda log: log[::23], lambda log: between(log, 58, 50)], ids=["stray", "file"])
def test_logs_that_arrive_after_their_days_were_pruned_alter_nothing(adopted, late):
    kept = tracked(between(adopted, 5, 0), tracked(adopted).journal).journal
    again = tracked([*late(between(adopted, 60, 6)), *between(adopted, 5, 0)], kept).journal
    assert [(each.change.id, each.days) for each in again.entries] == [(e.change.id, e.days) for e in kept.entries]
    assert again.bills == kept.bills


@pytest.mark.parametrize(
    "change", [{"model": "claude-haiku-4-5"}, {"description": "Reads a basket."}, {"pins": None}, {"release": "v2"}]
)
def test_a_rollback_is_one_even_if_only_a_week_of_traffic_is_kept(change, monkeypatch):
    log = Eventful(a_day=13, tail=0.1, days_ago=30, release="v1", success=None, errors=0, pins=TOOLS[:5]).days(5)
    log.days(11, pins=PINS)
    usual = {key: getattr(log.state, key) for key in change}
    log.days(10, **change).days(4, **usual)
    whole, kept, now = tracked(log.entries).journal, NEVER_SEEN, time.time()
    for last in (23, 18, 12, 7, 2, 0):
        monkeypatch.setattr(time, "time", lambda last=last: now - last * DAY)
        kept = tracked(between(log.entries, last + 7, last), kept).journal

    def told(journal):
        return [(each.id, each.rolled_back_at, each.counted and each.counted.until) for each in changes_in(journal)]

    assert told(kept) == told(whole) and told(whole)[-1][1]


def test_the_fleet_has_one_total_after_an_agents_traffic_is_all_pruned(adopted, whole, backend):
    other = Eventful(a_day=2, days_ago=1, agent="other").days(1)
    add(backend, [*adopted, *other.entries]).prune(datetime.fromtimestamp(other.began[0], UTC))
    result, listed = backend.recommend(), backend.changes(None, None)
    assert [each.agent for each in result.remembered] == ["desk"]
    assert (result.savings.saved_usd, result.savings.bill_usd) == (whole.saved_usd, listed.bill_usd)
    assert listed.saved_usd == whole.saved_usd


def test_a_sampled_agent_has_the_same_change_and_about_the_same_saving(backend, monkeypatch):
    add(backend, Eventful(a_day=40, tail=0.1, days_ago=12, success=None).days(5).days(6, pins=PINS).entries)
    (exact,) = analyze_whole(backend._store, Settings()).agents
    monkeypatch.setattr("toolpin.run.pipeline._shortcuts", lambda _: Shortcuts(lambda _: False, 300, 600))
    monkeypatch.setattr("toolpin_collector.store.parts._LEAST_ROWS", 0)
    monkeypatch.setattr("toolpin_collector.store.parts._LEAST_SESSIONS", 0)
    (sampled,) = backend.recommend().agents
    (change,) = sampled.changes
    assert change.after.assigned < exact.changes[0].after.assigned / 2
    assert (change.kind, change.status, change.at.date()) == ("setup", "worked", exact.changes[0].at.date())
    assert sampled.saved_usd.low < exact.saved_usd.value < sampled.saved_usd.high
    assert sampled.bill_usd == pytest.approx(exact.bill_usd, rel=0.1)
