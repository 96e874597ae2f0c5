from importlib.metadata import version

import pytest

from tests.support.command import json_of, toolpin, write_log
from tests.support.fleet import sessions
from tests.support.scripted_traffic import catalog
from tests.support.searching_desk import INVOICES, ORDERS, SESSIONS, TICKETS, searching_desk
from toolpin.cli import COMMANDS_BY_JOB


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    loading = sessions("till", 4, first_day=5, last_day=4, tools=catalog(12, server="shop"), used=[ORDERS])
    write_log(folder / "log.jsonl", searching_desk().entries + loading.entries)
    return folder


def test_the_counts_are_those_of_the_traffic_and_add_up_over_agents(folder):
    listed = json_of(toolpin(folder, "tools", "log.jsonl", "--json"))
    tools = {each["tool"]: each for each in listed["tools"]}
    assert list(tools)[:3] == [TICKETS, ORDERS, INVOICES] and listed["sessions"] == SESSIONS + 4
    counts = {
        name: [tools[name][key] for key in ("calls", "sessions", "searches", "failed")] for name in list(tools)[:3]
    }
    assert counts == {TICKETS: [32, 24, 0, 0], ORDERS: [28, 28, 24, 0], INVOICES: [8, 8, 8, 8]}
    assert (tools[TICKETS]["trend"], tools[ORDERS]["trend"]) == (
        {"earlier": 7, "later": 14},
        {"earlier": 7, "later": 11},
    )
    assert tools[ORDERS]["agents"] == ["helpdesk", "till"]

    (server,) = listed["servers"]
    searching, loading = server["used_by"]
    assert [(each["agent"], each["loaded_tools"]) for each in (searching, loading)] == [("helpdesk", 1), ("till", 12)]
    # Each of till's sessions writes the definitions to the cache once, at $3.75 a million, and reads them once.
    assert loading["cost_usd"]["value"] == pytest.approx(loading["loaded_tokens"]["value"] * 4.05e-6, rel=0.05)
    assert 0 < searching["cost_usd"]["value"] < loading["cost_usd"]["value"]


def test_a_few_days_have_no_trend_and_a_servers_owner_sees_each_agent(folder):
    alone = toolpin(folder, "tools", "log.jsonl", "--agent", "till", "--top", 2).stdout
    assert "till called 1 of 12 tools" in alone and "Trend" not in alone and "Add --top 12" in alone
    users = toolpin(folder, "tools", "log.jsonl", "--server", "shop").stdout.partition("Most used")[0]
    assert "1 of 12" in users and "12 of 12" in users and "about $" in users


def test_an_unknown_server_is_refused_with_those_that_exist(folder):
    done = toolpin(folder, "tools", "log.jsonl", "--server", "shoe")
    assert (done.returncode, "the servers are shop" in done.stderr) == (1, True)


def test_the_version_is_printed_and_the_help_is_grouped_by_job(tmp_path):
    assert toolpin(tmp_path, "--version").stdout == f"toolpin {version('toolpin')}\n"
    shown = toolpin(tmp_path, "--help").stdout
    assert all(f"{job}:" in shown for job in COMMANDS_BY_JOB)
    assert "  tools " in shown.partition("Look inside:")[2].partition("\n\n")[0]
