"""`apply --undo` in files that have changed since, and beside other projects' changes."""

import json
import stat
import tomllib

import pytest
import tomlkit

from tests.apply.made_up import GIT, SECRET, USER_FILES, apply, servers_in, write
from toolpin.client_settings.dialogue import undo_latest
from toolpin_collector.errors import UserError

RECORDS = ".local/state/toolpin/undo"


@pytest.mark.parametrize("host", USER_FILES)
def test_each_change_is_reversed_after_the_client_rewrote_the_file(home, host):
    table, load, dump = "mcpServers", json.loads, json.dumps
    if host == "codex":
        table, load, dump = "mcp_servers", tomllib.loads, tomlkit.dumps
    file = write(USER_FILES[host], dump({table: {"git": GIT | {"command": SECRET, "headers": {SECRET: SECRET}}}}))
    versions = []
    for verdict in (
        {"single_pins": {"git": ["log"]}},
        {"single_pins": {"git": ["diff"]}},
        {"servers": ["git"]},
        {"current_servers": ["git"]},
    ):
        versions.append(load(file.read_text()))
        apply(host, **verdict)
    records = list((home / RECORDS).iterdir())
    assert "hunter2" not in "".join(record.read_text() for record in records)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (*records, home / RECORDS)} == {0o600, 0o700}
    while versions:
        state = {"starts": len(versions)}
        file.write_text(dump(load(file.read_text()) | state))
        undo_latest(None)
        assert load(file.read_text()) == versions.pop() | state


def test_what_was_added_beside_its_keys_stays(home):
    servers = write("~/.claude.json", {"mcpServers": {"git": GIT}})
    apply("claude-code", servers=["git"], current_strategy="load_all")
    write(servers, {"mcpServers": {"git": servers_in(servers)["git"] | {"env": {"TOKEN": "new"}}}})
    local = home / "shop/.claude/settings.local.json"
    write(local, json.loads(local.read_text()) | {"permissions": {"allow": ["Read"]}})
    undo_latest(None)
    assert servers_in(servers) == {"git": GIT | {"env": {"TOKEN": "new"}}}
    assert json.loads(local.read_text()) == {"permissions": {"allow": ["Read"]}}


def test_it_undoes_this_projects_change_and_names_where_the_others_are(home, monkeypatch):
    projects = {str(home / name): {"mcpServers": {"git": GIT}} for name in ("shop", "blog")}
    file = write("~/.claude.json", {"projects": projects})
    for folder in ("shop", "blog"):
        (home / folder / "src").mkdir(parents=True)
        monkeypatch.chdir(home / folder)
        apply("claude-code", servers=["git"])
    monkeypatch.chdir(home / "shop/src")
    undo_latest(None)
    now = json.loads(file.read_text())["projects"]
    assert ["alwaysLoad" in each["mcpServers"]["git"] for each in now.values()] == [False, True]
    with pytest.raises(UserError, match=r"no change to undo in .*shop\. .* run this in .*blog"):
        undo_latest(None)


def test_a_record_from_an_earlier_release_is_undone_in_its_own_project(home, monkeypatch):
    file = write(".mcp.json", {"mcpServers": {"git": GIT}})
    apply("claude-code", servers=["git"])
    (path,) = (home / RECORDS).iterdir()
    record = json.loads(path.read_text())
    del record["project"], record["files"][0]["keys"]
    write(path, record)
    monkeypatch.chdir(home / "bin")
    with pytest.raises(UserError, match="no change to undo"):
        undo_latest(None)
    monkeypatch.chdir(home / "shop")
    undo_latest(None)
    assert servers_in(file) == {"git": GIT}
