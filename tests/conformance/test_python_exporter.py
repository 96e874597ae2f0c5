"""Each fixture is served to the exporter in its provider's framing, in small pieces."""

import json

import httpx2
import pytest

from tests.conformance.runner import ERROR_PATTERNS, FIXTURES, SECRET, record_of
from tests.support.provider_mock import aws_frame, sse
from toolpin_exporter import _errors, flush, instrument, uninstrument


def answer(fixture):
    if "events" not in fixture:
        kind, body = "application/json", json.dumps(fixture["response"]).encode()
    elif fixture["path"].startswith("/model/"):
        kind, body = "application/vnd.amazon.eventstream", b"".join(map(aws_frame, fixture["events"]))
    else:
        kind, body = "text/event-stream", "".join(map(sse, fixture["events"])).encode()
    pieces = (body[start : start + 37] for start in range(0, len(body), 37))
    return httpx2.Response(fixture["status"], headers={"content-type": kind}, content=pieces)


@pytest.mark.parametrize("name", FIXTURES)
def test_the_exporters_line_gives_the_fixtures_record(name, tmp_path):
    fixture, file = FIXTURES[name], tmp_path / "lines.jsonl"
    client = httpx2.Client(transport=httpx2.MockTransport(lambda request: answer(fixture)))
    instrument(file=file)
    try:
        url, headers = f"http://provider.invalid{fixture['path']}", {"x-stainless-lang": "python", "x-api-key": SECRET}
        with client.stream("POST", url, json=fixture["request"], headers=headers) as response:
            response.read()
    finally:
        uninstrument()
    assert flush(60)
    assert SECRET not in file.read_text()
    assert record_of(file.read_bytes()) == fixture["record"]


def test_the_error_patterns_are_the_collectors():
    assert json.loads(json.dumps(_errors.ERROR_PATTERNS)) == ERROR_PATTERNS
