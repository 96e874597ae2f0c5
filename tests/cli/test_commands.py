import json
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.command import json_of, toolpin, write_log
from tests.support.server import wait_for
from toolpin.demo.fleet import fleet_exchanges
from toolpin_collector.store import Store

AGENT = "support-assistant"


def traffic(end):
    return [entry for entry in fleet_exchanges(end, only=[AGENT]) if "request" in entry][-400:]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds `log.jsonl`, and the default store with that log imported."""
    folder = tmp_path_factory.mktemp("commands")
    write_log(folder / "log.jsonl", traffic(datetime.now(UTC)))
    assert json_of(toolpin(folder, "import", "log.jsonl", "--json"))["ingest"]["accepted"] == 400
    return folder


def test_analyze_opens_with_the_verdict_and_leaves_nothing_behind(folder, tmp_path):
    done = toolpin(tmp_path, "analyze", folder / "log.jsonl", TMPDIR=tmp_path)
    assert done.stdout.startswith(f"{AGENT}: Turn on tool search and pin ")
    assert len((done.stdout + done.stderr).splitlines()) <= 12
    assert "Strategies side by side" in toolpin(tmp_path, "analyze", folder / "log.jsonl", "--details").stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named_without_a_traceback(folder):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "toolpin", "recommend", "--json"]
        done = subprocess.run(command, cwd=folder, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode and "A disk is full" in done.stderr and "Traceback" not in done.stderr


def test_importing_twice_changes_nothing_and_recommend_agrees_with_analyze(folder):
    again = json_of(toolpin(folder, "import", "log.jsonl", "--json"))["ingest"]
    assert (again["accepted"], again["duplicates"]) == (0, 400)
    stored, loose = (
        json_of(toolpin(folder, *command, "--json")) for command in (["recommend"], ["analyze", "log.jsonl"])
    )
    assert "ingest" not in stored
    for key in ("requests", "tokens", "tools", "strategies", "verdict"):
        assert stored["agents"][0][key] == loose["agents"][0][key]


def test_a_broken_line_is_named_and_the_rest_is_kept(folder, tmp_path):
    lines = (folder / "log.jsonl").read_text().splitlines()
    lines[6] = lines[6][:90]
    done = toolpin(tmp_path, "analyze", "-", "--json", "--agent", "piped", stdin="\n".join(lines))
    result = json_of(done)
    assert (result["ingest"]["accepted"], result["agents"][0]["agent"]) == (399, "piped")
    assert result["ingest"]["rejected"][0]["where"].endswith("7")


def test_whatif_takes_any_pins(folder):
    tools = json_of(toolpin(folder, "recommend", "--json"))["agents"][0]["most_used"][:2]
    answer = json_of(toolpin(folder, "whatif", "--agent", AGENT, "--pin", ",".join(tools), "--json"))
    assert sorted(answer["pins"]) == sorted(tools)
    assert answer["proposed"]["first_prompt_tokens"]["value"] < answer["current"]["first_prompt_tokens"]["value"] / 3
    same = toolpin(folder, "whatif", "--agent", AGENT, "--strategy", "load_all")
    assert "This is the current setup" in same.stdout
    typo = toolpin(folder, "whatif", "--agent", AGENT, "--pin", tools[0][:-1])
    assert (typo.returncode, f"did you mean {tools[0]}?" in typo.stderr) == (1, True)


def test_recommend_says_when_traffic_lies_outside_its_window(tmp_path):
    write_log(tmp_path / "old.jsonl", traffic(datetime.now(UTC) - timedelta(days=90)))
    toolpin(tmp_path, "import", "old.jsonl")
    done = toolpin(tmp_path, "recommend")
    assert done.returncode == 1
    since = done.stdout.split("--since ")[1][:10]
    assert json_of(toolpin(tmp_path, "recommend", "--since", since, "--json"))["agents"][0]["requests"] == 400


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        (["analyze", "empty"], 1, "empty"),
        (["analyze", "notes.txt"], 1, "notes.txt"),
        (["analyze", "absent.jsonl"], 1, "absent.jsonl"),
        (["recommend"], 1, "toolpin import"),
        (["recommend", "--parquet", "empty"], 1, "toolpin export"),
        (["analyze"], 2, "PATH"),
        (["analyze", "notes.txt", "--catalog", "=tools.json"], 2, "SERVER=FILE"),
        (["analyze", "notes.txt", "--optimize", "speed"], 2, "balanced"),
        (["recommend", "--since", "yesterday"], 2, "2026-12-01"),
    ],
)
def test_what_cannot_be_done_gets_a_sentence_and_an_exit_code(tmp_path, arguments, code, says):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("Remember the milk.\n")
    done = toolpin(tmp_path, *arguments, HOME=tmp_path)
    assert (done.returncode, done.stdout) == (code, "")
    assert says in done.stderr


def test_a_store_that_another_process_holds_says_what_to_do(tmp_path):
    with Store(tmp_path / "toolpin.duckdb"):
        done = toolpin(tmp_path, "recommend")
    assert (done.returncode, len(done.stderr.splitlines()), "--url" in done.stderr) == (1, 1, True)


def test_names_reach_the_terminal_as_text(tmp_path):
    name = "[red]x\x1b[2J[/nope]"
    call = {"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}
    response = {"id": "msg_1", "type": "message", "role": "assistant", "content": [call], "usage": {"input_tokens": 9}}
    write_log(tmp_path / "log.jsonl", [{"agent": "[/b]", "response": response}])
    shown = toolpin(tmp_path, "analyze", "log.jsonl").stdout
    assert shown.startswith("[/b]: ")
    assert "[red]x" in shown
    assert "\x1b" not in shown


def test_watch_follows_a_growing_log_until_it_is_stopped(folder, tmp_path):
    lines = (folder / "log.jsonl").read_text().splitlines(keepends=True)
    log, progress = tmp_path / "live.jsonl", tmp_path / "progress.txt"
    log.write_text("".join(lines[:50]))
    with progress.open("w") as stderr:
        command = [sys.executable, "-m", "toolpin", "import", "--watch", "--json", log]
        process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=stderr)
    try:
        wait_for(lambda: "Read 50 new requests" in progress.read_text())
        with log.open("a") as file:
            file.writelines(lines[50:80])
        process.send_signal(signal.SIGTERM)
        assert json.loads(process.communicate(timeout=120)[0])["ingest"]["accepted"] == 80
    finally:
        process.kill()


def test_help_imports_nothing_heavy():
    probe = "import sys, toolpin.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "duckdb", "pyarrow", "pydantic", "fastapi", "sqlalchemy"} & set(loaded)
