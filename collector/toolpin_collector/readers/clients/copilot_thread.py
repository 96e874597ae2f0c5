"""One Copilot CLI conversation: its responses, their calls and searches, and their times."""

import re
from functools import lru_cache

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.project import Agent
from toolpin_collector.readers.clients.thread import Thread, add_or_reject
from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.token_counts import Stated, set_counts
from toolpin_collector.readers.tools import Tool, ToolList, defined, named, objects
from toolpin_collector.readers.values import count_in, encode, query_in
from toolpin_collector.readers.wire.context import Context
from toolpin_collector.readers.wire.failure import classify
from toolpin_collector.readers.wire.reply import read_reply
from toolpin_collector.readers.wire.shapes import Item
from toolpin_collector.records import Call, Catalog, Record, Search, content_id

_SEARCH_TOOL = "tool_search_tool"
_ITEMS = msgspec.json.Decoder(list[Item], strict=False)
_HITS = re.compile(r"Found \d+ matching tool\(s\):[ \n]*(.*)")
_NAME = re.compile(r"[\w.\-/]{1,256}")
# The shutdown event counts the tokens of every definition, and a request counts only those that are loaded.
# With nothing deferred, the two counts are within 5% of each other.
_MOST_LOADED_WHILE_DEFERRING = 0.9


def search_hits(result: object) -> list[str] | None:
    """Reads the text that the client's search tool returns. A text of any other form gives None."""
    text = result if isinstance(result, str) else ""
    if hits := _HITS.match(text):
        return [name for name in map(str.strip, hits[1].split(",")) if _NAME.fullmatch(name)] or None
    return [] if text.startswith("No tools found") else None


@lru_cache(maxsize=64)
def _counted_tools(total: int, loaded_tokens: int) -> ToolList:
    """Requests with the same two counts have the same tools, and the same ones loaded."""
    return ToolList(Catalog(content_id(["counted", total, loaded_tokens]), [], True, total, loaded_tokens), {})


class CopilotThread(Thread):
    def __init__(self, session: str | None, agent: Agent, options: ReadOptions) -> None:
        super().__init__("copilot", session, agent, options)
        self._keep_queries = options.keep_queries
        self._members: set[str] = set()
        self._usage: tuple[Json, float | None, str] | None = None  # with its time and place, until its response comes
        self._last_count: int | None = None
        self.itemises = False  # the log has each request's usage
        self.model: str | None = None
        self.responses: list[Record] = []  # since the last shutdown

    def read(self, kind: str, event_id: str | None, data: Json, time: float | None, where: str, batch: Batch) -> None:
        if kind == "assistant.message":
            self._read_message(data.get("apiCallId") or data.get("messageId") or event_id, data, time, where, batch)
        elif kind == "session.usage_record":
            self._read_usage(data["usage"], time, where, batch)
        elif kind == "session.model_change":
            self.model = data.get("newModel")
        elif kind == "session.error":
            self._read_error(event_id, data, time, where, batch)
        elif kind == "tool_search.activated":
            self._read_found(data["toolNames"])
        elif kind == "tool.execution_start":
            self._read_server(data)
        elif kind in ("user.message", "assistant.turn_start", "tool.execution_complete"):
            self.ready = time
            self._read_result(data)

    def read_shutdown(self, data: Json, batch: Batch) -> None:
        """It shows that search was on, which a session that never searched shows in no other way."""
        record, defined_tokens = self.record, count_in(data, "toolDefinitionsTokens")
        if record is None or defined_tokens is None:
            return
        if self._last_count is None:
            record.definition_tokens = record.definition_tokens or defined_tokens
        elif self._last_count < _MOST_LOADED_WHILE_DEFERRING * defined_tokens:
            self.supplied.append(defined({"name": _SEARCH_TOOL}, kind="search", unit="none", deferred=False))
        self.supply(record, batch)

    def flush(self, batch: Batch) -> None:
        self._add_unanswered(batch)
        super().flush(batch)

    def _read_usage(self, usage: Json, time: float | None, where: str, batch: Batch) -> None:
        self.itemises = True
        if self.record and self.record.id == usage.get("apiCallId"):
            self._count(self.record, usage, time, batch)
            return
        self._add_unanswered(batch)
        self._usage = usage, time, where

    def _add_unanswered(self, batch: Batch) -> None:
        """A request that the client made for itself, such as a compaction, has usage and no message."""
        if self._usage:
            usage, time, where = self._usage
            record = self.new_record(usage.get("apiCallId") or content_id([self.session, time]), usage.get("model"))
            try:
                self._count(record, usage, time, batch)
            except Unreadable as error:
                self._usage = None
                batch.reject(where, str(error))
            else:
                add_or_reject(record, where, batch)

    def _count(self, record: Record, usage: Json, time: float | None, batch: Batch) -> None:
        prompt = count_in(usage, "inputTokens") or None  # a model that reports no usage is logged as 0
        if prompt:
            keys = ("cacheReadTokens", "cacheWriteTokens", "outputTokens")
            read, written, output = (count_in(usage, key) for key in keys)
            set_counts(record, Stated(prompt, read, written, output))
        record.request_id = usage.get("providerCallId") or None
        if (took := _seconds(usage, "duration")) is not None:
            record.latency, record.ttft = took, _seconds(usage, "timeToFirstTokenMs")
            record.start = time and round(time - took, 3)
            if record is self.record:
                self.timed = False  # the client's own figure stands
        record.start = record.start or time
        total, loaded_tokens = count_in(usage, "availableToolCount"), count_in(usage, "toolTokenCount")
        if total and loaded_tokens:
            record.definition_tokens = self._last_count = loaded_tokens
            record.catalog = _counted_tools(total, loaded_tokens).add_to(batch)

    def _begin(self, record_id: str, time: float | None, where: str, batch: Batch) -> Record:
        return self.begin(self.new_record(record_id, self.model, gaps=["defer_flag"]), time, where, batch)

    def _read_message(self, response_id: str | None, data: Json, time: float | None, where: str, batch: Batch) -> None:
        if not response_id:
            raise Unreadable("an assistant message has no id")
        self.model, record = data.get("model") or self.model, self.record
        if record is None or record.id != response_id:
            record = self._begin(response_id, time, where, batch)
            self.responses.append(record)
        if self._usage and self._usage[0].get("apiCallId") in (response_id, None):
            (usage, ended, _), self._usage = self._usage, None
            self._count(record, usage, ended, batch)
        # A model that reports no usage is logged as 0.
        record.output = max(record.output or 0, count_in(data, "outputTokens") or 0) or None
        self.runs_until(time)
        self._read_hosted(data.get("serverTools") or {})
        for request in objects(data.get("toolRequests")):
            if request["name"] == _SEARCH_TOOL:
                query = query_in(request.get("arguments")) if self._keep_queries else None
                self.add_search(Search(server_side=False, id=request.get("toolCallId"), query=query))
            else:
                self.add_call(call := Call(named(request["name"]), request.get("toolCallId")))
                self._read_server(request)
                self.bridges.read_call(call, request.get("arguments"))

    def _read_hosted(self, hosted: Json) -> None:
        """What the provider ran is kept in the provider's own shapes, with a copy of the client's calls among them."""
        if not hosted:
            return
        items = _ITEMS.decode(encode(hosted.get("items") or []))
        items.append(Item(role="assistant", content=_ITEMS.decode(encode(hosted.get("rawContentBlocks") or []))))
        seen = self.new_record("hosted", None)
        read_reply(items, seen, Context(), self._keep_queries)
        for search in (search for search in seen.searches if search.server_side):
            # Copilot calls a namespace's member by its own name alone.
            search.found = search.found and [name.rpartition(".")[2] for name in search.found]
            self.add_search(search)
        outputs = (item for item in objects(hosted.get("items")) if item.get("type") == "tool_search_output")
        for group in (group for item in outputs for group in objects(item.get("tools"))):
            self.supplied += [_found(tool, group["name"]) for tool in objects(group.get("tools"))]

    def _read_server(self, data: Json) -> None:
        """A name does not show its server. The key in the user's config, which they pin by, comes with the run."""
        server, call = (
            data.get("mcpConfigServerName") or data.get("mcpServerName"),
            self.calls.get(data.get("toolCallId")),
        )
        if server and call:
            call.server = server
            if "toolName" in data and call.name not in self._members:
                self._members.add(call.name)
                self.supplied.append(
                    defined({"name": call.name}, unit="server", server=server, member=data.get("mcpToolName"))
                )

    def _read_found(self, names: list[str]) -> None:
        searches = [search for search in self.searches.values() if not search.server_side]
        if waiting := next((search for search in searches if not search.found), None):
            waiting.found = names
        elif self.record:
            self.record.loaded = [*self.record.loaded, *names]

    def _read_result(self, data: Json) -> None:
        call_id = data.get("toolCallId") or ""
        if (call := self.calls.get(call_id)) and data.get("success") is not None:
            call.failed = not data["success"]
            self.bridges.read_result(call, data.get("result"))
        elif (search := self.searches.get(call_id)) and not search.found:
            result = data.get("result")
            content = result.get("content") if isinstance(result, dict) else result
            search.found = [] if data.get("success") is False else search_hits(content)

    def _read_error(self, event_id: str | None, data: Json, time: float | None, where: str, batch: Batch) -> None:
        kind, tool = classify(data)
        if kind != "other" and event_id:
            record = self._begin(event_id, time, where, batch)
            record.status, record.error, record.error_tool = data.get("statusCode"), kind, tool
        self.ready = None


def _found(tool: Json, server: str) -> Tool:
    member = str(tool.get("name")).removeprefix(f"{server}-")
    return defined(tool, unit="server", server=server, member=member, deferred=True)


def _seconds(usage: Json, key: str) -> float | None:
    try:
        milliseconds = float(usage.get(key) or 0)
    except (TypeError, ValueError):
        return None
    return round(milliseconds / 1000, 3) if milliseconds > 0 else None
