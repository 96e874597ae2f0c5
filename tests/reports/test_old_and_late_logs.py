"""Reports on logs that are old, and on logs that come after their week was reported."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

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
    agent = Eventful(days_ago=200, a_day=5).days(4)
    with Store(tmp_path / "toolpin.duckdb") as store:
        write_batches(store.writer.write, read_entries(agent.entries, ReadOptions()))
        report = LocalBackend(store, Settings()).report(None, None)
    assert f"no traffic after {agent.entries[-1]['timestamp'][:10]}" in " ".join(report.notes)
    assert report.agents[0].sessions == len(agent.began) and not report.agents[0].lead.stopped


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
        assert before.agents[0].lead.stopped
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
        assert after.agents[0].sessions == len(agent.began) and not after.agents[0].lead.stopped
        assert weekly.entries()[0].headline == Summary(after).headline
