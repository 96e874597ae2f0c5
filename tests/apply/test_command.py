"""`toolpin apply` from logs to settings, and whose advice it takes."""

import shlex
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.apply.made_up import GIT, SECRET, advised, write
from tests.reports.made_up import agent, result
from tests.support.client_logs import ISSUE, attaches, hears, says
from tests.support.command import toolpin, write_log
from tests.support.exchanges import references, use
from tests.support.exchanges import result as answer
from toolpin.client_settings.choice import Choice, choose_agent
from toolpin.client_settings.dialogue import apply_advice
from toolpin_analysis.model.advice import SharedAdvice
from toolpin_collector.errors import UserError
from toolpin_collector.readers.options import ReadOptions


def searching_session(number):
    start = number * 3600
    lines = [
        hears(start),
        attaches(start, "deferred_tools_delta", addedNames=[ISSUE], removedNames=[]),
        says(start + 5, f"a{number}", use("ToolSearch", f"s{number}", query="issue")),
        hears(start + 5, answer(f"s{number}", references(ISSUE))),
        says(start + 7, f"b{number}", use(ISSUE, f"c{number}")),
        hears(start + 8, answer(f"c{number}")),
        says(start + 9, f"c{number}"),
    ]
    return [line | {"sessionId": f"session-{number}"} for line in lines]


@pytest.fixture
def settings(home):
    """Every session searches for the one tool that there is, so the advice is to load everything."""
    for number in range(25):
        write_log(write(f"~/.claude/projects/shop/{number}.jsonl", ""), searching_session(number))
    return write(".claude/settings.json", {"env": {"ENABLE_TOOL_SEARCH": "auto", "TOKEN": SECRET}})


def run(*arguments, stdin=""):
    return toolpin(Path.cwd(), *arguments, stdin=stdin)


def test_the_next_step_shows_a_diff_and_writes_it_only_on_a_yes(settings):
    before = settings.read_bytes()
    command = shlex.split(run("analyze", "--from", "claude-code").stdout.splitlines()[-1])[2:]
    assert command == ["apply", "--from", "claude-code", "--agent", "shop"]
    for answer_typed in ("", "n\n"):
        asked = run(*command, stdin=answer_typed)
        assert f"+++ {settings}" in asked.stdout and "ENABLE_TOOL_SEARCH" in asked.stdout and SECRET not in asked.stdout
        assert (asked.returncode, "--yes" in asked.stderr, settings.read_bytes()) == (1, True, before)
    assert run(*command, stdin="y\n").returncode == 0
    assert settings.read_bytes() == before.replace(b"auto", b"false")
    assert (run("apply", "--undo").returncode, settings.read_bytes()) == (0, before)
    assert sorted(path.name for path in Path.cwd().iterdir()) == [".claude", ".git"]


def test_it_works_from_a_store_and_asks_for_a_client_without_one(settings):
    lost = run("apply", "--yes")
    assert (lost.returncode, "--from" in lost.stderr) == (2, True)
    run("import", "--from", "claude-code")
    assert run("apply", "--yes", "--since", "2026-01-01").returncode == 0
    assert '"false"' in settings.read_text()


def chosen(*agents, name=None, client=None):
    choice = choose_agent(result(*agents), name, client, Path.cwd(), ReadOptions())
    return choice.agent.agent, choice.for_user


def test_the_folder_or_its_repository_picks_the_agent(home):
    shop, blog = advised("codex"), advised("codex", "blog")
    assert chosen(blog, shop, advised("codex", "shop/explore")) == ("shop", False)
    assert chosen(blog, shop, name="blog") == ("blog", False)
    assert chosen(blog) == ("blog", True)
    for words in (["init", "--quiet"], ["remote", "add", "origin", "git@example.com:acme/blog.git"]):
        subprocess.run(["git", *words], check=True, capture_output=True)
    assert chosen(blog, shop) == ("blog", False)


def test_shared_settings_take_the_shared_advice():
    shared = SharedAdvice("user", ["blog", "shop"], "blog", 40)
    assert chosen(advised("codex", shared=shared), advised("codex", "blog", shared)) == ("blog", True)


@pytest.mark.parametrize("shared", [None, SharedAdvice("user", ["blog", "wiki"], "blog", 40)])
def test_advice_from_other_projects_leaves_this_projects_files_alone(shared):
    own, project = (write(path, {"mcpServers": {"git": GIT}}) for path in ("~/.claude.json", ".mcp.json"))
    blog = advised("claude-code", "blog", shared, servers=["git"])
    assert apply_advice(choose_agent(result(blog), None, None, Path.cwd(), ReadOptions()), Path.cwd(), True)
    assert ["alwaysLoad" in file.read_text() for file in (own, project)] == [True, False]


def test_it_never_guesses_between_agents():
    twins = [advised(host, f"shop@{host}", aliases=["shop"]) for host in ("codex", "copilot")]
    assert chosen(*twins, client="copilot") == ("shop@copilot", False)
    with pytest.raises(UserError, match=r"Several agents .* shop@codex and shop@copilot"):
        chosen(*twins)
    with pytest.raises(UserError, match=r"No agent is named after this folder.* a and b"):
        chosen(advised("codex", "a"), advised("codex", "b"))
    with pytest.raises(UserError, match="no traffic from a coding client"):
        chosen(agent("shop"))


def test_a_second_cohorts_advice_is_named_and_can_be_chosen(home, capsys):
    keeps = advised("claude-code", change=False, strategy="search")
    changes = replace(advised("claude-code", strategy="load_all").lead, model="small")
    choice = Choice(replace(keeps, cohorts=[keeps.lead, changes]), False, [])
    assert apply_advice(choice, Path.cwd(), True) and not list(Path.cwd().glob(".claude/*"))
    assert "On small: " in capsys.readouterr().out
    assert apply_advice(choice, Path.cwd(), True, model="small") and list(Path.cwd().glob(".claude/*"))
