"""A store that holds only old logs, on the pages and in the commands that look inside it."""

import re
from contextlib import closing

import pytest

from tests.support.command import toolpin, write_log
from tests.support.fleet import sessions
from toolpin.server.service import Service
from toolpin.settings import Settings
from toolpin.views.pages import site
from toolpin_collector.store import Store


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    early, late = sessions("early", 22, first_day=90, last_day=85), sessions("late", 22, first_day=65, last_day=60)
    write_log(folder / "log.jsonl", early.entries + late.entries)
    assert toolpin(folder, "import", "log.jsonl").returncode == 0
    return folder


@pytest.mark.parametrize("command", [["tools"], ["sql", "SELECT count(*) FROM sessions"]])
def test_a_command_names_a_date_that_reaches_the_traffic(folder, command):
    refused = toolpin(folder, *command)
    assert refused.returncode == 1
    suggested = re.search(r"--since [\d-]+", refused.stderr)[0].split()
    assert re.search(r"\b44\b", toolpin(folder, *command, *suggested).stdout)


def test_an_agent_that_gets_no_analysis_of_its_own_still_has_its_verdict(folder, monkeypatch):
    monkeypatch.setattr(site, "_MOST_EARLIER_ENDS", 0)
    with Store(folder / "toolpin.duckdb") as store, closing(Service(store, Settings())) as service:
        service.analyze()
        agents = site.Site(service).report().agents
    assert {each.agent: each.lead.state for each in agents} == {"early": "change", "late": "change"}
