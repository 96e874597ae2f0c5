"""What is written, and into which file."""

import json
import subprocess
import tomllib
from datetime import date

import pytest

from tests.apply.made_up import GIT, USER_FILES, apply, everything_in, servers_in, write
from toolpin_analysis.model.advice import Hold
from toolpin_collector.errors import UserError

CLAUDE, COPILOT, CODEX = USER_FILES.values()


def test_claude_code_is_changed_only_in_the_scope_that_wins(home, monkeypatch):
    everywhere = dict.fromkeys(("git", "docs", "my-memory"), GIT)
    projects = {str(home / "shop"): {"mcpServers": {"git": GIT}}, str(home / "blog"): {"mcpServers": everywhere}}
    state = write(CLAUDE, {"mcpServers": everywhere, "projects": projects})
    shared = write(".mcp.json", {"mcpServers": {"git": GIT, "docs": GIT}})
    monkeypatch.chdir(write("src/a.py", "").parent)
    apply("claude-code", servers=list(everywhere))
    pinned = GIT | {"alwaysLoad": True}
    projects[str(home / "shop")] = {"mcpServers": {"git": pinned}}
    assert json.loads(state.read_text()) == {"mcpServers": everywhere | {"my-memory": pinned}, "projects": projects}
    assert servers_in(shared) == {"git": GIT, "docs": pinned}


@pytest.mark.parametrize("trusted", [True, False])
def test_a_projects_file_counts_for_copilot_and_codex_only_where_it_is_trusted(home, trusted):
    folder = home / ("shop" if trusted else "blog")
    write("~/.copilot/config.json", f'// Managed.\n{{"trustedFolders": ["{folder}"]}}')
    table = '[mcp_servers.git]\ncommand = "g"\n'
    own = [write(COPILOT, {"mcpServers": {"git": GIT}})]
    own.append(write(CODEX, f'{table}[projects."{folder}"]\ntrust_level = "trusted"\n'))
    shared = [write(".github/mcp.json", {"git": GIT}), write(".codex/config.toml", table)]
    apply("copilot", servers=["git"]), apply("codex", servers=["git"])
    assert [file for file in own + shared if "defer" in file.read_text()] == (shared if trusted else own)


@pytest.mark.parametrize(
    ("host", "variable", "name"),
    [("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"), ("copilot", "COPILOT_HOME", "mcp-config.json")],
)
def test_a_moved_home_is_followed(home, monkeypatch, host, variable, name):
    monkeypatch.setenv(variable, str(home / "moved"))
    usual, moved = (write(path, {"mcpServers": {"git": GIT}}) for path in (USER_FILES[host], f"~/moved/{name}"))
    apply(host, servers=["git"])
    assert servers_in(usual)["git"] == GIT != servers_in(moved)["git"]


def test_the_switch_goes_where_it_is_set_or_else_to_the_scope_of_the_advice(home):
    apply("claude-code", strategy="load_all", for_user=True)
    own = home / ".claude/settings.json"
    assert json.loads(own.read_text()) == {"env": {"ENABLE_TOOL_SEARCH": "false"}}
    apply("claude-code", current_strategy="load_all")
    assert json.loads(own.read_text()) == {"env": {"ENABLE_TOOL_SEARCH": "true"}}
    assert not (home / "shop/.claude").exists()


def test_codex_keeps_the_files_spelling_and_its_other_surfaces():
    text = '[mcp_servers.my-memory]\ncommand = "m"\nomit_tools_from = ["code_mode"]\n'
    file = write(CODEX, text)
    assert apply("codex", servers=["my_memory"])
    assert file.read_text() == text.replace('"code_mode"', '"code_mode", "deferred"')
    assert apply("codex", current_servers=["my_memory"])
    assert file.read_text() == text


def test_a_codex_server_in_two_files_is_changed_where_the_key_is_and_never_copied(home, capsys):
    trust = f'[projects."{home / "shop"}"]\ntrust_level = "trusted"\n'
    own = write(CODEX, f'{trust}[mcp_servers.git]\ncommand = "g"\nomit_tools_from = ["deferred"]\n')
    shared = write(".codex/config.toml", "[mcp_servers.git]\nrequired = true\n")
    assert not apply("codex", single_pins={"git": ["log"]})
    assert "git has settings in several files" in capsys.readouterr().out
    assert apply("codex", current_servers=["git"])
    assert own.read_text().endswith("omit_tools_from = []\n") and shared.read_text().count("\n") == 2


def test_codex_loads_everything_by_pinning_every_server():
    file = write(CODEX, "".join(f'[mcp_servers.{name}]\ncommand = "c"\n' for name in ("git", "docs", "my-memory")))
    assert apply("codex", strategy="load_all")
    tables = tomllib.loads(file.read_text())["mcp_servers"].values()
    assert [table["omit_tools_from"] for table in tables] == [["deferred"]] * 3


def test_the_wrapper_is_added_once_and_taken_away_again(home):
    own, shared = write(CLAUDE, {"mcpServers": {"git": GIT}}), write(".mcp.json", {"mcpServers": {"docs": GIT}})
    apply("claude-code", single_pins={"git": ["log"], "docs": ["find"]})
    apply("claude-code", single_pins={"git": ["log", "diff"], "docs": ["find"]})
    arguments = ["--tool=diff", "--tool=log", "--", "git-mcp", *GIT["args"]]
    assert servers_in(own)["git"] == GIT | {"command": str(home / "bin/toolpin-always-load"), "args": arguments}
    assert servers_in(shared)["docs"]["command"] == "toolpin-always-load"  # no path of one person's machine
    apply("claude-code", servers=["git"])
    assert servers_in(own) | servers_in(shared) == {"git": GIT | {"alwaysLoad": True}, "docs": GIT}


@pytest.mark.parametrize("before", [True, False])
def test_single_pins_leave_no_always_load_which_would_override_them(before):
    file = write(CLAUDE, {"mcpServers": {"git": GIT | {"alwaysLoad": before}}})
    assert apply("claude-code", single_pins={"git": ["log"]}, current_servers=["git"] * before)
    assert servers_in(file)["git"].keys() == GIT.keys()


def test_a_tool_that_its_server_marks_is_released():
    file = write(CLAUDE, {"mcpServers": {"git": GIT, "docs": GIT}})
    assert apply("claude-code", current_single_pins={"git": ["log"]})
    assert servers_in(file) == {"git": GIT | {"alwaysLoad": False}, "docs": GIT}


@pytest.fixture
def worktree(home, monkeypatch):
    for words in ("init", "commit --allow-empty -m first", "worktree add ../fix"):
        git = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        subprocess.run([*git, *words.split()], check=True, capture_output=True)
    monkeypatch.chdir(home / "fix")


def test_a_worktree_has_the_servers_of_its_main_checkout(home, worktree):
    servers = {"mcpServers": {"git": GIT}}
    file = write(CLAUDE, {**servers, "projects": {str(home / "shop"): servers}})
    assert apply("claude-code", servers=["git"])
    assert servers_in(file) == {"git": GIT} and "alwaysLoad" in file.read_text()


def test_the_main_checkouts_switch_wins_over_a_worktrees(home, worktree):
    off = {"env": {"ENABLE_TOOL_SEARCH": "false"}}
    files = [write(home / each / ".claude/settings.local.json", off) for each in ("shop", "fix")]
    assert apply("claude-code", current_strategy="load_all")
    assert ['"true"' in file.read_text() for file in files] == [True, False]


def test_a_second_entry_turns_on_no_tool_that_was_off():
    limited = GIT | {"tools": ["log", "diff"], "excludeTools": ["push"]}
    file = write(COPILOT, {"mcpServers": {"git": limited}})
    apply("copilot", single_pins={"git": ["log"]})
    assert servers_in(file) == {
        "git": limited | {"excludeTools": ["push", "log"]},
        "git_pinned": GIT | {"tools": ["log"], "deferTools": "never"},
    }
    apply("copilot", current_single_pins={"git": ["log"]})
    assert servers_in(file) == {"git": limited}


@pytest.mark.parametrize(
    ("host", "entries", "cause"),
    [
        ("claude-code", {"git": {"type": "http", "url": "https://example.com"}}, "git is a remote server"),
        ("claude-code", {}, "git is not defined in"),
        ("claude-code", {"git": GIT | {"args": "a b"}}, "args that is not a list"),
        ("copilot", {"git": GIT | {"tools": ["diff"]}}, "has log turned off"),
        ("copilot", {"git": GIT, "git_pinned": {"command": "other"}}, "git and git_pinned differ"),
    ],
)
def test_a_pin_that_cannot_be_written_is_named_and_holds_back_the_switch(home, capsys, host, entries, cause):
    file = write(USER_FILES[host], {"mcpServers": {**entries, "docs": GIT}})
    assert not apply(host, servers=["docs"], single_pins={"git": ["log"]}, current_strategy="load_all")
    written = servers_in(file)
    assert written.pop("docs") != GIT and written == entries
    assert cause in capsys.readouterr().out and not list(home.rglob("settings*.json"))


def test_applying_twice_changes_nothing_more(home, capsys):
    write(COPILOT, {"mcpServers": {"git": GIT, "docs": GIT}})
    verdict = {"servers": ["docs"], "single_pins": {"git": ["log"]}, "current_strategy": "load_all"}
    apply("copilot", **verdict)
    before = everything_in(home)
    assert apply("copilot", **verdict)
    assert everything_in(home) == before and "follow this advice already" in capsys.readouterr().out


def test_only_advice_to_change_now_is_written(home):
    write(COPILOT, {"mcpServers": {"git": GIT}})
    before = everything_in(home)
    assert apply("copilot", servers=["git"], change=False)
    with pytest.raises(UserError, match="on hold until 2099-01-01"):
        apply("copilot", servers=["git"], hold=Hold(date(2099, 1, 1), None))
    with pytest.raises(UserError, match="no verdict yet"):
        apply("copilot", strategy="unknown", change=False)
    assert everything_in(home) == before
