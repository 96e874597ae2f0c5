"""A settings file keeps everything that the advice does not change, and --undo gives back its bytes."""

import codecs
import json
import os
import tomllib

import pytest
import tomlkit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.apply.made_up import GIT, SECRET, USER_FILES, apply, everything_in, servers_in, write
from toolpin.client_settings.dialogue import undo_latest
from toolpin.client_settings.files import SettingsFile
from toolpin_collector.errors import UserError
from toolpin_collector.mcp_catalog.settings_text import MAX_BYTES

COPILOT, CODEX = USER_FILES["copilot"], USER_FILES["codex"]
# The lines that start with + are those that pinning docs adds.
JSON_DIFF = """\
 // Mine. "Quoted", with a } in it.
 {
 \t"mcpServers": {
 \t\t/* first */ "git": {"command": "git-mcp", "url": "http://x//y"},
 \t\t"docs": {
 \t\t\t"command": "d\\u00f6cs é", // the new one
+\t\t\t"deferTools": "never",
 \t\t},
 \t},
 \t"size": 1.50
 }
"""
TOML_DIFF = """\
 model = 'gpt-5.5'  # for now
 [mcp_servers.docs] # the new one
 command   = "döcs"
+omit_tools_from = ["deferred"]
 
 [mcp_servers.docs.env]
 A = "1"
 
 # Not this one.
 [mcp_servers.git]
 command = "git-mcp"
"""  # noqa: W293
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("host", "diff"), [("copilot", JSON_DIFF), ("codex", TOML_DIFF)], ids=["json", "toml"])
def test_only_the_advised_line_is_added(host, diff, save):
    old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] in kept) for kept in (" ", " +"))
    file = write(USER_FILES[host], save(old))
    assert apply(host, servers=["docs"])
    assert file.read_bytes() == save(new)
    undo_latest(None)
    assert file.read_bytes() == save(old)


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = {git = {command = "g", env = {A = "1"}}}\n',
        '[mcp_servers]\ngit = {command = "g", env = {A = "1"}}\n[other]\nb = 1\n',
        '[mcp_servers]\ngit.command = "g"\ngit.env.A = "1"\nx.command = "x"\n',
        'mcp_servers.git.command = "g"\nmcp_servers.git.env.A = "1"\nmodel = "m"\n[other]\nb = 1\n',
        '[mcp_servers.git]\ncommand = "g"\n[other]\nb = 1\n[mcp_servers.git.env]\nA = "1"\n',
        '[mcp_servers.x]\ncommand = "x"\n[other]\nb = 1\n[mcp_servers."git"]\ncommand = "g"\nenv = {A = "1"}\n',
    ],
)
def test_any_way_to_write_a_toml_table_can_be_listed_twice_and_released(text):
    file = write(CODEX, text)
    expected = tomllib.loads(text)
    git = expected["mcp_servers"]["git"]
    expected["mcp_servers"]["git_pinned"] = git | {"enabled_tools": ["log"], "omit_tools_from": ["deferred"]}
    git["disabled_tools"] = ["log"]
    apply("codex", single_pins={"git": ["log"]})
    assert tomllib.loads(file.read_text()) == expected
    apply("codex", current_single_pins={"git": ["log"]})
    assert tomllib.loads(file.read_text()) == tomllib.loads(text)
    undo_latest(None), undo_latest(None)
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("host", "text"),
    [
        ("claude-code", '{"mcpServers": {"git": {"command": "/home/josé/git"}}}'),
        ("claude-code", r'{"mcpServers": {"git": {"command": "/home/jos\u00e9/git"}}}'),
        ("copilot", '{"mcpServers": {"git": {"command": "/home/josé/git"}}}'),
        ("codex", "[mcp_servers.git]\ncommand = 'C:\\Tools\\mcp\\git.exe'\n"),
    ],
)
def test_a_path_with_accents_or_backslashes_can_be_pinned_and_released(host, text):
    file = write(USER_FILES[host], text)
    assert apply(host, single_pins={"git": ["log"]}) and apply(host, current_single_pins={"git": ["log"]})
    undo_latest(None), undo_latest(None)
    assert file.read_text() == text


def test_a_comment_that_would_be_lost_stops_the_change():
    text = '[mcp_servers.git]\ncommand = "g"\nomit_tools_from = [\n  "deferred",  # for speed\n]\n'
    file = write(CODEX, text)
    with pytest.raises(UserError, match="Move any comment"):
        apply("codex", current_servers=["git"])
    assert file.read_text() == text


def test_a_comment_below_a_removed_table_stays():
    text, later = '[mcp_servers.git]\ncommand = "g"\n', '# git\n[mcp_servers.docs]\ncommand = "d"\n'
    file = write(CODEX, text)
    apply("codex", single_pins={"git": ["log"]})
    write(CODEX, f"{file.read_text()}\n{later}")
    apply("codex", current_single_pins={"git": ["log"]})
    assert file.read_text() == f"{text}\n{later}"


_WORDS = st.sampled_from(["a", "b", "c d", "//", "/*", ",}", '"\\', "é😀", "#", "x.y"])
_VALUES = st.recursive(
    _WORDS | st.booleans() | st.lists(_WORDS, max_size=4),
    lambda each: st.dictionaries(_WORDS, each, max_size=3),
    max_leaves=4,
)
_DOCUMENTS = st.dictionaries(_WORDS, _VALUES, max_size=4)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(old=_DOCUMENTS, new=_DOCUMENTS, indent=st.sampled_from([None, 0, 4]))
def test_any_json_can_be_edited_into_any_other(old, new, indent):
    file = SettingsFile(write("any.json", "// Mine.\n" + json.dumps(old, indent=indent)))
    file.data = new
    assert json.loads(file.edited().decode().removeprefix("// Mine.\n")) == new


def test_the_mode_the_owner_and_a_symlink_stay(home):
    real = write("~/dotfiles/mcp.json", {"mcpServers": {"git": GIT}})
    real.chmod(0o640)
    if os.getuid() == 0:
        os.chown(real, 12345, 54321)
    link, before = home / ".copilot/mcp-config.json", real.stat()
    link.parent.mkdir()
    link.symlink_to(real)
    apply("copilot", servers=["git"])
    after = real.stat()
    assert link.is_symlink() and servers_in(real)["git"]["deferTools"] == "never"
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert list(real.parent.iterdir()) == [real]


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (COPILOT, f'{{"mcpServers": {{\n"git": {SECRET}}}}}', r"not valid JSON \(Expecting value: line 2 column 8\)"),
        (COPILOT, f'["{SECRET}"]', "does not hold a JSON object"),
        (COPILOT, "{}".encode("utf-16"), "not UTF-8"),
        (COPILOT, "[" * 100_000, "nested too deeply"),
        (CODEX, f"[{SECRET}]\n[{SECRET}]\n", r"not valid TOML \(Cannot declare .* twice \(at line 2"),
        (CODEX, f'a = {{{SECRET} = 1, "{SECRET}" = 2}}\n', r"not valid TOML \(Duplicate inline table key"),
    ],
    ids=["json", "list", "utf-16", "deep", "table twice", "key twice"],
)
def test_a_file_that_cannot_be_parsed_is_left_alone_and_not_quoted(home, path, content, cause):
    file, before = write(path, content), everything_in(home)
    with pytest.raises(UserError, match=cause) as refusal:
        apply("copilot" if path == COPILOT else "codex", servers=["git"], current_strategy="load_all")
    assert str(file) in str(refusal.value) and SECRET not in str(refusal.value)
    assert everything_in(home) == before


def test_a_huge_file_is_refused():
    os.truncate(write(COPILOT, ""), MAX_BYTES + 1)
    with pytest.raises(UserError, match="larger than 64 MiB"):
        apply("copilot", servers=["git"])


def test_no_file_is_written_unless_all_can_be(home, monkeypatch):
    write(COPILOT, {"mcpServers": {"git": GIT}})
    before, flushes = everything_in(home / ".copilot"), iter([True, True, False])

    def flush_until_the_disk_is_full(_):
        if not next(flushes):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", flush_until_the_disk_is_full)
    with pytest.raises(UserError, match="No space left"):
        apply("copilot", servers=["git"], current_strategy="load_all")
    assert everything_in(home / ".copilot") == before
    with pytest.raises(UserError, match="no change to undo"):
        undo_latest(None)


def test_a_file_that_changes_while_the_question_is_open_is_not_overwritten(monkeypatch):
    file = write(COPILOT, {"mcpServers": {"git": GIT}})
    monkeypatch.setattr("typer.confirm", lambda _: write(COPILOT, "{}"))
    with pytest.raises(UserError, match="has just changed"):
        apply("copilot", yes=False, servers=["git"])
    assert file.read_text() == "{}"


def test_undo_refuses_after_its_own_key_changed_and_touches_no_file(home):
    write(COPILOT, {"mcpServers": {"git": GIT}})
    apply("copilot", servers=["git"], current_strategy="load_all")
    write("~/.copilot/settings.json", {"toolSearch": "auto", "theme": "dark"})
    before = everything_in(home)
    with pytest.raises(UserError, match=r"(?s)settings.json, toolSearch has changed since.*\+  \W?deferTools"):
        undo_latest(None)
    assert everything_in(home) == before


def test_undo_removes_what_was_created_and_can_pick_a_client(home):
    before = everything_in(home / "shop")
    apply("claude-code", strategy="load_all")
    apply("copilot", strategy="load_all")
    assert json.loads((home / "shop/.claude/settings.local.json").read_text()) == {
        "env": {"ENABLE_TOOL_SEARCH": "false"}
    }
    undo_latest("claude-code")
    assert everything_in(home / "shop") == before
    assert json.loads((home / ".copilot/settings.json").read_text()) == {"toolSearch": False}


@pytest.mark.parametrize("host", USER_FILES)
def test_no_secret_is_printed_or_stored_through_a_series_of_changes(home, host, capsys):
    git = GIT | {"command": SECRET, "headers": {SECRET: SECRET}, "url": f"https://a:{SECRET}@example.com"}
    content = tomlkit.dumps({"mcp_servers": {"git": git}}) if host == "codex" else {"mcpServers": {"git": git}}
    file, versions = write(USER_FILES[host], content), []
    steps = [{"single_pins": {"git": ["log"]}}, {"single_pins": {"git": ["diff"]}}, {"servers": ["git"]}, {}]
    for verdict in steps:
        versions.append(file.read_bytes())
        apply(host, **verdict)
    records = [record.read_text() for record in (home / ".local/state/toolpin/undo").iterdir()]
    assert len(records) == len(steps) and "hunter2" not in "".join([*records, *capsys.readouterr()])
    while versions:
        undo_latest(None)
        assert file.read_bytes() == versions.pop()
