"""`toolpin sql` and `toolpin export --tables`."""

import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.support.command import json_of, toolpin, write_log
from tests.support.scripted_traffic import SEARCH_SECONDS, Log, call, catalog, deferring, search
from tests.support.server import Server
from toolpin.run import pipeline, workers
from toolpin.settings import Settings
from toolpin_analysis.model.tables import SCHEMAS
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store.querying import run_query

MANUAL = (Path(__file__).resolve().parents[2] / "docs/sql.md").read_text()
STEPS = [search("fax"), search("orders", "list_orders"), call("list_orders", failed=True), call("list_invoices")]
COUNTS = """SELECT (SELECT count(*) FROM requests) AS requests, (SELECT sum(prompt_tokens) FROM requests) AS prompt,
    (SELECT count(*) FROM calls) AS calls, (SELECT count(*) FROM searches) AS searches,
    (SELECT sum(cost_usd) FROM sessions) AS usd, (SELECT sum(cost_usd) FROM requests) AS requests_usd"""


@pytest.fixture(scope="module")
def log():
    made = Log().sessions(12, deferring(catalog(6, 80), ["list_invoices", "list_tickets"]), STEPS)
    for entry in made.entries[:5]:
        entry["session"] = "c-17"
    return made


@pytest.fixture(scope="module")
def folder(tmp_path_factory, log):
    folder = tmp_path_factory.mktemp("sql")
    toolpin(folder, "import", write_log(folder / "log.jsonl", log.entries * 2).name)
    assert toolpin(folder, "export", "--tables", "tables").returncode == 0
    return folder


def rows(folder, query):
    return run_query(query, folder / "tables").to_pylist()


def test_copies_are_merged_and_costs_add_up_to_the_results(folder, log):
    (counts,) = json_of(toolpin(folder, "sql", COUNTS, "--json"))
    assert (counts["requests"], counts["calls"], counts["searches"]) == (60, 24, 24)
    assert counts["usd"] == pytest.approx(counts["requests_usd"])
    assert counts["usd"] == pytest.approx(12 * log.result().strategies.current.cost_usd.value, rel=1e-3)
    assert json_of(toolpin(folder, "sql", COUNTS, "log.jsonl", "--json")) == [pytest.approx(counts)]


def test_a_session_is_found_by_its_own_id_with_what_happened_in_it(folder):
    own = "WHERE session = session_id('c-17') ORDER BY request"
    searches = rows(folder, f"SELECT request, query, found, led_to, empty, retried, seconds FROM searches {own}")
    assert [tuple(row.values()) for row in searches] == [
        (1, None, [], "list_orders", True, True, SEARCH_SECONDS),
        (2, None, ["list_orders"], "list_orders", False, False, SEARCH_SECONDS),
    ]
    assert [tuple(row.values()) for row in rows(folder, f"SELECT request, tool, failed FROM calls {own}")] == [
        (3, "list_orders", True),
        (4, "list_invoices", False),
    ]


@pytest.mark.parametrize("query", re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL))
def test_each_query_of_the_manual_gives_rows(folder, query):
    assert rows(folder, query)


def test_each_column_is_exported_and_documented(folder):
    for name, schema in SCHEMAS.items():
        assert pq.read_schema(folder / "tables" / f"{name}.parquet") == schema
        assert [column for column in schema.names if f"`{column}`" not in MANUAL] == []


def test_an_unknown_cost_is_null(tmp_path):
    write_log(tmp_path / "log.jsonl", Log().sessions(2, catalog(2, 80), STEPS[-1:], model="acme-1").entries)
    query = "SELECT DISTINCT cost_usd, prompt_tokens > 0 AS counted FROM sessions"
    assert json_of(toolpin(tmp_path, "sql", query, "log.jsonl", "--json")) == [{"cost_usd": None, "counted": True}]


def test_any_answer_is_shown_as_text_and_as_json(folder):
    query = "SELECT chr(27) || '[2J' AS a, sum(calls) AS a, max(ended) - min(started), min(started) FROM sessions"
    shown = toolpin(folder, "sql", query).stdout
    assert r"\x1b[2J" in shown and "1 row" in shown
    (row,) = json_of(toolpin(folder, "sql", query, "--json"))
    assert (row["a"], row["a_2"], len(row)) == ("\x1b[2J", 24, 4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["SELEC 1"], "syntax error"),
        ([" "], "empty"),
        (["SELECT tol FROM calls"], '"tool"'),
        (["FROM calls", "--agent", "absent"], "no traffic from absent"),
    ],
)
def test_a_bad_query_gets_its_cause(folder, arguments, cause):
    done = toolpin(folder, "sql", *arguments)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_a_reader_can_query_a_running_server_which_never_sees_the_query(folder, tmp_path):
    with Server(tmp_path, ingest_token="in", read_token="out", collect_only=True) as server:
        server.post("/v1/exchanges", content=(folder / "log.jsonl").read_bytes()).raise_for_status()
        answer = json_of(server.cli("sql", "SELECT count(*) AS marker FROM calls", "--url", server.url, "--json"))
        assert server.client.get(f"{server.url}/v1/tables").status_code == 401
    assert answer == [{"marker": 24}]
    assert "marker" not in server.log


@pytest.mark.parametrize(
    ("name", "expected"),
    [("claude-code/axi-github-search", (491, 13_057_815, 442, 153)), ("bridge", (905, None, 531, 283))],
)
def test_real_traffic_gives_its_published_counts(tmp_path, real_traffic, name, expected):
    (counts,) = json_of(toolpin(tmp_path, "sql", COUNTS, str(real_traffic / name), "--json"))
    assert tuple(counts.values())[:4] == expected


def test_worker_processes_make_the_same_tables_and_demands(tmp_path, monkeypatch):
    def made(folder):
        folder.mkdir()
        selection.write_tables(folder)
        return selection.demands(), {path.name: pq.read_table(path).to_pylist() for path in folder.iterdir()}

    with pipeline.temporary_store() as store:
        for agent in ("a", "b", "c", "d"):
            log = Log().sessions(3, deferring(catalog(6, 80), ["list_invoices"]), [call("list_invoices")])
            entries = [
                each | {"agent": agent, "response": each["response"] | {"id": f"{agent}{n}"}}
                for n, each in enumerate(log.entries)
            ]
            pipeline.write_batches(store.writer.write, read_entries(entries, ReadOptions()))
        selection = pipeline.selection_of_whole(store, Settings(), None)
        demands, tables = made(tmp_path / "here")
        assert len(demands.cohorts) == 4 and len(tables["sessions.parquet"]) == 12
        monkeypatch.setattr(workers, "_ROWS_WORTH_PROCESSES", 1)
        monkeypatch.setattr(workers.os, "cpu_count", lambda: 2)
        assert made(tmp_path / "in workers") == (demands, tables)
