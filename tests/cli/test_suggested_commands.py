"""Whatever a message tells its reader to run is a command that toolpin takes."""

import ast
import json
import re
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from tests.support.eventful import Eventful
from toolpin.cli import app

PROJECT = Path(__file__).resolve().parents[2]
ROOT = typer.main.get_command(app)
SUGGESTION = re.compile(r"(?:`|<code>|Next: |go back: )toolpin ([a-z][^`<\n]*)")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def flags_of(words):
    command = ROOT
    for word in words:
        if not hasattr(command, "commands") or word.startswith("-"):
            break
        command = command.commands[word]
    return {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)} | {"--help"}


def messages():
    for folder in ("toolpin", "analysis", "collector", "dashboards"):
        for path in (PROJECT / folder).rglob("*"):
            if path.suffix in (".py", ".html", ".md", ".txt") and SUGGESTION.search(text := path.read_text("utf-8")):
                if path.suffix != ".py":
                    yield text
                    continue
                constants = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
                yield from (each for each in constants if isinstance(each, str))


def test_each_command_in_a_message_exists_and_takes_its_flags():
    suggested = {found for text in messages() for found in SUGGESTION.findall(text)}
    assert len(suggested) > 20
    assert [each for each in suggested if set(FLAG.findall(each)) - flags_of(each.rstrip(".").split())] == []


@pytest.fixture(scope="module")
def old_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    entries = Eventful(days_ago=200, a_day=3).days(2).entries
    (folder / "old.jsonl").write_text("\n".join(map(json.dumps, entries)))
    assert (
        CliRunner().invoke(app, ["import", str(folder / "old.jsonl"), "--db", str(folder / "old.duckdb")]).exit_code
        == 0
    )
    return str(folder / "old.duckdb")


@pytest.mark.parametrize(
    "command",
    [
        "report --format md",
        "report --week 2026-W01",
        "recommend",
        "config",
        "changes",
        "searches",
        "whatif --agent desk --pin list_orders",
        "experiment start --agent desk",
    ],
)
def test_on_old_logs_a_command_suggests_only_flags_that_it_takes(old_store, command):
    done = CliRunner().invoke(app, [*command.split(), "--db", old_store])
    said = f"{done.output} {done.exception or ''}"
    assert "No such option" not in said
    assert set(FLAG.findall(SUGGESTION.sub("", said))) - flags_of(command.split()) == set(), said
