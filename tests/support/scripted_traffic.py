"""Generated Anthropic exchange logs, scripted step by step, for tests that need one exact situation.

    log = Log()
    log.sessions(30, deferring(catalog(12)), [search("invoices", "list_invoices"), call("list_invoices")])
    log.result().findings

Every session ends with an answer unless it ends with an error or `answer`. Searches are client-side and take
SEARCH_SECONDS. The bill follows a plain prefix cache with a five-minute life.
"""

import json
import time
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from toolpin.run import pipeline
from toolpin_analysis.counts.pace import Window
from toolpin_analysis.link import link
from toolpin_analysis.model.document import entry_of
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.platforms import model_of
from toolpin_analysis.platforms.tokenizers import estimate_definition
from toolpin_analysis.recommend import recommend
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.rows import Traffic, to_rows

MODEL = "claude-sonnet-4-6"
SEARCH_SECONDS = 4.0
HOSTED_SEARCH = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
_THINGS = ["invoices", "orders", "tickets", "contacts", "shipments", "coupons", "reviews", "payouts", "leases", "parts"]
_VERBS = ["list", "archive", "export", "merge", "approve", "rename", "audit", "restore", "schedule", "translate"]
NAMES = [f"{verb}_{thing}" for verb, thing in product(_VERBS, _THINGS)]


def tool(name, tokens=600, description=None, **keys):
    """The size comes from an enum, so that the descriptions stay short and distinct."""
    values = [f"value_{n}" for n in range(max(0, tokens - 60) // 4)]
    return {
        "name": name,
        "description": f"{name.replace('_', ' ').capitalize()} of a customer." if description is None else description,
        "input_schema": {"type": "object", "properties": {"field": {"type": "string", "enum": values}}},
        **keys,
    }


FIND_TOOLS = tool("find_tools", 80)


def catalog(size, tokens=600, server=None):
    return [tool(f"mcp__{server}__{name}" if server else name, tokens) for name in NAMES[:size]]


def deferring(tools, pins=(), search_tool=FIND_TOOLS):
    flagged = [each if each["name"] in pins else {**each, "defer_loading": True} for each in tools]
    return [search_tool, *flagged] if search_tool else flagged


class Step(NamedTuple):
    calls: tuple = ()
    query: str | None = None
    found: tuple = ()
    failed: bool = False
    error: str | None = None
    output: int = 80
    tools: list | None = None  # from this step on


def call(*names, **keys):
    return Step(names, **keys)


def search(query, *found):
    return Step(query=query, found=found)


def answer(output=80):
    return Step(output=output)


def refused(message):
    return Step(error=message)


class Log:
    def __init__(self, agent="desk", caching=True):
        self.agent, self.caching, self.entries = agent, caching, []
        self.clock = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=3)
        self._random = Random(1)
        self._cache = {}

    def sessions(self, count, tools, steps, **options):
        """`tools` and `steps` may be functions of the session's number."""
        for n in range(count):
            self.session(*(each(n) if callable(each) else each for each in (tools, steps)), **options)
        return self

    def session(self, tools, steps, model=MODEL, flags_ignored=False, system=1500, wait=20):
        name, history, found = f"s{len(self.entries)}", system + self._random.randrange(200), set()
        messages = [{"role": "user", "content": "Generated."}]
        if not steps or steps[-1].calls or steps[-1].query:
            steps = [*steps, answer()]
        for step in steps:
            tools = step.tools or tools
            self.clock += timedelta(seconds=wait)
            request = {"model": model, "max_tokens": 500, "tools": tools, "messages": list(messages)}
            if self.caching:
                request["cache_control"] = {"type": "ephemeral"}
            entry = {"agent": self.agent, "session": name, "timestamp": self.clock.isoformat(), "request": request}
            self.entries.append(entry)
            if step.error:
                error = {"type": "invalid_request_error", "message": step.error}
                entry.update(status=400, response={"type": "error", "error": error})
                continue
            loaded = [each for each in tools if flags_ignored or not each.get("defer_loading")]
            prefix = _size(loaded, model) + system
            prompt = prefix - system + history + _size([each for each in tools if each["name"] in found], model)
            usage = self._usage(name, msgspec.json.encode([model, loaded]), prefix, prompt)
            content, results = self._blocks(step)
            entry["latency_ms"] = 1000 * (SEARCH_SECONDS if step.query else 2 + self._random.random())
            entry["response"] = {
                "id": f"msg_{self.agent}_{len(self.entries)}",
                "type": "message",
                "role": "assistant",
                "model": model,
                "content": content,
                "stop_reason": "tool_use" if results else "end_turn",
                "usage": {**usage, "output_tokens": step.output},
            }
            messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results or "More."}]
            found |= set(step.found)
            history += step.output + self._random.randrange(100, 300)
        return self

    def _blocks(self, step):
        uses = [("find_tools", {"query": step.query})] if step.query else [(name, {}) for name in step.calls]
        content = [
            {"type": "tool_use", "id": f"toolu_{len(self.entries)}_{n}", "name": name, "input": arguments}
            for n, (name, arguments) in enumerate(uses)
        ]
        references = [{"type": "tool_reference", "tool_name": name} for name in step.found]
        results = [
            {"type": "tool_result", "tool_use_id": use["id"], "content": references or "", "is_error": step.failed}
            for use in content
        ]
        return content or [{"type": "text", "text": "Generated."}], results

    def _usage(self, session, loaded, prefix, prompt):
        read = written = 0
        if self.caching:
            kept = [self._cache.get((loaded, owner)) for owner in (session, None)]
            read = max((size for size, at in filter(None, kept) if (self.clock - at).total_seconds() <= 300), default=0)
            written = prompt - read
            self._cache.update({(loaded, session): (prompt, self.clock), (loaded, None): (prefix, self.clock)})
        return {
            "input_tokens": prompt - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }

    def result(self, previous=None, **policy):
        return analyzed(self.entries, previous, **policy)


class ClaudeCodeLog(Log):
    """The same sessions, saved as a Claude Code transcript."""

    def lines(self):
        for entry in self.entries:
            request, response, start = entry["request"], entry["response"], datetime.fromisoformat(entry["timestamp"])
            common = {"sessionId": entry["session"], "cwd": f"/srv/{self.agent}", "timestamp": start.isoformat()}
            if len(request["messages"]) == 1:
                names = [each["name"] for each in request["tools"] if each.get("defer_loading")]
                delta = {"type": "deferred_tools_delta", "addedNames": names}
                yield {**common, "type": "attachment", "attachment": delta}
            yield {**common, "type": "user", "message": request["messages"][-1]}
            end = start + timedelta(milliseconds=entry["latency_ms"])
            yield {**common, "type": "assistant", "message": response, "timestamp": end.isoformat()}

    def result(self, previous=None, **policy):
        text = "\n".join(map(json.dumps, self.lines())).replace('"find_tools"', '"ToolSearch"')
        with TemporaryDirectory() as folder, pipeline.temporary_store() as store:
            (path := Path(folder, "session.jsonl")).write_text(text)
            pipeline.write_batches(store.writer.write, read_paths([str(path)], ReadOptions(keep_queries=True)))
            (agent,) = pipeline.analyze_whole(store, Policy(**policy), previous).agents
        return entry_of(agent)


def analyzed(entries, previous=None, **policy):
    """From the readers straight to the analysis: a store for each would triple the time that these tests take."""
    records, catalogs, definitions, now = [], {}, {}, time.time()
    for batch in read_entries(entries, ReadOptions(keep_queries=True)):
        assert not batch.rejected
        records += batch.records
        catalogs |= batch.catalogs
        definitions |= batch.definitions
    (agent,) = {record.agent for record in records}
    evidence = link(Traffic(agent, to_rows(records, now), catalogs, definitions, {}))
    return entry_of(recommend(evidence, Policy(**policy), (), previous, Window(now)))


def finding(result, code):
    """The one finding with this code, or None."""
    matches = [each for each in result.findings if each.code == code]
    assert len(matches) <= 1
    return matches[0] if matches else None


_estimate = cache(estimate_definition)


def _size(tools, model):
    family = model_of(model).tokenizer
    texts = [(t["name"], t.get("description"), msgspec.json.encode(t.get("input_schema")).decode()) for t in tools]
    return round(sum(_estimate(*text, family) for text in texts))
