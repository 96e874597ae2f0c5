import json
import subprocess
import sys
from importlib.metadata import version

from tests.support.command import toolpin
from tests.support.load import lines
from tests.support.monitoring import Scrape
from tests.support.server import Server, wait_for
from toolpin_collector.scratch import clear_abandoned, scratch_folder
from toolpin_collector.store.failures import StoreFailure

STORE_FILES = ("toolpin.duckdb", "toolpin.duckdb.reserve")


def test_settings_and_tokens_reload_and_a_bad_file_changes_nothing(tmp_path):
    config, token = tmp_path / "toolpin.toml", tmp_path / "admin"
    config.write_text('[agents.generated-0]\nteam = "care"\n')
    token.write_text("old\n")

    def team():
        return next((each["team"] for each in server.get("/v1/recommendations").json()["agents"]), None)

    def opens(presented):
        return server.get("/v1/export", headers={"Authorization": f"Bearer {presented}"}).status_code == 200

    def is_valid():
        return Scrape(server.get("/metrics").text).value("settings_valid")

    with Server(tmp_path, admin_token_file=token, log_format="json") as server:
        server.post("/v1/exchanges", content=lines(range(8)))
        wait_for(lambda: team() == "care")
        config.write_text('[agents.generated-0]\nteam = "sales"\nhold_until = "soon"\n')
        wait_for(lambda: not is_valid())
        assert server.post("/v1/analyses").json()["agents"][0]["team"] == "care"
        config.write_text('max_agents = 5\n[agents.generated-0]\nteam = "sales"\n')
        token.write_text("new\n")
        wait_for(lambda: team() == "sales" and opens("new"))
        assert is_valid() and not opens("old")
        token.write_text("")
        wait_for(lambda: not is_valid())
        assert opens("new") and not opens("old")
    log = [(entry["level"], entry["message"]) for entry in map(json.loads, server.log.splitlines())]
    assert any(level == "error" and "Kept the old" in text and "hold_until" in text for level, text in log)
    assert ("warning", "These settings change only at a restart: max_agents.") in log


def test_a_server_that_cannot_store_is_alive_but_not_ready_and_recovers_without_traffic(client, monkeypatch):
    def full(_):
        raise StoreFailure("The disk is full.")

    def statuses():
        return client.get("/healthz").status_code, client.get("/readyz").status_code

    monkeypatch.setattr(client.service.store.writer, "write_all", full)
    assert statuses() == (200, 200)
    assert client.post("/v1/exchanges", content=lines([0])).status_code == 503
    assert statuses() == (200, 503) and Scrape(client.get("/metrics").text).value("store_writable") == 0
    client.service.committer.check_recovery()
    assert statuses() == (200, 200)


def test_the_build_is_a_metric(client):
    assert Scrape(client.get("/metrics").text).value("build_info", version=version("toolpin")) == 1


def test_the_folder_of_a_killed_command_is_cleared_and_no_other(tmp_path):
    (tmp_path / "log").write_bytes(lines([0]))
    (tmp_path / ".toolpin-settings").mkdir()
    killed = """
import os, pathlib, sys
from toolpin_collector.scratch import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "backup.duckdb").write_text("half")
    os.kill(os.getpid(), 9)
"""
    with scratch_folder(tmp_path) as in_use:
        assert subprocess.run([sys.executable, "-c", killed, tmp_path]).returncode == -9
        assert len(list(tmp_path.glob(".toolpin-*/"))) == 3
        assert toolpin(tmp_path, "import", "log").returncode == 0
        clear_abandoned(tmp_path)  # as a second backup does in one server
        assert set(tmp_path.glob(".toolpin-*/")) == {in_use, tmp_path / ".toolpin-settings"}
    assert sorted(each.name for each in tmp_path.iterdir()) == [".toolpin-settings", "log", *STORE_FILES]
