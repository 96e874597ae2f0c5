"""The inputs. Each fills a folder at a scale of 1 or 10, which multiplies the one thing that it is named for."""

import json
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks import fleet_analysis
from benchmarks.features import traffic
from tests.support import load, spans
from tests.support.coding_sessions import SERVERS, STATUS, claude_session
from tests.support.litellm_payloads import payload
from toolpin.cli.demonstration import start_experiments
from toolpin.run.pipeline import write_batches
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store import Store

STORE, MCP_CONFIG = "toolpin.duckdb", ".mcp.json"
_MCP_SERVER = Path(__file__).parents[2] / "tests/integration/clients/mcp_server.py"


class Input(NamedTuple):
    about: str
    fill: Callable[[Path, int, int], None]  # It takes the folder, the scale and the seed.
    scales: tuple[int, ...] = (1, 10)


def _sessions(folder, scale, seed):
    now = datetime.now(UTC)
    entries = traffic.every_feature(100 * scale, now, seed)
    _keep(folder, entries)
    with Store(folder / STORE) as store:
        start_experiments(store, now)
    for arm in ("control", "treatment"):
        own = [entry for entry in entries if entry.get("labels", {}).get("arm") == arm]
        _write_log(folder / f"{arm}.jsonl", [entry | {"labels": {}} for entry in own])


def _agents(folder, scale, seed):
    _keep(folder, traffic.fleet(100 * scale, datetime.now(UTC), seed))


def _tools(folder, scale, seed):
    tools = traffic.generated_tools(300 * scale, seed)
    _keep(folder, traffic.many_tools(tools, datetime.now(UTC), seed))
    _write_lists(folder, tools)
    listed = [{"name": f"tool_{n}", "inputSchema": each["input_schema"]} for n, each in enumerate(tools)]
    _write_json(folder / "listed.json", {"tools": listed})
    server = {"command": sys.executable, "args": [str(_MCP_SERVER), str(folder / "listed.json")]}
    _write_json(folder / MCP_CONFIG, {"mcpServers": {"generated": server}})


def _searches(folder, scale, seed):
    tools = traffic.generated_tools(200, seed)
    _keep(folder, traffic.many_searches(200 * scale, tools, datetime.now(UTC), seed))
    _write_lists(folder, tools)


def _length(folder, scale, seed):
    _keep(folder, traffic.long_sessions(100 * scale, traffic.generated_tools(100, seed), datetime.now(UTC), seed))


def _transcripts(folder, scale, _seed):
    """Their project is the folder in which the commands run."""
    (folder / "transcripts").mkdir()
    steps = [f"?{STATUS}", STATUS, "Bash", "Read", "Edit", STATUS, "Bash"]
    for number in range(100 * scale):
        _write_log(folder / f"transcripts/{number}.jsonl", claude_session(number, steps, str(folder / "work")))
    described = {"description": "Does one thing to a repository. " * 10, "inputSchema": {"type": "object"}}
    _write_json(folder / MCP_CONFIG, {"mcpServers": {"my-git": {"command": "never-started"}}})
    _write_json(folder / "git.json", {"tools": [{"name": name, **described} for name in SERVERS["my-git"]]})


def _bodies(folder, scale, _seed):
    numbers = range(400 * scale)
    recently = (datetime.now(UTC) - timedelta(days=1)).timestamp() - spans.EPOCH
    (folder / "exchanges").write_bytes(load.lines(numbers, lambda n: load.exporter_line(n, with_tools=not n)))
    outcomes = [{"agent": "graded", "session": f"s{n}", "outcome": {"success": n % 9 > 0}} for n in numbers]
    _write_json(folder / "outcomes", outcomes)
    record = {"agent": "imported", "source": "exchange", "start": spans.EPOCH + recently, "uncached": 900}
    _write_json(folder / "records", {"records": [record | {"id": f"r{n}", "session": f"s{n // 8}"} for n in numbers]})
    _write_json(folder / "litellm", [payload(n) for n in numbers])
    offered = spans.definitions(*(f"tool_{n}" for n in range(20)))
    chats = [
        spans.span(f"s{n}", recently + n, recently + n + 1, spans.chat(response=f"r{n}", **offered), trace=f"t{n // 8}")
        for n in numbers
    ]
    _write_json(folder / "traces", spans.traces(*chats, service="traced"))
    usage = {"model": "claude-sonnet-4-6", "input_tokens": 900, "output_tokens": 40}
    events = [
        spans.event(recently + n, usage | {"session.id": f"s{n // 8}"}, "claude_code.api_request") for n in numbers
    ]
    _write_json(folder / "logs", spans.logs(*events, service="logged"))
    points = [{"name": f"metric_{n}", "sum": {"dataPoints": [{"asInt": n}]}} for n in numbers]
    _write_json(folder / "metrics", {"resourceMetrics": [{"scopeMetrics": [{"metrics": points}]}]})


def _million(folder, _scale, _seed):
    fleet_analysis.build(folder / STORE, 1_000_000, 50, 200)


def _nothing(*_):
    pass


def _keep(folder, entries):
    """As a log, and as a store."""
    with Store(folder / STORE) as store:
        kept = _write_log(folder / "log.jsonl", entries)
        assert not write_batches(store.writer.write, read_entries(kept, ReadOptions(keep_queries=True))).rejected


def _write_log(path, entries):
    """An agent sends each named tool list once, as the exporters do."""
    sent, kept = set(), []
    for entry in entries:
        named = entry.get("agent"), entry.get("tools_digest")
        if named in sent:
            entry = entry | {"request": {key: value for key, value in entry["request"].items() if key != "tools"}}
        elif all(named):
            sent.add(named)
        kept.append(entry)
    path.write_bytes(msgspec.json.Encoder().encode_lines(kept))
    return kept


def _write_lists(folder, tools):
    _write_json(folder / "old.json", tools)
    _write_json(folder / "new.json", [each for place, each in enumerate(tools) if place % 5])


def _write_json(path, content):
    path.write_text(json.dumps(content))


INPUTS = {
    "sessions": Input("5 agents of 100 sessions, with changes, an experiment, needs, tasks and a bridge", _sessions),
    "agents": Input("100 agents, of which a tenth have 25 sessions and the rest 2", _agents),
    "tools": Input("an agent with 300 tools and 150 sessions", _tools),
    "searches": Input("an agent with 200 sessions, which look in vain for 40 things", _searches),
    "length": Input("25 sessions of about 100 requests", _length),
    "transcripts": Input("100 transcripts of a coding client", _transcripts),
    "bodies": Input("400 items in one POST, to a server that only collects", _bodies),
    "fresh": Input("a new process, with its start-up; the demo where it needs traffic", _nothing, (1,)),
    "million": Input("a million requests from 50 agents", _million, (1,)),
}
