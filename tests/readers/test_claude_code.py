import json

import pytest

from tests.support.client_logs import (
    EPOCH,
    ISSUE,
    attaches,
    claude_line,
    claude_message,
    hears,
    run_end,
    run_start,
    says,
    stream_json,
    streamed,
    transcript,
)
from tests.support.exchanges import SECRET, entries_of, jsonl, read_files, read_log, result, tokens, use
from toolpin_collector.readers.options import NamingRule
from toolpin_collector.records import Call, Search


def test_the_lines_of_a_response_are_one_request_with_the_largest_output(tmp_path):
    search, calls, last = read_log(tmp_path, transcript()).records
    assert (search.request_id, search.calls, search.deferred_count) == ("req_1", [], 2)
    assert search.searches == [Search(False, "t1", [ISSUE])]
    assert (tokens(calls), calls.cache_write_long) == ((3, 100, 20, 159), 20)
    assert calls.calls == [Call(ISSUE, "t2", "github", True), Call("Bash", "t3", None, False)]
    assert (last.agent, last.session, last.host) == ("shop", "s1", "claude-code")


def test_a_request_runs_from_its_last_input_to_its_last_line(tmp_path):
    records = read_log(tmp_path, transcript()).records
    assert [(record.start - EPOCH, record.latency) for record in records] == [(0, 3), (4, 4), (20, 2)]


def test_responses_that_a_relay_gave_one_id_are_told_apart_by_their_prompts(tmp_path):
    lines = [hears(0), says(1, "relay"), hears(2), says(3, "relay"), hears(4), says(5, "relay")]
    lines[-1]["message"]["usage"] = {"input_tokens": 4000, "output_tokens": 5}
    assert [record.uncached for record in read_log(tmp_path, lines).records] == [3, 4000]


def test_a_retried_request_has_no_latency(tmp_path):
    lines = [hears(0), claude_line("system", 5, subtype="api_error", error={"message": SECRET}), says(60, "msg_1")]
    (record,) = read_log(tmp_path, lines).records
    assert (record.start - EPOCH, record.latency) == (60, None)


def test_deltas_track_the_deferred_tools(tmp_path):
    change = attaches(30, "deferred_tools_delta", addedNames=["mcp__crm__find"], removedNames=["WebFetch"])
    batch = read_log(tmp_path, [*transcript(), change, says(31, "msg_4")])
    first, last = (batch.catalogs[batch.records[at].catalog] for at in (0, -1))
    assert first.partial
    assert [(e.name, e.kind, e.unit, e.member, e.deferred) for e in first.entries] == [
        ("ToolSearch", "search", "none", None, False),
        ("WebFetch", "builtin", "none", None, True),
        (ISSUE, "function", "server", "get_issue", True),
    ]
    assert [entry.name for entry in last.entries] == ["ToolSearch", ISSUE, "mcp__crm__find"]


def test_snapshots_and_records_give_definitions(tmp_path):
    lines = [
        attaches(0, "deferred_tools_delta", addedNames=[ISSUE]),
        attaches(0, "prompt_snapshot", systemPrompt=[SECRET], tools=[{"name": "Bash", "schema": {"type": "object"}}]),
        attaches(0, "deferred_tools_record", entries=[{"name": ISSUE, "description": "Gets an issue."}]),
        says(1, "msg_1"),
    ]
    batch = read_log(tmp_path, lines)
    (record,) = batch.records
    listed, supplied = entries_of(batch, record.catalog), entries_of(batch, record.supplied)
    assert (listed["Bash"].deferred, listed[ISSUE].deferred, batch.catalogs[record.catalog].partial) == (
        False,
        True,
        False,
    )
    assert batch.definitions[listed["Bash"].definition].parameters == '{"type":"object"}'
    assert batch.definitions[supplied[ISSUE].definition].description == "Gets an issue."


def test_of_the_clients_own_notices_only_a_refused_tool_list_is_a_request(tmp_path):
    refusal = f'API Error: 400 {{"message":"Tool reference \'{ISSUE}\' not found in available tools"}}'
    notices = [
        claude_message(text[:2], {"type": "text", "text": text}, model="<synthetic>") for text in ("No", refusal)
    ]
    (record,) = read_log(tmp_path, [claude_line("assistant", 1, message=notice) for notice in notices]).records
    assert (record.error, record.error_tool, tokens(record)) == ("missing_reference", ISSUE, (None,) * 4)


def test_a_subagent_run_is_its_own_agent_and_session(tmp_path):
    folder = tmp_path / "-home-ada-shop" / "s1" / "subagents"
    folder.mkdir(parents=True)
    for run in "ab":
        line = says(1, f"msg_{run}", use("Grep", run), isSidechain=True, agentId=run, cwd="/home/ada/shop/src/web")
        (folder / f"agent-{run}.jsonl").write_bytes(jsonl([line]))
    (folder / "agent-a.meta.json").write_text(json.dumps({"agentType": "Explore"}))
    records = read_files(tmp_path).records
    assert [(record.agent, record.session) for record in records] == [
        ("shop/Explore", "s1/a"),
        ("shop/subagent", "s1/b"),
    ]
    assert [record.agent for record in read_files(tmp_path, agent="A").records] == ["A/Explore", "A/subagent"]


@pytest.mark.parametrize(
    ("folder", "agent"),
    [
        ("/home/ada/work/shop", "shop"),
        ("C:\\Users\\ada\\shop\\", "shop"),
        ("/Users/ada/shop/.claude/worktrees/fix-login", "shop"),
        ("/home/ada", "default"),
        ("/Users/ada/", "default"),
        ("C:\\Users\\ada", "default"),
        ("/mnt/c/Users/ada", "default"),
        ("/home/ada/src/ada", "default"),
        ("/root", "default"),
        ("/", "default"),
    ],
)
def test_the_agent_is_the_project_and_never_a_person(tmp_path, folder, agent):
    assert read_log(tmp_path, [says(1, "msg_1", cwd=folder)]).records[0].agent == agent


def test_two_hundred_home_folders_with_one_repository_are_one_agent(tmp_path):
    lines = [says(1, f"msg_{n}", sessionId=f"s{n}", cwd=f"/home/user{n}/shop") for n in range(200)]
    assert {record.agent for record in read_log(tmp_path, lines).records} == {"shop"}
    renamed = read_log(tmp_path, lines, naming=(NamingRule("repository", "sh*", "retail"),))
    assert {record.agent for record in renamed.records} == {"retail"}


def test_stream_json_times_only_searches_that_lie_between_two_results(tmp_path):
    records = {record.id: record for record in read_log(tmp_path, stream_json()).records}
    main = [records[f"msg_{letter}"] for letter in "abce"]
    assert [(r.step, r.start - EPOCH, r.latency, r.output) for r in main] == [
        (0, 4, None, None),
        (1, 4, 3.5, None),
        (2, 7.5, None, None),
        (3, 30, None, None),
    ]
    assert (main[0].searches[0].found, main[0].deferred_count, main[1].searches[0].found) == ([], 1, [ISSUE])
    assert (records["msg_d"].agent, records["msg_d"].session, records["msg_d"].catalog) == (
        "shop/Explore",
        "run/t3",
        None,
    )


def test_the_totals_of_a_sessions_prompts_add_up(tmp_path):
    lines = [*stream_json(), streamed(says(0, "msg_f")), run_end(50, 800, 20_000)]
    lines += [run_start("Bash"), streamed(says(0, "msg_g")), run_end(70, 70, 4000)]  # resumed in a new process
    totals = [record for record in read_log(tmp_path, lines).records if record.kind == "totals"]
    assert [(record.agent, record.output, record.latency) for record in totals] == [
        ("shop", 600, 18),
        ("shop/Explore", 150, None),
        ("shop", 50, 2),
        ("shop", 70, 4),
    ]
    assert len({record.id for record in totals}) == 4


@pytest.mark.parametrize(
    ("tools", "deferred"), [(["Bash", ISSUE], [False] * 2), (["ToolSearch", ISSUE], [False, None])]
)
def test_the_init_line_says_nothing_is_deferred_only_without_tool_search(tmp_path, tools, deferred):
    batch = read_log(tmp_path, [run_start(*tools), streamed(says(0, "msg_a"))])
    assert [entry.deferred for entry in batch.catalogs[batch.records[0].catalog].entries] == deferred


def test_new_kinds_of_line_and_half_a_surrogate_pair_are_no_fault(tmp_path):
    lines = [
        {"type": "new-kind", "message": [1]},
        hears(0, result("t0", "cut \ud83d")),
        says(1, "msg_1"),
        {"type": "x"},
    ]
    batch = read_log(tmp_path, lines)
    assert ([record.latency for record in batch.records], batch.rejected) == ([1], [])


@pytest.mark.parametrize("kind", [5, True, "Assistant"])
def test_a_response_with_a_mistyped_kind_is_not_lost_in_silence(tmp_path, kind):
    batch = read_log(tmp_path, [hears(0), says(1, "msg_1") | {"type": kind}, hears(2), says(3, "msg_2")])
    (rejection,) = batch.rejected
    assert ([each.id for each in batch.records], rejection.where[-2:]) == (["msg_2"], ":2")
    assert "type" in rejection.reason
