import csv
import json
from datetime import UTC, datetime

import msgspec
import pyarrow.parquet as pq

from tests.support.coding_sessions import claude_session
from tests.support.command import json_of, toolpin, write_log
from tests.support.server import Server
from toolpin.backend.local import LocalBackend
from toolpin.demo.fleet import live_exchanges
from toolpin.run import pipeline, workers
from toolpin.settings import Settings
from toolpin_analysis.model.document import documented
from toolpin_analysis.model.policy import Policy
from toolpin_collector.store import Store, reading


def live_requests(seed):
    return [entry for entry in live_exchanges(datetime.now(UTC), seed) if "request" in entry]


def exported_ids(folder):
    return [
        key for file in folder.glob("records/day=*/*.parquet") for key in pq.ParquetFile(file).read()["id"].to_pylist()
    ]


def test_the_exports_of_two_collectors_give_the_result_of_one_store(two_collectors, comparable):
    folder, expected = two_collectors
    assert (
        comparable(json_of(toolpin(folder, "recommend", "--parquet", "a", "b", "--since", "2020-01-01", "--json")))
        == expected
    )


def test_a_server_shows_the_exports(two_collectors, tmp_path):
    folder, expected = two_collectors
    with Server(tmp_path, parquet=[str(folder / "a"), str(folder / "b")], window_days=3650) as server:
        shown = server.post("/v1/analyses").json()["agents"]
        assert {a["agent"]: a["requests"] for a in shown} == {a["agent"]: a["requests"] for a in expected}
        assert 'toolpin_switch_recommended{agent="support-assistant"} 1' in server.get("/metrics").text
        assert "support-assistant" in server.get("/").text


def test_export_while_serving_adds_only_what_is_new(tmp_path):
    first, second = (live_requests(seed) for seed in (1, 2))
    out = tmp_path / "it's [an] export"
    with Server(tmp_path, read_token="r", ingest_token="i", admin_token="a", collect_only=True) as server:
        for entries, added in ((first, len(first)), (first, 0), (second, len(second))):
            server.post("/v1/exchanges", content=json.dumps(entries)).raise_for_status()
            done = server.cli("export", out, "--url", server.url)
            assert done.stdout.startswith(f"Added {added} records"), done.stderr
    ids = exported_ids(out)
    assert len(ids) == len(set(ids)) == len(first) + len(second)
    result = json_of(toolpin(tmp_path, "recommend", "--parquet", out, "--json"))
    assert sum(agent["requests"] for agent in result["agents"]) == len(ids)


def test_a_damaged_export_is_named(tmp_path):
    (tmp_path / "out/records").mkdir(parents=True)
    (tmp_path / "out/records/cut.parquet").write_bytes(b"PAR1")
    done = toolpin(tmp_path, "recommend", "--parquet", "out")
    assert (done.returncode, "cut.parquet" in done.stderr) == (1, True)


def test_csv_keeps_a_formula_as_text_and_a_loss_as_a_number(two_collectors, tmp_path):
    entries = [json.loads(line) for line in (two_collectors[0] / "whole.jsonl").read_text().splitlines()]
    write_log(tmp_path / "log.jsonl", [entry for entry in entries if entry.get("agent") == "support-assistant"])
    toolpin(tmp_path, "import", "log.jsonl", "--agent", '=HYPERLINK("x","상담")')
    toolpin(tmp_path, "export", "--csv", "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["agent"] == '\'=HYPERLINK("x","상담")'
    assert float(row["weekly_saving_search_seconds"]) < 0


def test_worker_processes_give_the_same_result(two_collectors, comparable, monkeypatch):
    folder, expected = two_collectors
    monkeypatch.setattr(workers, "_ROWS_WORTH_PROCESSES", 1)
    monkeypatch.setattr(workers.os, "cpu_count", lambda: 2)
    with Store(folder / "whole.duckdb") as store:
        result = json.loads(msgspec.json.encode(documented(pipeline.analyze_whole(store, Policy()))))
    by_name = {agent["agent"]: agent["strategies"] for agent in comparable(result)}
    assert by_name == {agent["agent"]: agent["strategies"] for agent in expected}


def test_a_collector_gives_the_same_result_one_agent_a_fetch(two_collectors, comparable, monkeypatch):
    folder, expected = two_collectors
    monkeypatch.setattr(reading, "_ROWS_A_LEAN_FETCH", 1)
    with Store(folder / "whole.duckdb", serving=True) as store:
        result = documented(pipeline.analyze_store(store, Settings(), since=datetime(2020, 1, 1, tzinfo=UTC)))
    assert comparable(json.loads(msgspec.json.encode(result))) == expected


def test_a_fault_in_one_agent_costs_the_others_nothing(two_collectors, monkeypatch):
    folder, expected = two_collectors
    link, broken = workers.link, expected[0]["agent"]
    monkeypatch.setattr(workers, "link", lambda own, models: link(None if own.agent == broken else own, models))
    with Store(folder / "whole.duckdb") as store:
        result = documented(pipeline.analyze_whole(store, Policy()))
    assert {agent.agent for agent in result.agents} == {agent["agent"] for agent in expected[1:]}
    assert result.notes[0].startswith(f"{broken} could not be analysed (AttributeError at ")


def requests_in(folder, *exports):
    result = json_of(toolpin(folder, "recommend", "--parquet", *exports, "--since", "2020-01-01", "--json"))
    return sum(agent["requests"] for agent in result["agents"])


def test_exporting_afresh_after_a_prune_changes_no_file(tmp_path):
    first, second = (live_requests(seed) for seed in (1, 2))
    toolpin(tmp_path, "import", write_log(tmp_path / "first.jsonl", first))
    toolpin(tmp_path, "export", "out")
    before = {file: file.read_bytes() for file in tmp_path.glob("out/**/*.parquet")}
    with Store(tmp_path / "toolpin.duckdb") as store:
        assert LocalBackend(store, Settings()).prune(datetime.now(UTC)) == len(first)
    toolpin(tmp_path, "import", write_log(tmp_path / "second.jsonl", second))
    next(tmp_path.glob("out/positions/*")).unlink()
    toolpin(tmp_path, "export", "out")
    assert before == {file: file.read_bytes() for file in before}
    assert requests_in(tmp_path, "out") == len(first) + len(second)


def test_a_collector_started_from_a_backup_keeps_its_own_place(tmp_path):
    parts = [live_requests(seed) for seed in (1, 2, 3)]
    shared, of_copy, of_original = (write_log(tmp_path / f"{n}.jsonl", part) for n, part in enumerate(parts))
    for command in (
        ("import", shared),
        ("export", "out"),
        ("backup", "copy.duckdb"),
        ("import", of_copy, "--db", "copy.duckdb"),
        ("import", of_original),
        ("export", "out"),
        ("export", "out", "--db", "copy.duckdb"),
    ):
        assert toolpin(tmp_path, *command).returncode == 0
    assert requests_in(tmp_path, "out") == sum(map(len, parts))


def test_the_parquet_setting_needs_no_store_and_yields_to_db(tmp_path):
    for name in "ab":
        log = write_log(tmp_path / f"{name}.jsonl", claude_session(ord(name), ["Bash"]))
        toolpin(tmp_path, "import", log, "--agent", name, "--db", f"{name}.duckdb")
        toolpin(tmp_path, "export", name, "--db", f"{name}.duckdb")
    (tmp_path / "toolpin.toml").write_text('parquet = ["a", "b"]')
    done = toolpin(tmp_path, "export", "--csv", "out.csv", "--since", "2020-01-01")
    assert done.stdout.startswith("Wrote 2 agents")
    entries = live_requests(1)
    toolpin(tmp_path, "import", write_log(tmp_path / "own.jsonl", entries), "--db", "own.duckdb")
    own = json_of(toolpin(tmp_path, "recommend", "--db", "own.duckdb", "--json"))
    assert sum(agent["requests"] for agent in own["agents"]) == len(entries)
