"""Codex rollouts. They hold items: a response ends at its usage, which older builds give as a running total."""

import re
from pathlib import Path

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.codex_items import call_name, found_tools, mcp_end, mcp_exchange, own_tools
from toolpin_collector.readers.clients.codex_tools import SCRIPT_TOOL, CodexTools, calls_tools, looked_up, looks_up
from toolpin_collector.readers.clients.project import agent_for
from toolpin_collector.readers.clients.thread import Thread, client_call, client_tool, version_in
from toolpin_collector.readers.format import Format, Json, UnknownKind, Unreadable
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.price_terms import tier_of
from toolpin_collector.readers.token_counts import Stated, set_counts
from toolpin_collector.readers.tools import defined
from toolpin_collector.readers.values import count_in, decode, instant, parse_raw, query_in
from toolpin_collector.readers.wire.openai import charge_fee
from toolpin_collector.records import Call, Record, Search, content_id

_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}")
_KINDS = (
    "session_meta",
    "turn_context",
    "response_item",
    "event_msg",
    "compacted",
    "token_usage_record",
    "world_state",
)
_TURN_EDGES = ("task_started", "turn_started", "task_complete", "turn_complete", "turn_aborted")
_COPYING_SECONDS = 1
_NOT_RUN = ("unsupported call:", "unsupported custom tool call:")  # Codex's answer when it has no such tool


class _Line(msgspec.Struct, gc=False):
    type: str
    timestamp: str | float | None = None
    payload: msgspec.Raw = msgspec.Raw()


_LINE = msgspec.json.Decoder(_Line)


class _Fork:
    """A fork, or a subagent that inherits its context, opens with a copy of its parent's history, usage included."""

    def __init__(self, session: str, created: float | None) -> None:
        self._session, self._created = session, created
        self._turn = ""

    def is_ancestor(self, session: str) -> bool:
        return session < self._session or not _UUID7.fullmatch(session)

    def is_copy(self, payload: Json, time: float | None) -> bool:
        if payload.get("type", "task_started") in ("task_started", "turn_started"):
            self._turn = payload.get("turn_id") or self._turn
        if _UUID7.fullmatch(self._turn) and _UUID7.fullmatch(self._session):
            return self._turn[:13] < self._session[:13]  # these ids begin with their time
        return time is not None and self._created is not None and time < self._created + _COPYING_SECONDS


class _Reader:
    def __init__(self, options: ReadOptions, path: Path | None) -> None:
        self._options = options
        self._thread = Thread("codex", _session_in_name(path), agent_for(options, None), options)
        self._introduced = False
        self._fork: _Fork | None = None
        self._model: str | None = None
        self._tier: str | None = None
        self._total: Json | None = None
        self._open: Record | None = None  # the response whose usage is still to come
        self._recorded: Json | None = None  # the last `token_usage_record`, which the running total then repeats
        self._tools = CodexTools()
        self._lookups: dict[str | None, Search] = {}  # by the script that makes them
        self._members: set[tuple[str, bool | None]] = set()

    def read(self, document: bytes, where: str, batch: Batch) -> None:
        line = decode(document, _LINE)
        if line.type not in _KINDS:
            raise UnknownKind
        payload, time = parse_raw(line.payload), instant(line.timestamp)
        if not isinstance(payload, dict):
            raise Unreadable("the line has no `payload` object")
        if line.type == "session_meta":
            self._read_session(payload, time, batch)
            return
        is_copy = self._fork is not None and self._fork.is_copy(payload, time)
        if line.type == "turn_context":
            self._model = payload.get("model") or self._model
            self._tier = tier_of(payload.get("service_tier", self._tier))
        elif payload.get("type") == "thread_settings_applied":
            self._tier = tier_of((payload.get("thread_settings") or {}).get("service_tier"))
        elif line.type == "world_state":
            self._tools.update(payload)
        elif payload.get("type") == "additional_tools":
            self._tools.add(payload.get("tools"))
        elif payload.get("type") == "token_count":
            self._read_total(payload.get("info") or {}, time, is_copy, where, batch)
        elif is_copy:
            return
        elif line.type == "token_usage_record":
            self._read_record(payload, time, where, batch)
        elif line.type == "response_item":
            self._read_item(payload, time, where, batch)
        elif line.type == "event_msg":
            self._read_event(payload, time)
        else:
            self._open, self._thread.ready = None, time

    def flush(self, batch: Batch) -> None:
        self._thread.flush(batch)

    def _read_session(self, meta: Json, time: float | None, batch: Batch) -> None:
        session = meta["id"]
        if self._introduced and (session == self._thread.session or (self._fork and self._fork.is_ancestor(session))):
            return
        self._introduced = True
        self.flush(batch)
        git = meta.get("git") or {}
        agent = agent_for(self._options, meta.get("cwd"), git.get("repository_url"), git.get("branch"))
        source = meta.get("source")
        subagent = source.get("subagent") if isinstance(source, dict) else None
        if subagent:
            agent = agent.subagent(meta.get("agent_role") or _role(subagent), _parent(subagent))
        self._thread = Thread("codex", session, agent, self._options)
        self._fork = _Fork(session, time) if subagent or meta.get("forked_from_id") else None
        self._model = self._tier = self._total = self._open = self._recorded = None
        self._tools, self._members = CodexTools(), set()
        self._thread.version = version_in(meta.get("cli_version"))
        self._thread.supplied = own_tools(meta.get("dynamic_tools"))

    def _read_item(self, item: Json, time: float | None, where: str, batch: Batch) -> None:
        kind, thread = item["type"], self._thread
        if kind.endswith("_output") or item.get("role", "assistant") != "assistant":
            thread.ready = time
            if kind == "tool_search_output":
                self._read_found(item)
            elif lookup := self._lookups.pop(item.get("call_id"), None):
                self._read_lookup(lookup, item)
            elif call := thread.calls.get(item.get("call_id") or ""):
                if isinstance(output := item.get("output"), str) and output.startswith(_NOT_RUN):
                    call.failed = True
                thread.bridges.read_result(call, output)
        elif kind in ("message", "reasoning") or kind.endswith("_call"):
            record = self._open or self._begin(time, where, batch)
            thread.runs_until(time)
            if kind.endswith("_call"):
                self._read_call(record, item)

    def _read_call(self, record: Record, item: Json) -> None:
        call_id = item.get("call_id") or item.get("id") or None
        charge_fee(record, item["type"], item.get("status"), item.get("action"))
        if item["type"] == "tool_search_call":
            query = query_in(item.get("arguments")) if self._options.keep_queries else None
            self._thread.add_search(Search(item.get("execution") == "server", call_id, query=query))
        elif item.get("name") == SCRIPT_TOOL:
            self._read_script(record, str(item.get("input") or ""), call_id)
        else:
            self._thread.add_call(call := client_call(call_name(item), call_id))
            self._thread.bridges.read_call(call, item.get("arguments"))
        self._thread.worth_storing = True

    def _read_script(self, record: Record, script: str, call_id: str | None) -> None:
        """A script that only reads the list of tools is a search. Any other may call any tool."""
        if looks_up(script) and not calls_tools(script):
            self._lookups[call_id] = Search(False, call_id)
            self._thread.add_search(self._lookups[call_id])
        else:
            self._thread.add_call(Call(SCRIPT_TOOL, call_id))
            record.gaps = list(dict.fromkeys([*record.gaps, "calls_hidden"]))

    def _read_lookup(self, lookup: Search, item: Json) -> None:
        lookup.found = looked_up(item.get("output"))
        self._thread.supplied += [client_tool({"name": name}, True) for name in lookup.found or ()]

    def _read_found(self, item: Json) -> None:
        thread, tools = self._thread, found_tools(item.get("tools"))
        waiting = [search for search in thread.searches.values() if search.found is None]
        if search := next((each for each in waiting if item.get("call_id") in (None, each.id)), None):
            search.found = [tool.entry.name for tool in tools]
        thread.supplied += tools

    def _read_event(self, event: Json, time: float | None) -> None:
        kind, thread = event.get("type"), self._thread
        if kind in _TURN_EDGES:
            self._open, thread.ready = None, None
        elif kind == "user_message":
            thread.ready = time
        elif kind == "patch_apply_end" and (patch := thread.calls.get(event.get("call_id") or "")):
            patch.failed = event.get("success") is False
        elif ended := mcp_end(event):
            self._read_mcp_call(*ended)
            if call := thread.calls.get(ended[0].id):
                arguments, result = mcp_exchange(event)
                thread.bridges.read_call(call, arguments)
                thread.bridges.read_result(call, result)

    def _read_mcp_call(self, ended: Call, member: str) -> None:
        thread, deferred = self._thread, self._tools.defers(ended.server or "")
        if call := thread.calls.get(ended.id):
            call.server, call.failed = ended.server, ended.failed
        elif thread.record:
            # A call from within a script is logged nowhere else. It needs no search, whether or not it then fails.
            thread.add_call(call := ended)
            thread.record.loaded = sorted({*thread.record.loaded, ended.name})
        if call and (call.name, deferred) not in self._members:
            self._members.add((call.name, deferred))
            fields = {"unit": "server", "server": ended.server, "member": member, "deferred": deferred}
            thread.supplied.append(defined({"name": call.name}, **fields))

    def _read_record(self, payload: Json, time: float | None, where: str, batch: Batch) -> None:
        """A compaction is logged here alone."""
        usage = payload.get("usage") or {}
        if payload.get("thread_id", self._thread.session) != self._thread.session or not usage.get("input_tokens"):
            return
        record = self._close(usage, time, where, batch)
        self._recorded, record.model = usage, payload.get("model") or record.model
        if response_id := payload.get("response_id"):
            # A copy stored before this line was read has only the made-up id.
            record.id, record.request_id = response_id, record.id

    def _read_total(self, info: Json, time: float | None, is_copy: bool, where: str, batch: Batch) -> None:
        total, usage = info.get("total_token_usage"), info.get("last_token_usage") or {}
        repeats = (total is not None and total == self._total) or _same_counts(usage, self._recorded)
        if usage.get("input_tokens") and not (is_copy or repeats):
            self._close(usage, time, where, batch)
        self._total = total or self._total

    def _close(self, usage: Json, time: float | None, where: str, batch: Batch) -> Record:
        record = self._open or self._begin(time, where, batch)
        self._open, self._thread.worth_storing = None, True
        set_counts(record, _stated(usage))
        return record

    def _begin(self, time: float | None, where: str, batch: Batch) -> Record:
        thread = self._thread
        thread.catalog = self._tools.catalog()
        record_id = content_id(["codex", thread.session, time, count_in(self._total or {}, "input_tokens")])
        record = thread.new_record(
            record_id, self._model, api="responses", gaps=[] if thread.catalog else ["defer_flag"]
        )
        record.tier = self._tier
        self._open = thread.begin(record, time, where, batch)
        thread.worth_storing = False  # until it has usage or a call: what a user interrupts has neither
        return record


def _stated(usage: Json) -> Stated:
    return Stated(
        prompt=count_in(usage, "input_tokens"),
        cache_read=count_in(usage, "cached_input_tokens"),
        cache_write=count_in(usage, "cache_write_input_tokens"),
        output=count_in(usage, "output_tokens"),
        reasoning=count_in(usage, "reasoning_output_tokens"),
        total=count_in(usage, "total_tokens"),
    )


def _same_counts(usage: Json, other: Json | None) -> bool:
    return other is not None and all(usage.get(key) == other.get(key) for key in ("input_tokens", "output_tokens"))


def _session_in_name(path: Path | None) -> str | None:
    """A rollout that has lost its first line still has its session in its file name."""
    if path is None:
        return None
    named = re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", path.name)
    return named[0] if named else path.name


def _role(subagent: object) -> str | None:
    """Reads `"review"`, `{"other": "guardian"}` or `{"thread_spawn": {"agent_role": "explorer"}}`."""
    if isinstance(subagent, dict):
        subagent = subagent.get("other") or (subagent.get("thread_spawn") or {}).get("agent_role")
    return subagent if isinstance(subagent, str) else None


def _parent(subagent: object) -> str | None:
    spawn = subagent.get("thread_spawn") if isinstance(subagent, dict) else None
    parent = (spawn or {}).get("parent_thread_id")
    return parent if parent and isinstance(parent, str) else None


def _recognises(document: Json) -> bool:
    return document.get("type") in _KINDS and isinstance(document.get("payload"), dict)


FORMAT = Format("Codex", _recognises, _Reader)
