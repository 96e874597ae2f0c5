"""`toolpin config`, from a store and from a server."""

import json

import pytest
from typer.testing import CliRunner

from tests.support.scripted_traffic import Log, call, catalog
from tests.support.server import Server
from toolpin.cli import app
from toolpin_collector.errors import UserError


def toolpin(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("config")
    logs = [Log(name).sessions(count, catalog(40), [call("list_orders")]) for name, count in (("desk", 25), ("new", 2))]
    (folder / "log.json").write_text(json.dumps([entry for log in logs for entry in log.entries]))
    assert toolpin("import", folder / "log.json", "--db", folder / "toolpin.duckdb").exit_code == 0
    return folder / "toolpin.duckdb"


def test_the_snippet_alone_is_on_standard_output(store):
    run = toolpin("config", "--agent", "desk", "--db", store)
    scope = {}
    exec(run.stdout, scope)
    assert (run.exit_code, scope["PINS"]) == (0, {"list_orders"})
    assert "new sessions only" in run.stderr


def test_a_server_gives_the_same_config_as_its_store(store):
    local = toolpin("config", "--agent", "desk", "--target", "json", "--json", "--db", store)
    with Server(store.parent) as server:
        remote = toolpin("config", "--agent", "desk", "--target", "json", "--json", "--url", server.url)
    assert remote.stdout == local.stdout
    assert json.loads(json.loads(local.stdout)["snippet"])["pins"] == ["list_orders"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--agent", "new"], "18 more"),
        (["--agent", "desk", "--target", "codex"], "Targets that fit: anthropic, json"),
        (["--agent", "nobody"], "nobody"),
        (["--agent", "desk", "--since", "2099-01-01"], "no traffic from desk"),
    ],
)
def test_nothing_to_paste_is_an_error_that_says_why(store, arguments, reason):
    run = toolpin("config", *arguments, "--db", store)
    assert isinstance(run.exception, UserError)
    assert (run.stdout, reason in str(run.exception)) == ("", True)


def test_wrong_usage_lists_the_choices(store):
    unnamed, mistyped = toolpin("config", "--db", store), toolpin("config", "--target", "claude", "--db", store)
    assert (unnamed.exit_code, mistyped.exit_code) == (2, 2)
    assert "desk and new" in unnamed.stderr
    assert "claude-code" in mistyped.stderr
