"""The public OTLP recordings, against counts taken straight from their spans."""

import gzip
import json
import re
from collections import Counter

import pytest

from tests.support.spans import linked, summary
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions

# For each file, the name of the spans nearest the wire. The count needs none of toolpin's joining.
MODEL_SPANS = {
    "kagent-tempo-export.json": "openai.chat",
    "openinference-quo-tav-agent.json.gz": "ChatCompletion",
    "openinference-smol-deep-research-agent.json": "ChatCompletion",
    "converted/kagent-helm.json": "openai.chat",
    "converted/microsoft-agent-2025-12-17.json": "chat ",
    "converted/pydantic-ai-tools-2025-12-04.json": "chat ",
    "converted/vercel-aisdk-2025-11-17.json": "ai.generateText.doGenerate",
}
PROMPT = r"gen_ai\.usage\.(input|prompt)_tokens|llm\.token_count\.prompt"
OUTPUT = r"gen_ai\.usage\.(output|completion)_tokens|llm\.token_count\.completion"
CALL = r"(llm\.output_messages|gen_ai\.completion)\..*tool_calls\..*\.name|ai\.toolCall\.name"


def spans_in(node):
    if isinstance(node, dict) and "spanId" in node:
        yield node["name"], {pair["key"]: next(iter(pair["value"].values())) for pair in node.get("attributes", [])}
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from spans_in(child)


def counted(path, name):
    spans = list(
        spans_in(json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()))
    )
    calls = [pairs for span, pairs in spans if span.startswith(name)]

    def values(pattern, among=calls):
        return [value for pairs in among for key, value in pairs.items() if re.fullmatch(pattern, key)]

    parts = [
        part for text in values(r"gen_ai\.output\.messages") for each in json.loads(text) for part in each["parts"]
    ]
    tools = [part["name"] for part in parts if part["type"] == "tool_call"]
    tools = tools or values(CALL) or values(CALL, [pairs for _, pairs in spans])
    tokens = {"prompt": sum(map(int, values(PROMPT))), "output": sum(map(int, values(OUTPUT)))}
    return {"requests": len(calls), **tokens, "calls": dict(Counter(tools))}


@pytest.mark.parametrize("file", MODEL_SPANS)
def test_counts_agree_with_the_spans(real_traffic, file):
    path = real_traffic / "otlp" / file
    batches = list(read_paths([str(path)], ReadOptions()))
    expected = counted(path, MODEL_SPANS[file])
    found = summary(linked(*batches))
    assert not any(batch.rejected for batch in batches)
    assert expected["requests"] and expected["calls"]
    assert {key: found[key] for key in expected} == expected


def test_every_recording_is_counted(real_traffic):
    folder = real_traffic / "otlp"
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*.json*")} == MODEL_SPANS.keys()
