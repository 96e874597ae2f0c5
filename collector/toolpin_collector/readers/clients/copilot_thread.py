"""One Copilot CLI conversation: its responses, their calls and searches, and their times."""

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.project import Agent
from toolpin_collector.readers.clients.thread import Thread
from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.tools import defined, named, objects
from toolpin_collector.readers.values import count_in, encode, query_in
from toolpin_collector.readers.wire.context import Context
from toolpin_collector.readers.wire.failure import classify
from toolpin_collector.readers.wire.reply import read_reply
from toolpin_collector.readers.wire.shapes import Item
from toolpin_collector.records import Call, Record, Search

_SEARCH_TOOL = "tool_search_tool"
_ITEMS = msgspec.json.Decoder(list[Item], strict=False)


class CopilotThread(Thread):
    def __init__(self, session: str | None, agent: Agent, keep_queries: bool) -> None:
        super().__init__("copilot", session, agent)
        self._keep_queries = keep_queries
        self._members: set[str] = set()
        self.model: str | None = None
        self.responses: list[Record] = []  # since the last shutdown

    def read(self, kind: str, event_id: str | None, data: Json, time: float | None, where: str, batch: Batch) -> None:
        if kind == "assistant.message":
            self._read_message(data.get("apiCallId") or data.get("messageId") or event_id, data, time, where, batch)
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

    def _begin(self, record_id: str, time: float | None, where: str, batch: Batch) -> Record:
        return self.begin(self.new_record(record_id, self.model, gaps=["defer_flag"]), time, where, batch)

    def _read_message(self, response_id: str | None, data: Json, time: float | None, where: str, batch: Batch) -> None:
        if not response_id:
            raise Unreadable("an assistant message has no id")
        self.model, record = data.get("model") or self.model, self.record
        if record is None or record.id != response_id:
            record = self._begin(response_id, time, where, batch)
            self.responses.append(record)
        # A model that reports no usage is logged as 0.
        record.output = max(record.output or 0, count_in(data, "outputTokens") or 0) or None
        self.runs_until(time)
        self._read_hosted(data.get("serverTools") or {})
        for request in objects(data.get("toolRequests")):
            if request["name"] == _SEARCH_TOOL:
                query = query_in(request.get("arguments")) if self._keep_queries else None
                self.add_search(Search(server_side=False, id=request.get("toolCallId"), query=query))
            else:
                self.add_call(Call(named(request["name"]), request.get("toolCallId")))
                self._read_server(request)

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
        elif (search := self.searches.get(call_id)) and data.get("success") is False:
            search.found = []

    def _read_error(self, event_id: str | None, data: Json, time: float | None, where: str, batch: Batch) -> None:
        kind, tool = classify(data)
        if kind != "other" and event_id:
            record = self._begin(event_id, time, where, batch)
            record.status, record.error, record.error_tool = data.get("statusCode"), kind, tool
        self.ready = None
