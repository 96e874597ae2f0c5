from tests.support.client_logs import CODEX_SESSION, EPOCH, ISSUE, at, codex_item, codex_line, codex_usage, rollout
from tests.support.exchanges import entries_of, read_log, tokens
from toolpin_collector.records import Call, Search

SEND = "mcp__codex_apps__mail_send"
CHILD = "019ed50d-0000-7002-a384-360bea6e7f04"


def test_a_response_ends_where_the_running_total_moves(tmp_path):
    records = read_log(tmp_path, rollout()).records
    assert [tokens(record) for record in records] == [(60, 40, None, 7), (110, 40, None, 7), (160, 40, None, 7)]
    assert [(record.start - EPOCH, record.latency) for record in records] == [(1, 3), (5, 2), (8, 1)]
    assert {(r.agent, r.session, r.model, r.provider) for r in records} == {
        ("shop", CODEX_SESSION, "gpt-5.5", "openai")
    }


def test_a_rollout_without_its_first_line_keeps_its_session_and_ids(tmp_path):
    name = f"rollout-2026-06-17T10-00-00-{CODEX_SESSION}.jsonl"
    whole, headless = (read_log(tmp_path, lines, name).records for lines in (rollout(), rollout()[1:]))
    assert [(r.id, r.session) for r in headless] == [(r.id, CODEX_SESSION) for r in whole]
    assert {record.agent for record in whole} == {"shop"}


def test_a_tool_has_one_name_when_found_called_and_called_from_a_script(tmp_path):
    batch = read_log(tmp_path, rollout())
    search, direct, script = batch.records
    assert (search.searches, search.calls) == ([Search(False, "c1", [ISSUE, SEND])], [])
    assert direct.calls == [Call(ISSUE, "c2", "github", True)]
    assert script.calls == [Call("exec", "c3"), Call(SEND, "e1", "codex_apps", True)]
    assert (direct.gaps, script.gaps) == (["defer_flag"], ["defer_flag", "calls_hidden"])
    entry = entries_of(batch, direct.supplied)[ISSUE]
    assert (entry.unit, entry.deferred, batch.definitions[entry.definition].name) == ("server", True, "get_issue")


def test_an_interrupted_response_counts_only_if_it_made_a_call(tmp_path):
    aborted = codex_line(21, "event_msg", type="turn_aborted")
    lines = [
        *rollout(),
        codex_item(20, "reasoning"),
        aborted,
        codex_item(22, "function_call", call_id="c9", name="shell"),
    ]
    *_, before, last = read_log(tmp_path, lines).records
    assert (before.uncached, last.calls, tokens(last)) == (160, [Call("shell", "c9")], (None,) * 4)


def test_a_subagents_copy_of_its_parents_history_is_not_counted_again(tmp_path):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": CODEX_SESSION, "agent_role": "explorer"}}}
    lines = [
        codex_line(50, "session_meta", id=CHILD, cwd="/srv/shop", source=source),
        *(line | {"timestamp": at(55)} for line in rollout()),
        codex_line(55, "event_msg", type="task_started", turn_id="019ed50d-0001-7fc3-960f-b274cd3ba498"),
        codex_usage(55, 450, 200),
        codex_item(58, "function_call", call_id="c7", name="shell"),
        codex_usage(59, 950, 500),
    ]
    (record,) = read_log(tmp_path, lines).records
    assert (record.agent, record.session, record.uncached, record.model) == ("shop/explorer", CHILD, 460, "gpt-5.5")


def test_a_fork_with_no_dated_turn_ids_is_told_by_its_times(tmp_path):
    meta = codex_line(50, "session_meta", id=CHILD, forked_from_id=CODEX_SESSION)
    records = read_log(tmp_path, [meta, codex_usage(50.01, 100, 100), codex_usage(54, 400, 300)]).records
    assert [record.uncached for record in records] == [260]
