"""Making OTLP exports, and reading any log as far as the linked evidence."""

import base64
import copy
import hashlib
import json
import socket
import subprocess
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import duckdb
import msgspec
import numpy as np
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.server import wait_for
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.link import link
from toolpin_analysis.model.document import documented
from toolpin_collector.batch import Batch
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.registry import recognise
from toolpin_collector.rows import Traffic, to_rows

EPOCH = 1_790_000_000
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}


def _id(name, digits):
    return hashlib.sha256(name.encode()).hexdigest()[:digits] if name else ""


def _nanoseconds(seconds):
    return str(round((EPOCH + seconds) * 1000) * 10**6)


def value(content):
    if isinstance(content, dict):
        return {"kvlistValue": {"values": attributes(content)}}
    if isinstance(content, list):
        return {"arrayValue": {"values": [value(item) for item in content]}}
    kind = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(content)]
    return {kind: str(content) if kind == "intValue" else content}


def attributes(pairs):
    return [{"key": key, "value": value(content)} for key, content in pairs.items() if content is not None]


def span(name, start, end, pairs=None, parent=None, trace="trace", **fields):
    """`name` also serves as the span's id, for `parent`."""
    ids = {"traceId": _id(trace, 32), "spanId": _id(name, 16), "parentSpanId": _id(parent, 16)}
    times = {"startTimeUnixNano": _nanoseconds(start), "endTimeUnixNano": _nanoseconds(end)}
    return {"name": name, **ids, **times, "attributes": attributes(pairs or {}), **fields}


def event(time, pairs, body=None, parent=None, **fields):
    ids = {"traceId": _id("trace", 32), "spanId": _id(parent, 16)} if parent else {}
    content = {} if body is None else {"body": value(body)}
    return {"timeUnixNano": _nanoseconds(time), "attributes": attributes(pairs), **content, **ids, **fields}


def chat(prompt=100, output=10, response=None, **more):
    usage = {"gen_ai.usage.input_tokens": prompt, "gen_ai.usage.output_tokens": output}
    named = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "claude-sonnet-4-6"}
    return {**named, **usage, "gen_ai.response.id": response, **more}


def tool(name, call=None, **more):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.id": call, **more}


def definitions(*names):
    listed = [
        {"type": "function", "name": name, "description": f"Does {name}.", "parameters": SCHEMA} for name in names
    ]
    return {"gen_ai.tool.definitions": json.dumps(listed)}


def traces(*spans, service="support", **resource):
    group = {"resource": {"attributes": attributes({"service.name": service, **resource})}}
    return {"resourceSpans": [{**group, "scopeSpans": [{"spans": list(spans)}]}]}


def logs(*records, service="support", **resource):
    group = {"resource": {"attributes": attributes({"service.name": service, **resource})}}
    return {"resourceLogs": [{**group, "scopeLogs": [{"logRecords": list(records)}]}]}


def protobuf(export):
    def to_base64(node):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            if key in ("traceId", "spanId", "parentSpanId"):
                node[key] = base64.b64encode(bytes.fromhex(child)).decode()
            elif isinstance(child, dict | list):
                to_base64(child)
        return node

    message = ExportTraceServiceRequest() if "resourceSpans" in export else ExportLogsServiceRequest()
    return ParseDict(to_base64(copy.deepcopy(export)), message).SerializeToString()


def read(*documents, **options):
    batch = Batch()
    for document in documents:
        recognise(document).open(ReadOptions(**options), None).read(json.dumps(document).encode(), "sample", batch)
    return batch


def linked(*batches, agent=None):
    records = [record for batch in batches for record in batch.records if agent in (None, record.agent)]
    catalogs = {key: item for batch in batches for key, item in batch.catalogs.items()}
    defined = {key: item for batch in batches for key, item in batch.definitions.items()}
    return link(Traffic(records[0].agent, to_rows(records, EPOCH), catalogs, defined, {}))


def summary(evidence):
    """What must not depend on the route that the traffic took."""
    requests, names = evidence.requests, [each.name for each in evidence.tools]
    return {
        "sessions": len(evidence.sessions),
        "requests": len(requests.time),
        "prompt": int(np.nansum(requests.prompt)),
        "cache_read": int(np.nansum(requests.cache_read)),
        "output": int(np.nansum(requests.output)),
        "calls": dict(Counter(names[index] for index in evidence.calls.tool)),
        "searches": len(evidence.searches.request),
        "found": sorted(names[index] for index in evidence.found.tool),
    }


def offered(evidence, request=-1):
    setup = evidence.setups[evidence.requests.setup[request]]
    return {evidence.tools[index].name: bool(flag) for index, flag in zip(setup.tools, setup.deferred, strict=True)}


def _counts(agent):
    tokens = agent["tokens"]
    return {
        "sessions": agent["sessions"],
        "requests": agent["requests"],
        "prompt": sum(tokens[part] or 0 for part in ("uncached", "cache_read", "cache_write")),
        "cached": (tokens["cache_read"] or 0, tokens["cache_write"] or 0),
        "output": tokens["output"],
        "calls": {each["name"]: each["calls"] for each in agent["tools"] if each["calls"]},
        "deferred": sorted(each["name"] for each in agent["tools"] if each["deferred"]),
        "searches": [agent["search"][key] for key in ("count", "empty", "fruitless")],
    }


def counts_of(exchanges):
    (agent,) = msgspec.to_builtins(documented(analyze_exchanges(exchanges)).agents)
    return _counts(agent)


def counts_at(server, name):
    (agent,) = server.get("/v1/recommendations", params={"agent": name, "since": "2020-01-01"}).json()["agents"]
    return _counts(agent)


def files_holding(server, marker):
    return [path.name for path in server.folder.iterdir() if path.is_file() and marker.encode() in path.read_bytes()]


def marker_places(server, marker):
    """The server's files and tables that hold the marker. Tables are read too, because DuckDB compresses text."""
    places = files_holding(server, marker)
    with tempfile.TemporaryDirectory() as folder:
        backup = Path(folder, "backup.duckdb")
        backup.write_bytes(server.get("/v1/backup").content)
        with duckdb.connect(backup) as store:
            tables = {name: store.table(name).fetchall() for (name,) in store.execute("SHOW TABLES").fetchall()}
    assert tables["records"]
    return places + [name for name, rows in tables.items() if marker in repr(rows)]


@contextmanager
def listening(command, **options):
    """Runs `command` with a free loopback port as its last argument, and gives its URL once it accepts connections."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def accepts():
        assert process.poll() is None, f"{command} exited"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*command, str(port)], **options) as process:
        try:
            wait_for(accepts, 300)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
