import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from tests.reports.made_up import agent_of, cohort
from tests.support.load import exporter_line
from toolpin.backend.history import KEPT_ANALYSES, KEPT_DAYS, History, surplus
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.model.result import Result
from toolpin_collector.store import Store


def test_recent_analyses_and_the_last_of_each_day_are_kept():
    first = datetime(2025, 1, 1, tzinfo=UTC)
    times = [(first + timedelta(hours=hour)).isoformat() for hour in range(500 * 24)]
    kept = sorted(set(times) - surplus(times))
    assert kept[-KEPT_ANALYSES:] == times[-KEPT_ANALYSES:]
    assert all("T23:00" in time for time in kept[:-KEPT_ANALYSES])
    assert len({time[:10] for time in kept}) == KEPT_DAYS


def at(hour, result, **requests):
    agents = [
        agent_of(replace(result.agents[0].lead, agent=agent, requests=count)) for agent, count in requests.items()
    ]
    return Result(analyzed_at=datetime(2026, 1, 1, hour, tzinfo=UTC), agents=agents)


@pytest.fixture(scope="module")
def result():
    return analyze_exchanges([json.loads(exporter_line(0))])


def test_thinning_keeps_each_agents_last_summary_of_the_day(store, result, monkeypatch):
    monkeypatch.setattr("toolpin.backend.history.KEPT_ANALYSES", 2)
    history = History(store.documents)
    for hour in range(5):
        history.save(at(hour, result, busy=hour, quiet=min(hour, 1)))
    assert len(store.documents.names("history")) == 2
    assert [(each.analyzed_at.hour, each.requests) for each in history.of("busy").history] == [(3, 3), (4, 4)]
    assert [(each.analyzed_at.hour, each.requests) for each in history.of("quiet").history] == [(1, 1)]
    assert History(store.documents).latest().analyzed_at.hour == 4


def test_an_unchanged_result_is_not_stored_again(store, result):
    History(store.documents).save(at(0, result, idle=1))
    size = store.size()
    for hour in range(1, 24):
        History(store.documents).save(at(hour, result, idle=1))
    assert store.size() == size


def test_the_space_of_replaced_documents_is_used_again(tmp_path):
    with Store(tmp_path / "store.duckdb", serving=True) as store:
        store.documents.put("report", "kept", b"whole")
        for _ in range(60):
            store.documents.put("result", "latest", os.urandom(1_000_000))
        assert store.documents.get("report", "kept").body == b"whole"
    assert store.size() < 15_000_000


def test_a_cohort_keeps_its_own_history_when_the_lead_changes(store):
    old, new = cohort(model="old", sessions=90), cohort(model="new-20270101", environment="prod", sessions=10)
    history = History(store.documents)
    for hour, cohorts in enumerate([[old], [old, new], [replace(new, sessions=70), old], [replace(new, sessions=80)]]):
        history.save(Result(analyzed_at=datetime(2026, 1, 1, hour, tzinfo=UTC), agents=[agent_of(*cohorts)]))
    assert [each.sessions for each in history.of("support", "new", "prod").history] == [10, 70, 80]
    assert [each.analyzed_at.hour for each in history.of("support", "old", "").history] == [0, 1, 2]
    assert [each.model for each in history.of("support").history] == ["old", "old", new.model, new.model]
