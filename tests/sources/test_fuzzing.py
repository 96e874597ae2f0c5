"""Damaged input is rejected without being quoted, and whatever is accepted can be analysed."""

import copy
import json
import random

import pytest

from tests.support.litellm_payloads import TOOLS, payload
from tests.support.spans import EPOCH, chat, definitions, event, linked, logs, protobuf, span, tool, traces
from toolpin_analysis.counts.gaps import find_gaps
from toolpin_collector.batch import Batch
from toolpin_collector.readers import litellm, otlp
from toolpin_collector.readers.documents import read_or_reject
from toolpin_collector.readers.format import UnknownKind
from toolpin_collector.readers.options import ReadOptions

ODD = [
    None,
    True,
    -1,
    0,
    1e308,
    10**30,
    "",
    "SECRET" * 200,
    "\ud800",
    "NaN",
    "[",
    "{}",
    "[1]",
    [],
    {},
    [None],
    {"a": []},
]
MESSAGES = [{"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "a", "arguments": "SECRET"}]}]
INFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.tools.0.tool.json_schema": json.dumps(TOOLS[1]),
    "input.value": json.dumps({"model": "gpt-5", "messages": payload()["messages"]}),
    "output.value": json.dumps(payload()["response"]),
}
SPANS = traces(
    span("agent", 0, 9, {"session.id": "s"} | definitions("a")),
    span("call", 1, 3, chat(**{"gen_ai.output.messages": MESSAGES}), "agent"),
    span("inner", 1, 2, INFERENCE, "call"),
    span("tool", 4, 5, tool("a", "c"), "agent", status={"code": 2, "message": "SECRET"}),
)
EVENTS = logs(
    event(1, {"request_id": "r", "duration_ms": 5, "input_tokens": 3, "session.id": "s"}, "claude_code.api_request"),
    event(2, {"tool_name": "mcp_tool", "tool_parameters": '{"a": "SECRET"}'}, "claude_code.tool_result"),
)
FLAT = {
    "type": "span",
    "traceId": "t",
    "spanId": "s",
    "startTime": [EPOCH, 0],
    "attributes": chat() | definitions("a-b"),
}


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


def with_odd_values(sample, chance):
    damaged = copy.deepcopy(sample)
    for owner, key in chance.sample(list(places(damaged)), 2):
        owner[key] = copy.deepcopy(chance.choice(ODD))
    return json.dumps(damaged).encode()


def with_odd_bytes(sample, chance):
    damaged = bytearray(protobuf(sample))
    damaged[chance.randrange(len(damaged))] = chance.randrange(256)
    return bytes(damaged[: chance.choice([None, None, chance.randrange(len(damaged))])])


@pytest.mark.parametrize(
    ("module", "sample", "damage"),
    [
        *((otlp, sample, with_odd_values) for sample in (SPANS, EVENTS, FLAT)),
        *((otlp, sample, with_odd_bytes) for sample in (SPANS, EVENTS)),
        (litellm, payload(), with_odd_values),
    ],
)
def test_damage(module, sample, damage):
    chance, batch = random.Random(6), Batch()
    reader = module.FORMAT.open(ReadOptions(), None)
    for _ in range(400):
        try:
            read_or_reject(reader.read, damage(sample, chance), "sample", batch)
        except UnknownKind:
            batch.skipped += 1
    assert batch.rejected and batch.records
    assert "SECRET" not in repr((batch.rejected, batch.records))
    evidence = linked(batch)
    assert len(evidence.requests.time) and all(gap.remedy for gap in find_gaps(evidence))
