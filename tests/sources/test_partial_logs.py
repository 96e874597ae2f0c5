"""Figures from logs that show only part of the traffic."""

import json
from datetime import UTC, datetime

from tests.support.client_logs import CODEX_SESSION, copilot_event, copilot_metrics, copilot_says, rollout
from tests.support.exchanges import read_log
from tests.support.stored import batch_of, record
from toolpin.run.pipeline import analyze_store, analyze_whole, temporary_store
from toolpin.settings import Settings
from toolpin_analysis.model.document import documented
from toolpin_analysis.model.policy import Policy


def analysed(folder, logs):
    with temporary_store() as store:
        for lines in logs:
            store.writer.write(read_log(folder, lines, agent="shop"))
        return documented(analyze_whole(store, Policy())).agents[0]


def copilot_run(session, requests, first=1, ended=True):
    start = [copilot_event(0, "session.start", sessionId=session)] if first == 1 else []
    seconds = range(first, first + requests)
    turns = [line for n in seconds for line in (copilot_event(n, "user.message"), copilot_says(n, f"{session}-{n}"))]
    end = copilot_event(first + requests, "session.shutdown", **copilot_metrics(requests, 1000, 10 * requests))
    return [*start, *turns, *[end] * ended]


def test_cost_is_measured_only_if_it_covers_nearly_all_requests(tmp_path):
    ended = [copilot_run(f"s{n}", 2) for n in range(5)]
    whole, most, few = (
        analysed(tmp_path, ended + still_open).strategies.current.cost_usd
        for still_open in ([], [copilot_run("open", 3, ended=False)], [copilot_run("open", 30, ended=False)])
    )
    assert (whole.basis, most.basis, few) == ("measured", "estimated", None)


def test_totals_do_not_cover_a_run_that_was_resumed_after_them(tmp_path):
    agent = analysed(tmp_path, [copilot_run("s", 3) + copilot_run("s", 4, first=100, ended=False)])
    assert (agent.requests, agent.tokens.output, agent.strategies.current.cost_usd) == (7, 70, None)


def test_a_codex_script_is_a_caveat_and_leaves_a_verdict(tmp_path):
    text = json.dumps(rollout())
    logs = [json.loads(text.replace(CODEX_SESSION, f"{CODEX_SESSION[:-2]}{n}")) for n in range(10, 35)]
    agent = analysed(tmp_path, logs)
    assert agent.verdict.strategy == "search"
    assert "calls_hidden" in {gap.code for gap in agent.gaps}


def test_an_undated_copy_stays_in_the_period_of_the_dated_one():
    march = datetime(2026, 3, 8, tzinfo=UTC)
    with temporary_store() as store:
        for start in (march.timestamp(), None):
            store.writer.write(batch_of(record(1, start=start)))
        since_march, since_april = (
            documented(analyze_store(store, Settings(), march.replace(month=m))) for m in (3, 4)
        )
    assert ([agent.requests for agent in since_march.agents], since_april.agents) == ([1], [])
