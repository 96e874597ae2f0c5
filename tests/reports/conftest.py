import json
import shutil
from contextlib import closing
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from tests.reports.made_up import AWKWARD_AGENT, KOREAN, SCRIPT
from tests.reports.receivers import Mailbox, Webhook
from toolpin.cli import app
from toolpin.demo.fleet import fleet_exchanges

RENAMED = {
    "support-assistant": AWKWARD_AGENT,
    "mcp__helpdesk__get_ticket": SCRIPT,
    "mcp__crm__get_customer": KOREAN,
}


@pytest.fixture
def mailbox():
    with closing(Mailbox()) as mailbox:
        yield mailbox


@pytest.fixture
def webhook():
    with closing(Webhook()) as webhook:
        yield webhook


@pytest.fixture(scope="session")
def traffic():
    """A third of three demo agents' sessions, as JSON Lines. One agent and two tools have awkward names."""
    chosen = ("support-assistant", "incident-responder", "onboarding-guide")
    entries = list(fleet_exchanges(datetime.now(UTC), only=chosen))
    sessions = set(list(dict.fromkeys(entry["session"] for entry in entries))[::3])
    lines = "".join(json.dumps(entry) + "\n" for entry in entries if entry["session"] in sessions)
    for usual, awkward in RENAMED.items():
        assert usual in lines
        lines = lines.replace(usual, awkward)
    return lines


@pytest.fixture(scope="session")
def filled_store(traffic, tmp_path_factory):
    """Copy it before use."""
    folder = tmp_path_factory.mktemp("store")
    (folder / "traffic.jsonl").write_text(traffic, encoding="utf-8")
    arguments = ["import", str(folder / "traffic.jsonl"), "--db", str(folder / "filled.duckdb")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    return folder / "filled.duckdb"


@pytest.fixture
def store(filled_store, tmp_path):
    return shutil.copy(filled_store, tmp_path / "toolpin.duckdb")
