"""Which sessions are one agent, and which agents get one piece of advice."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from tests.support.client_logs import EPOCH
from tests.support.coding_sessions import STATUS, analysed, claude_session, codes, codex_session, fill, listings
from toolpin.backend.history import History
from toolpin.run.incremental import Incremental
from toolpin.run.journals import Journals
from toolpin.run.pipeline import analyze_store, temporary_store, what_if
from toolpin.settings import Settings
from toolpin_analysis.model.document import documented
from toolpin_collector.errors import UserError

SEARCHES = [f"?{STATUS}", STATUS]
SINCE = datetime.fromtimestamp(EPOCH - 1, UTC)


def test_two_clients_in_one_folder_are_two_agents_that_the_plain_name_finds(tmp_path):
    with temporary_store() as store:
        fill(store, tmp_path, [claude_session(0, SEARCHES), codex_session(1, "wiki", "page_1")])
        settings = Settings(agents={"shop": {"team": "web"}})
        found = documented(analyze_store(store, settings, SINCE, agent="shop")).agents
        assert [(each.agent, each.host, each.sessions, each.aliases, each.team) for each in found] == [
            ("shop@claude-code", "claude-code", 1, ["shop"], "web"),
            ("shop@codex", "codex", 1, ["shop"], "web"),
        ]
        with pytest.raises(UserError, match="choose one of shop@claude-code, shop@codex"):
            what_if(store, settings, "shop", "load_all", [], SINCE)


def test_the_plain_name_finds_the_history_from_before_another_agent_needed_it(tmp_path):
    with temporary_store() as store:
        history = History(store.documents)
        for sessions in (1, 2):
            fill(store, tmp_path, [claude_session(n, ["Bash"]) for n in range(sessions)])
            result = analyze_store(store, Settings(), SINCE)
            renamed = [replace(each, agent="shop@claude-code", aliases=["shop"]) for each in result.agents]
            history.save(result if sessions == 1 else replace(result, agents=renamed))
        assert [each.sessions for each in history.of("shop@claude-code").history] == [1, 2]


def test_one_of_two_clients_can_be_renamed_or_deleted(tmp_path):
    with temporary_store() as store:
        fill(store, tmp_path, [claude_session(0, SEARCHES), codex_session(1, "wiki", "page_1")])
        assert store.writer.agents() == ["shop@claude-code", "shop@codex"]
        store.writer.rename_agent("shop@codex", "till")
        assert store.writer.agents() == ["shop", "till"]
        store.writer.rename_agent("till", "shop")
        store.writer.delete_agents(["shop@claude-code"])
        assert [(each.agent, each.host) for each in documented(analyze_store(store, Settings(), SINCE)).agents] == [
            ("shop", "codex")
        ]


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["/home/ada/work/api", "/home/ada/play/api"], {"api@work": ["api"], "api@play": ["api"]}),
        (["/home/ada/work/api", "/Users/bob/src/api"], {"api": []}),
        (["/home/user/shop"], {"shop": []}),
    ],
)
def test_projects_are_told_apart_by_place(tmp_path, folders, expected):
    agents = analysed(tmp_path, [claude_session(n, ["Bash"], folder) for n, folder in enumerate(folders)])
    assert {name: agent.aliases for name, agent in agents.items()} == expected


def small_projects(homes):
    return [claude_session(n, SEARCHES, f"/home/{homes[n % 3]}/app{n % 3}") for n in range(22)]


def test_one_persons_small_projects_get_one_verdict(tmp_path):
    with temporary_store() as store:
        fill(store, tmp_path, small_projects(["ada"] * 3), listings())
        lead, *others = documented(analyze_store(store, Settings(), SINCE)).agents
        (alone,) = documented(analyze_store(store, Settings(), SINCE, agent="app0")).agents
    assert (lead.agent, lead.sessions, lead.verdict.change, lead.verdict.servers) == ("app0", 8, True, ["my-git"])
    assert (lead.shared.scope, lead.shared.agents, lead.shared.sessions) == ("user", ["app0", "app1", "app2"], 22)
    assert "alwaysLoad" in lead.configs[0].snippet
    assert (alone.verdict, alone.saving) == (lead.verdict, lead.saving)
    assert [(each.verdict.change, each.saving, each.configs, each.shared) for each in others] == [
        (False, None, [], lead.shared)
    ] * 2


def test_a_pool_is_judged_again_only_when_a_member_changes(tmp_path):
    incremental, settings, logs = (
        Incremental(),
        Settings(window_days=10_000, min_sessions=5),
        small_projects(["ada"] * 3),
    )
    with temporary_store() as store:
        pools, journals = [], Journals(store.changes)
        for sessions in (6, 6, 7):
            fill(store, tmp_path, logs[:sessions], listings() * (not pools))
            result = analyze_store(store, settings, incremental=incremental, journals=journals, remember=True)
            lead = documented(result).agents[0]
            assert lead.shared.sessions == lead.replayed_sessions == sessions
            pools += incremental.pools.values()
    assert pools[0] is pools[1] is not pools[2]


def test_projects_with_no_server_in_common_are_not_pooled(tmp_path):
    tools = [f"mcp__own{n % 3}__get" for n in range(22)]
    logs = [
        claude_session(n, [f"?{tool}", tool], f"/home/dev{n % 3}/app{n % 3}", [tool]) for n, tool in enumerate(tools)
    ]
    agents = analysed(tmp_path, logs)
    assert [(each.shared, codes(each)[0]) for each in agents.values()] == [(None, "too_few_sessions")] * 3


def family(sessions):
    return [claude_session(n, ["Bash"]) + claude_session(n, SEARCHES, subagent="Explore") for n in range(sessions)]


def test_what_only_a_subagent_uses_is_advised_once_on_its_parent(tmp_path):
    agents = analysed(tmp_path, family(6), listings(), min_sessions=6)
    parent, subagent = agents["shop"], agents["shop/Explore"]
    assert (parent.sessions, parent.verdict.change, parent.verdict.servers) == (6, True, ["my-git"])
    assert (subagent.verdict.change, subagent.verdict.servers, subagent.shared.advised) == (False, ["my-git"], "shop")


def test_a_subagents_searches_and_calls_are_not_counted_again_under_its_parent(tmp_path):
    logs = [
        claude_session(n, ["Bash"], deferred=["WebFetch"]) + claude_session(n, SEARCHES, subagent="Explore")
        for n in range(6)
    ]
    agents = analysed(tmp_path, logs, listings(), min_sessions=6)
    uses = [tool for agent in agents.values() for tool in agent.tools if tool.name == STATUS]
    assert sorted((tool.calls, tool.searches, sum(tool.daily_calls)) for tool in uses) == [(0, 0, 0), (6, 6, 6)]


def test_a_family_with_too_few_sessions_waits_for_more(tmp_path):
    agents = analysed(tmp_path, family(3), listings(), min_sessions=4)
    assert [codes(each)[0] for each in agents.values()] == ["too_few_sessions"] * 2
