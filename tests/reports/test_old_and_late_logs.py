"""Reports on logs that are old, and on logs that come after their week was reported."""

import json
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from tests.support.command import toolpin
from tests.support.eventful import Eventful
from toolpin.backend.local import LocalBackend
from toolpin.backend.weekly_calendar import due, last_due_week
from toolpin.run.pipeline import write_batches
from toolpin.server.weekly import WeeklyReports
from toolpin.settings import Settings
from toolpin.views.report.summary import Summary
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store import Store
from toolpin_collector.store.late import stored_after

MINUTE = timedelta(minutes=1)


def test_a_store_of_old_logs_is_reported_as_of_its_last_traffic(tmp_path):
    entries = Eventful(days_ago=200, a_day=10).days(4).entries
    (tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, entries)))
    toolpin(tmp_path, "import", "old.jsonl", "--db", "old.duckdb")
    text = toolpin(tmp_path, "report", "--db", "old.duckdb", "--format", "md").stdout
    assert f"no traffic after {entries[-1]['timestamp'][:10]}" in text
    assert "This agent should change its tool setup" in text and "stopped" not in text


@pytest.mark.parametrize("pruned", [False, True])
def test_late_logs_correct_a_kept_report_after_a_restart_and_nothing_is_sent_again(tmp_path, webhook, pruned):
    settings, now = Settings(report_to=[webhook.url()]), datetime.now(UTC)
    week = last_due_week(now, settings)
    agent = Eventful(days_ago=(now - due(week, settings)).days + 20, a_day=4).days(8)
    early = list(agent.entries)
    late = agent.days(11).entries[len(early) :]
    with Store(tmp_path / "toolpin.duckdb") as store:

        def start():
            analyze = LocalBackend(store, settings).recommend
            return WeeklyReports(settings, store.documents, analyze, partial(stored_after, store.database))

        write_batches(store.writer.write, read_entries(early, ReadOptions()))
        start().tick()
        before = start().kept(week)
        assert "has stopped" in Summary(before).standing
        if pruned:
            store.writer.prune(agent.began[len(agent.began) // 4])
        write_batches(store.writer.write, read_entries(late, ReadOptions()))
        weekly = start()
        weekly.tick()
        assert weekly.kept(week) == before, "the import may still be going on"
        weekly.tick(datetime.now(UTC) + MINUTE)
        after = weekly.kept(week)
    assert len(webhook.messages) == 1
    if pruned:
        assert after == before
    else:
        assert after.agents[0].sessions == len(agent.began) and "has stopped" not in Summary(after).standing
        assert weekly.entries()[0].headline == Summary(after).headline
