import pytest

from tests.support import spans
from tests.support.exchanges import SECRET, jsonl, messages, read, read_log, read_one
from tests.support.stored import batch_of, record, stored_rows
from toolpin_collector.readers import litellm
from toolpin_collector.readers.exchange import read_outcomes
from toolpin_collector.readers.options import EvaluationRule, ReadOptions
from toolpin_collector.records import LABELS
from toolpin_collector.store import Store

ALL = {"environment": "production", "release": "7", "task": "refund", "experiment": "pins", "arm": "treatment"}
SOLVED = EvaluationRule("solved", passes=("pass",))


def labels_of(record):
    return {key: getattr(record, key) for key in LABELS if getattr(record, key)}


def outcome(success, session="c-1", **more):
    return {"agent": "support", "session": session, "outcome": {"success": success, "why": SECRET}, **more}


def evaluation(label="pass", name="solved", **more):
    return {"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.label": label, **more}


def test_an_exchange_keeps_the_five_labels_and_no_other():
    found, _ = read_one(messages() | {"labels": ALL | {"release": 7, "arm": " Treatment", "user": SECRET}})
    assert labels_of(found) == ALL
    assert SECRET not in repr(found)


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"labels": {"task": "t", "arm": SECRET}}, "`arm` is neither control nor treatment"),
        ({"labels": {"task": "t", "release": 1.10}}, "`release` is not text"),
        ({"labels": {"task": "t", "environment": "x" * 129}}, "limit of 128"),
        ({"labels": [SECRET]}, "$.labels"),
        ({"latency_ms": "n/a"}, "$.latency_ms"),
        ({"latency_ms": -1}, "$.latency_ms"),
        ({"status": SECRET}, "$.status"),
        ({"timestamp": SECRET}, "`timestamp`"),
        ({"timestamp": "2999-01-01"}, "`timestamp`"),
        ({"error_kind": "from_a_newer_exporter"}, "$.error_kind"),
        ({"outcome": {"success": "yes"}}, "`outcome`"),
    ],
)
def test_a_malformed_part_is_reported_and_the_request_is_kept(fault, named):
    batch = read(messages(), messages(response_id="msg_2") | {"session": "s", "labels": {"task": "t"}} | fault)
    (rejection,) = batch.rejected
    assert (rejection.where, rejection.kept) == ("line 2", True)
    assert named in rejection.reason
    assert SECRET not in rejection.reason
    assert [(each.id, each.uncached, each.latency) for each in batch.records[1:]] == [("msg_2", 10, None)]
    assert batch.records[1].task == (None if named == "$.labels" else "t")


def test_a_flag_overrides_the_labels_of_a_file(tmp_path):
    batch = read_log(tmp_path, [messages() | {"labels": ALL}], labels={"environment": "staging"})
    assert labels_of(batch.records[0]) == ALL | {"environment": "staging"}


def test_a_file_of_outcomes_is_a_log_and_undated_ones_keep_their_order(tmp_path):
    batch = read_log(tmp_path, [outcome(True), outcome(False), outcome(True)])
    assert [(each.kind, each.session, each.success) for each in batch.records] == [
        ("outcome", "c-1", success) for success in (True, False, True)
    ]
    assert batch.records[0].start < batch.records[1].start < batch.records[2].start
    assert SECRET not in repr(batch)


def test_the_route_for_outcomes_takes_nothing_else():
    lines = [outcome(True), outcome(1), outcome(False, session=None), messages(), {"session": "c-2"}]
    batch = read_outcomes(jsonl(lines), ReadOptions())
    assert len(batch.records) == 1
    assert [(each.where, each.kept) for each in batch.rejected] == [(f"line {n}", False) for n in (2, 3, 4, 5)]
    assert "`session`" in batch.rejected[1].reason


def test_litellm_tags():
    payload = {"id": "chatcmpl-1", "call_type": "completion", "model": "gpt-5.4", "prompt_tokens": 5}
    tags = ["agent:support", "prod", "User-Agent: OpenAI", *(f"{key}:{value}" for key, value in ALL.items())]
    (found,) = litellm.read_body(jsonl([payload | {"request_tags": tags}]), ReadOptions()).records
    assert (found.agent, labels_of(found)) == ("support", ALL)


def test_labels_of_the_resource_and_of_a_span_around_the_call_reach_the_session():
    marks = {"toolpin.task": "refund", "toolpin.experiment": "pins", "ai.telemetry.metadata.toolpin.arm": "treatment"}
    resource = {"deployment.environment.name": "production", "service.version": "7"}
    export = spans.traces(spans.span("run", 0, 9, marks), spans.span("call", 1, 2, spans.chat(), "run"), **resource)
    sessions = spans.linked(spans.read(export)).sessions
    assert {key: list(getattr(sessions, key)) for key in LABELS} == {key: [value] for key, value in ALL.items()}


def test_evaluations_count_only_as_the_setting_says():
    def success(attributes, rule):
        log = spans.event(5, attributes, parent="call", eventName="gen_ai.evaluation.result")
        batch = spans.read(spans.logs(log), evaluation=rule)
        return [each.success for each in batch.records] + [each.reason for each in batch.rejected]

    scored = EvaluationRule("solved", min_score=0.8)
    assert success(evaluation("PASS"), SOLVED) == [True]
    assert success(evaluation("fail"), SOLVED) == [False]
    assert success(evaluation(**{"gen_ai.evaluation.score.value": 0.7}), scored) == [False]
    assert success(evaluation(**{"gen_ai.evaluation.score.value": 0.8}), scored) == [True]
    assert "score.value" in success(evaluation(), scored)[0]
    assert success(evaluation(), None) == success(evaluation(name="tone"), SOLVED) == []
    assert success(evaluation("fail", **{"error.type": "timeout"}), SOLVED) == []


def test_evaluations_reach_their_sessions_from_another_service_and_period(tmp_path):
    def call(name, **fields):
        named = {"gen_ai.conversation.id": name}
        return spans.span(name, ord(name) - 96, 9, spans.chat(response=f"msg_{name}", **named), trace=name, **fields)

    def late(attributes, **fields):
        return spans.event(10**6, attributes | {"event.name": "gen_ai.evaluation.result"}) | fields

    on_span = {"name": "gen_ai.evaluation.result", "attributes": spans.attributes(evaluation("fail"))}
    calls = [call("a"), call("b"), call("c"), call("d", events=[on_span]), call("e")]
    judged = [
        late(evaluation("pass", **{"gen_ai.conversation.id": "a"})),
        late(evaluation("fail", **{"gen_ai.response.id": "msg_b"})),
        late(evaluation("pass"), traceId=calls[2]["traceId"], spanId=calls[2]["spanId"]),
    ]
    with Store(tmp_path / "store.duckdb") as store:
        batch = spans.read(spans.traces(*calls), spans.logs(*judged, service="judge"), evaluation=SOLVED)
        assert store.writer.write(batch).outcomes == 4
        assert store.reader.extent().last == spans.EPOCH + 5
        (traffic,) = store.reader.traffic(until=spans.EPOCH + 100)
    assert str(spans.link(traffic).sessions.success.tolist()) == "[1.0, 0.0, 1.0, 0.0, nan]"


def test_an_outcome_with_no_agent_is_not_guessed_between_two(tmp_path):
    requests = [record(agent, agent=agent, session="1") for agent in "ab"] + [record("c", agent="a", session="2")]
    with Store(tmp_path / "store.duckdb") as store:
        store.writer.write(batch_of(*requests))
        store.writer.write(read(outcome(True, "1", agent=None), outcome(False, "2", agent=None)))
        assert [row["success"] for row in stored_rows(store) if row["kind"] == "outcome"] == [False]
