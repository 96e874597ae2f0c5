"""Many developers' small projects get one answer, a config for managed settings, and a count of the rollout."""

import json

import pytest
import tomlkit

from tests.support.coding_sessions import DEFERRED, analysed, claude_session, codex_session, listings
from tests.support.exchanges import jsonl
from toolpin.cli import main
from toolpin_analysis.configs import config_for

GIT = [name for name in DEFERRED if "my-git" in name]
PROJECTS = 12


def session(number, pinned=False):
    tool, folder = GIT[number % len(GIT)], f"/home/dev{number % 5}/src/service-{number % PROJECTS}"
    if pinned:
        return claude_session(number, [tool], folder, [name for name in DEFERRED if name not in GIT])
    return claude_session(number, [f"?{tool}", tool], folder)


@pytest.fixture(scope="module")
def rolling_out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laptops")
    return folder, analysed(folder, [session(n, pinned=n >= 36 and n % 3 == 0) for n in range(48)], listings())


def test_small_projects_of_many_people_get_one_verdict(rolling_out):
    (lead,) = (each for each in rolling_out[1].values() if each.verdict.change)
    assert (lead.shared.scope, len(lead.shared.agents), lead.shared.sessions) == ("company", PROJECTS, 48)
    assert lead.verdict.servers == ["my-git"]
    assert (lead.cohorts[0].adoption.on_advice, lead.cohorts[0].adoption.sessions) == (4, 48)
    assert [each.agent for each in rolling_out[1].values() if each.saving] == [lead.agent]


def test_their_first_config_is_for_managed_settings(rolling_out):
    config = next(each.configs[0] for each in rolling_out[1].values() if each.configs)
    assert (config.target, config.files[0].path) == ("managed", "/etc/claude-code/managed-settings.json")
    assert json.loads(config.snippet)["managedMcpServers"]["my-git"]["alwaysLoad"] is True


def printed(capsys, monkeypatch, *words):
    monkeypatch.setattr("sys.argv", ["toolpin", *map(str, words)])
    with pytest.raises(SystemExit):
        main()
    return capsys.readouterr().out


def test_the_terminal_gives_one_short_answer(rolling_out, capsys, monkeypatch):
    text = printed(capsys, monkeypatch, "analyze", rolling_out[0])
    assert len(text.splitlines()) <= 12
    assert "and 11 more projects: Pin 1 server." in text
    assert "4 of 48 sessions since" in text
    assert text.rstrip().endswith("--print-config")


def test_projects_with_nothing_to_act_on_share_a_row(tmp_path, capsys, monkeypatch):
    for n in range(6):
        (tmp_path / f"{n}.jsonl").write_bytes(jsonl(claude_session(n, ["Bash"], f"/home/dev{n}/app{n}", ["WebFetch"])))
    rows = printed(capsys, monkeypatch, "analyze", tmp_path).splitlines()
    assert [row.split() for row in rows[2:-1]] == [["6", "small", "projects", "Nothing", "to", "pin", "6"]]


def test_a_managed_table_for_codex_says_how_to_start_its_server(tmp_path):
    shop = analysed(
        tmp_path, [codex_session(n, "my-git", "status", deferred=["wiki"]) for n in range(5)], min_sessions=5
    )
    table = tomlkit.loads(config_for(shop["shop"].cohorts[0], "managed").snippet)["mcp_servers"]["my-git"]
    assert table == {"omit_tools_from": ["deferred"], "command": "COMMAND"}


def test_what_the_projects_show_together_is_a_finding_of_the_one_that_is_advised(rolling_out):
    lead = next(each for each in rolling_out[1].values() if each.verdict.change)
    lost = next(each for each in lead.findings if each.code == "server_not_seen_in_use")
    assert "wiki" in lost.text


def test_a_large_project_joins_the_one_answer_unless_its_own_differs(tmp_path):
    small = [session(n) for n in range(6)]
    alike = [claude_session(10 + n, [f"?{GIT[n % 3]}", GIT[n % 3]], "/home/eve/big") for n in range(9)]
    idle = [claude_session(20 + n, ["Bash"], "/home/eve/docs") for n in range(6)]
    other = [
        claude_session(30 + n, ["?mcp__db__query", "mcp__db__query"], "/home/eve/data", [*GIT, "mcp__db__query"])
        for n in range(6)
    ]
    agents = analysed(tmp_path, small + alike + idle + other, listings(), min_sessions=6, single_pins=False)
    assert (agents["big"].verdict.servers, agents["big"].shared.sessions) == (["my-git"], 15)
    assert (agents["docs"].shared, agents["docs"].verdict.change) == (None, False)
    assert (agents["data"].shared, agents["data"].verdict.servers) == (None, ["db"])


def test_the_reports_table_has_no_row_for_each_project(rolling_out, capsys, monkeypatch, tmp_path):
    other = [claude_session(100 + n, ["Bash"], "/home/eve/blog", deferred=[]) for n in range(2)]
    (tmp_path / "blog.jsonl").write_bytes(jsonl([line for lines in other for line in lines]))
    printed(capsys, monkeypatch, "analyze", rolling_out[0], tmp_path / "blog.jsonl", "--report", tmp_path / "r.html")
    table, _, after = (tmp_path / "r.html").read_text().partition('<table class="fleet">')[2].partition("</table>")
    assert table.partition("<tbody>")[2].count("<tr>") == 2
    assert "The table leaves out 11 agents" in after
