import pytest

from tests.support.client_logs import copilot_event, copilot_events, copilot_metrics, copilot_says
from tests.support.exchanges import entries_of, function, hosted_result, hosted_search, read_log, tokens, use
from toolpin_collector.records import Call, Search


def totals_of(batch):
    return [(record.agent, *tokens(record)) for record in batch.records if record.kind == "totals"]


def test_responses_searches_calls_and_subagents(tmp_path):
    batch = read_log(tmp_path, copilot_events())
    records = {record.id: record for record in batch.records if record.kind == "request"}
    assert {key: (r.agent, r.session, r.latency, tokens(r)) for key, r in records.items()} == {
        "r1": ("shop", "p1", 3, (None, None, None, 10)),
        "r2": ("shop", "p1", 2, (None, None, None, 10)),
        "r3": ("shop/explore", "p1/c3", 2, (None, None, None, 30)),
        "r4": ("shop", "p1", 1, (None, None, None, 10)),
    }
    assert (records["r1"].searches, records["r1"].calls) == ([Search(False, "c1", ["github-get_issue"])], [])
    assert records["r2"].calls == [Call("github-get_issue", "c2", "github", True), Call("task", "c3", None, False)]
    assert entries_of(batch, records["r4"].supplied)["github-get_issue"].member == "get_issue"
    assert (records["r4"].definition_tokens, records["r4"].gaps) == (4400, ["defer_flag"])


def test_a_subagents_output_is_not_counted_again_in_the_runs_totals(tmp_path):
    assert totals_of(read_log(tmp_path, copilot_events())) == [("shop", 500, 500, 0, 30)]


def test_totals_by_agent_are_used_where_the_log_has_them(tmp_path):
    events = copilot_events()
    events[-1]["data"]["agentMetrics"] = {"main": copilot_metrics(3, 800, 30), "c3": copilot_metrics(1, 200, 30)}
    assert totals_of(read_log(tmp_path, events)) == [("shop", 400, 400, 0, 30), ("shop/explore", 100, 100, 0, 30)]


@pytest.mark.parametrize(
    "metrics", [copilot_metrics(5, 1300, 70), copilot_metrics(1, 300, 10)], ids=["on", "from zero"]
)
def test_a_resumed_sessions_totals_add_up_however_the_client_counts(tmp_path, metrics):
    shutdown = copilot_event(99, "session.shutdown", **metrics)
    batch = read_log(tmp_path, [*copilot_events(), copilot_says(90, "r5"), shutdown, shutdown])
    assert totals_of(batch)[1:] == [("shop", 150, 150, 0, 10)]


def test_a_bad_event_names_its_field(tmp_path):
    events = [
        copilot_says(1, "r1", output="many"),
        copilot_says(2, "r2", {"toolCallId": "c1"}),
        copilot_says(3, "r3", output=7.0),
    ]
    batch = read_log(tmp_path, events)
    assert [fault.reason for fault in batch.rejected] == [
        "`outputTokens` is not a count",
        "the field `name` is missing",
    ]
    assert batch.records[-1].output == 7


def test_usage_that_a_model_does_not_report_is_unknown(tmp_path):
    shutdown = copilot_event(2, "session.shutdown", **copilot_metrics(1, 0, 0))
    (record,) = read_log(tmp_path, [copilot_says(1, "r1", output=0), shutdown]).records
    assert tokens(record) == (None,) * 4


@pytest.mark.parametrize(
    "hosted",
    [
        {"rawContentBlocks": [hosted_search("s1"), hosted_result("s1", "crm-find"), use("crm-find", "c1")]},
        {
            "items": [
                {"type": "tool_search_call", "id": "s1", "execution": "server"},
                {
                    "type": "tool_search_output",
                    "tools": [{"type": "namespace", "name": "crm", "tools": [function("crm-find")]}],
                },
            ]
        },
    ],
)
def test_a_search_that_the_provider_ran(tmp_path, hosted):
    event = copilot_says(1, "r1", {"toolCallId": "c1", "name": "crm-find"}, serverTools=hosted)
    (record,) = read_log(tmp_path, [event]).records
    assert (record.searches, record.calls) == ([Search(True, "s1", ["crm-find"])], [Call("crm-find", "c1")])
