"""OpenInference spans a second, from the first POST until all can be queried. The spans are generated.

    python -m benchmarks.otlp_ingest [--spans 2000] [--senders 1]
    unshare -n sh -c 'ip link set lo up; python -m benchmarks.otlp_ingest --phoenix VENV/bin/phoenix'

Phoenix opens its gRPC port on every interface, so it is started only where loopback is the only one.
Install it with `uv pip install --exclude-newer 2026-11-01 arize-phoenix`: a later OpenTelemetry SDK stops it.
The two do different work: Phoenix stores whole spans, and toolpin stores counts and each tool list once.
"""

import argparse
import http.client
import json
import os
import random
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from tests.support.server import FreshServer, wait_for
from tests.support.spans import listening, protobuf, span, traces
from tests.support.stored import count_rows
from toolpin_collector.store import Store

TOOLS, BATCH, SPAN_BYTES, TURNS = 58, 20, 103_000, 5
WORDS = "account invoice order ticket customer search create update list filter status page the of for with".split()  # noqa: SIM905
PHOENIX_SETTINGS = {
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
}


def prose(chance, characters):
    return " ".join(chance.choices(WORDS, k=characters // 4))[:characters]


def make_tool(chance, number):
    properties = {word: {"type": "string", "description": prose(chance, 60)} for word in chance.sample(WORDS, 4)}
    schema = {"type": "object", "properties": properties}
    return {"name": f"tool_{number}", "description": prose(chance, 180), "input_schema": schema}


def make_span(chance, tools, number, message_characters):
    """As openinference-instrumentation-anthropic writes it: the raw bodies, and the same again flattened."""
    messages = [{"role": ("user", "assistant")[n % 2], "content": prose(chance, message_characters)} for n in range(7)]
    call = {"type": "tool_use", "id": f"toolu_{number}", "name": chance.choice(tools)["name"], "input": {}}
    model, usage = "claude-sonnet-4-6", {"input_tokens": 14_000, "output_tokens": 80}
    response = {"id": f"msg_{number}", "type": "message", "model": model, "content": [call], "usage": usage}
    pairs = {
        "openinference.span.kind": "LLM",
        "session.id": f"session-{number // TURNS}",
        "llm.model_name": model,
        "llm.token_count.prompt": usage["input_tokens"],
        "llm.token_count.completion": usage["output_tokens"],
        "input.value": json.dumps({"model": model, "tools": tools, "messages": messages}),
        "output.value": json.dumps(response),
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": call["name"],
        **{f"llm.tools.{n}.tool.json_schema": json.dumps(each) for n, each in enumerate(tools)},
        **{f"llm.input_messages.{n}.message.{key}": each[key] for n, each in enumerate(messages) for key in each},
    }
    return span(f"call {number}", number, number + 0.9, pairs, trace=f"trace {number // TURNS}")


def make_bodies(spans):
    """One more body than is timed, to warm each server up."""
    chance = random.Random(1)
    tools = [make_tool(chance, number) for number in range(TOOLS)]
    characters = (SPAN_BYTES - len(protobuf(traces(make_span(chance, tools, 0, 0))))) // 14
    return [
        protobuf(traces(*(make_span(chance, tools, first + n, characters) for n in range(BATCH))))
        for first in range(0, spans + BATCH, BATCH)
    ]


def post_all(url, bodies, senders=1):
    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(post_in_turn, [url] * senders, [bodies[sender::senders] for sender in range(senders)]))


def post_in_turn(url, bodies):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=600)) as connection:
        for body in bodies:
            while True:
                connection.request("POST", "/v1/traces", body, {"Content-Type": "application/x-protobuf"})
                response = connection.getresponse()
                answer = response.read()
                if response.status not in (429, 503):
                    break
                time.sleep(0.1)
            assert response.status == 200 and not answer, (response.status, answer)


def report(name, spans, seconds, cpu, folder):
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(
        f"{name}: {spans / seconds:,.0f} spans/s, {cpu / spans * 1000:.2f} CPU ms a span, {size / 1e6:.1f} MB on disk"
    )
    return spans / seconds


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def run_toolpin(folder, bodies, spans, senders):
    """toolpin answers after the commit. The clock also covers one query, which has to move any rows in the inbox."""

    def list_agents():
        assert server.request("DELETE", "/v1/agents?agent=*&dry_run=true").json()["agents"]

    with FreshServer(folder) as server:
        process = psutil.Process(server.process.pid)
        post_all(server.url, bodies[:1])
        server.post("/v1/analyses").raise_for_status()  # a server's start-up ends with its first analysis
        list_agents()
        began, cpu = time.perf_counter(), cpu_seconds(process)
        post_all(server.url, bodies[1:], senders)
        list_agents()
        seconds, cpu = time.perf_counter() - began, cpu_seconds(process) - cpu
        server.kill()
    with Store(server.db) as store:
        assert count_rows(store) == spans + BATCH
    return report("toolpin", spans, seconds, cpu, folder)


def run_phoenix(program, folder, bodies, spans, senders):
    """Phoenix answers before it stores, so the clock stops when its database has every span."""

    def stored():
        with closing(sqlite3.connect(f"file:{folder}/phoenix.db?mode=ro", uri=True, timeout=600)) as database:
            return database.execute("SELECT count(*) FROM spans").fetchall()[0][0]

    folder.mkdir()
    env = os.environ | PHOENIX_SETTINGS | {"PHOENIX_WORKING_DIR": str(folder)}
    with (
        tempfile.TemporaryFile() as log,
        listening([program, "serve", "--port"], env=env, stdout=log, stderr=log) as url,
    ):
        (process,) = psutil.Process().children()
        post_all(url, bodies[:1])
        wait_for(lambda: stored() == BATCH)
        began, cpu = time.perf_counter(), cpu_seconds(process)
        post_all(url, bodies[1:], senders)
        wait_for(lambda: stored() == spans + BATCH, 3600)
        return report("Phoenix", spans, time.perf_counter() - began, cpu_seconds(process) - cpu, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spans", type=int, default=2000)
    parser.add_argument("--senders", type=int, default=1, help="connections that post at once")
    parser.add_argument("--phoenix", metavar="PROGRAM", help="also run Arize Phoenix, from a venv of its own")
    arguments = parser.parse_args()
    if arguments.phoenix and set(psutil.net_if_addrs()) != {"lo"}:
        parser.error("--phoenix needs a network namespace with only loopback: see --help")
    bodies = make_bodies(arguments.spans)
    spans = (len(bodies) - 1) * BATCH
    print(f"{spans:,} generated spans of {len(bodies[1]) / BATCH / 1000:.1f} KB, {TOOLS} tools, {BATCH} to a POST")
    with tempfile.TemporaryDirectory() as folder:
        ours = run_toolpin(Path(folder, "toolpin"), bodies, spans, arguments.senders)
        if arguments.phoenix:
            theirs = run_phoenix(arguments.phoenix, Path(folder, "phoenix"), bodies, spans, arguments.senders)
            print(
                f"toolpin is {ours / theirs:.1f}x as fast (target: 40x). Phoenix stores whole spans; toolpin does not."
            )


if __name__ == "__main__":
    main()
