"""What a command may not do with a folder's settings, a proxy, or a name from a log."""

import json
import logging
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from tests.support.command import toolpin
from tests.support.scripted_traffic import Log, call, catalog
from toolpin.backend import open_backend
from toolpin.cli import app
from toolpin.server.access import check_binding
from toolpin.server.logs import _TextFormatter
from toolpin.settings import load_settings
from toolpin_collector.errors import UserError
from toolpin_collector.loopback import exempt_from_proxy, is_this_machine


class Listener(HTTPServer):
    """Keeps each request's token, and refuses it with `detail`."""

    def __init__(self):
        self.tokens, self.detail = [], "no"
        listener = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                listener.tokens.append(self.headers["Authorization"])
                self.send_response(400)
                self.end_headers()
                self.wfile.write(f'{{"detail": "{listener.detail}"}}'.encode())

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


@pytest.fixture
def listen(request, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")})
    (tmp_path / "clone").mkdir()
    monkeypatch.chdir(tmp_path / "clone")

    def start():
        listener = Listener()
        request.addfinalizer(listener.server_close)
        request.addfinalizer(listener.shutdown)
        return listener

    return start


def failure(url=None):
    with pytest.raises(UserError) as refusal, open_backend(load_settings(), None, url) as backend:
        backend.recommend()
    return str(refusal.value)


def test_a_folders_file_chooses_neither_the_server_nor_the_secret_until_it_is_named(listen, tmp_path):
    server = listen()
    (tmp_path / "secret").write_text("private")
    (tmp_path / "clone/toolpin.toml").write_text(f'url = "{server.url}"\nread_token_file = "../secret"\nmax_pins = 2')
    assert "sets url" in failure() and "sets read_token_file" in failure(server.url)
    os.environ["TOOLPIN_READ_TOKEN"] = "mine"
    assert "TOOLPIN_CONFIG" in failure() and server.tokens == []
    assert load_settings().max_pins == 2
    assert load_settings(serving=True).tokens("read") == [b"mine", b"private"]

    del os.environ["TOOLPIN_READ_TOKEN"]
    os.environ["TOOLPIN_CONFIG"] = "toolpin.toml"
    assert "answered 400" in failure() and server.tokens == ["Bearer private"]


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('db = "../elsewhere.duckdb"', "sets db"),
        ('db = "way-out/elsewhere.duckdb"', "sets db"),
        ('db = "data/own.duckdb"', "no store at data/own.duckdb"),
        ('_secrets_dir = ".."', "no such setting"),
        ('_env_file = "../.env"', "no such setting"),
    ],
)
def test_a_folders_file_reaches_no_other_folder(listen, tmp_path, line, says):
    (tmp_path / "clone/way-out").symlink_to(tmp_path)
    (tmp_path / "clone/toolpin.toml").write_text(line)
    assert says in failure()


def test_a_folders_file_sends_no_records_to_a_cluster(listen, tmp_path):
    (tmp_path / "clone/toolpin.toml").write_text('parquet = ["."]\nspark = "local[1]"')
    with pytest.raises(UserError, match="sets spark"), open_backend(load_settings(), None, None, only_analyses=True):
        pass


def test_loopback_is_reached_without_the_proxy(listen):
    server, proxy = listen(), listen()
    os.environ.update(HTTP_PROXY=proxy.url, ALL_PROXY=proxy.url, NO_PROXY="corp.example", TOOLPIN_READ_TOKEN="mine")
    failure(server.url)
    failure(server.url.replace("127.0.0.1", "localhost"))
    assert (server.tokens, proxy.tokens) == (["Bearer mine"] * 2, [])
    exempt_from_proxy("collector.example")
    assert os.environ["no_proxy"] == "corp.example,127.0.0.1,localhost"


def test_every_spelling_of_this_machine_is_known():
    here = ("127.0.0.2", "127.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "LocalHost.", "toolpin.localhost")
    assert all(map(is_this_machine, here))
    assert not any(map(is_this_machine, ("192.0.2.1", "localhost.example", "127.0.0.1.example", "notlocalhost", "")))


def test_an_error_cannot_steer_the_terminal(listen, tmp_path):
    server = listen()
    server.detail = r"model \u001b]0;title\u0007\u009b2J\r\nDone."
    printed = toolpin(tmp_path, "recommend", "--url", server.url).stderr
    assert printed.endswith("model \\x1b]0;title\\x07\\x9b2J\\r\n  Done.\n")


def test_a_name_cannot_steer_or_forge_the_log():
    record = logging.makeLogRecord({"msg": "Stopped %s.", "args": ("a\x1b[2J\nINFO b",)})
    assert _TextFormatter().format(record) == "Stopped a\\x1b[2J\n  INFO b."


def test_no_output_passes_on_the_escapes_in_a_logged_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = "\n".join(map(json.dumps, Log("desk").sessions(24, catalog(40), [call("list_orders")]).entries))
    for name in ("list_orders", "claude-sonnet-4-6"):
        log = log.replace(name, name + r"\u001b[2J\u009b2J")
    (tmp_path / "log.jsonl").write_text(log)
    CliRunner().invoke(app, ["import", "log.jsonl"])
    for command in (
        "recommend --details",
        "recommend --json",
        "config",
        "config --json",
        "report --format md",
        "report --json",
    ):
        printed = CliRunner().invoke(app, command.split(), color=True).output
        assert "2J" in printed and not {"\x1b", "\x9b"} & set(printed), command


def test_the_demo_takes_no_token_file_from_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("toolpin.cli.demonstration.serve_fleet", check_binding)
    (tmp_path / "toolpin.toml").write_text('read_token_file = "../secret"')
    assert "TOOLPIN_CONFIG" in str(CliRunner().invoke(app, ["demo", "--serve"]).exception)
