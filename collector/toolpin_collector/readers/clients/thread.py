"""What the clients' logs share: a response is spread over several lines, and its results follow it."""

from typing import Any

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.bridged import ThreadBridges
from toolpin_collector.readers.clients.project import Agent
from toolpin_collector.readers.format import Json, reason_for
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.tools import Tool, ToolList, defined
from toolpin_collector.readers.values import provider_of, split_mcp_name
from toolpin_collector.records import MAX_NAME_LENGTH, Call, Entry, Host, Record, Search


def client_call(name: str, call_id: str | None) -> Call:
    mcp = split_mcp_name(name)
    return Call(name, call_id or None, mcp and mcp[0])


def client_tool(tool: Json, deferred: bool | None, name: str | None = None) -> Tool:
    """Users can pin an MCP server whole, and a built-in tool not at all."""
    name = name or tool.get("name") or ""
    if mcp := split_mcp_name(name):
        return defined(tool, name=name, unit="server", server=mcp[0], member=mcp[1], deferred=deferred)
    return defined(tool, name=name, kind="builtin", unit="none", deferred=deferred)


def unnamed_members(server: str) -> Tool:
    """A server whose tools are deferred, and which the log names without them."""
    return Tool(Entry(f"mcp__{server}", "namespace", "none", server, deferred=False), None)


def version_in(value: object) -> str | None:
    return value[:MAX_NAME_LENGTH] or None if isinstance(value, str) else None


def add_or_reject(record: Record, where: str, batch: Batch) -> None:
    try:
        batch.add(record)
    except (msgspec.ValidationError, OverflowError) as error:
        batch.reject(where, reason_for(error))


class Thread:
    """One conversation: the main agent's, or one run of a subagent. Its latest response is held back for results."""

    def __init__(self, host: Host, session: str | None, agent: Agent, options: ReadOptions) -> None:
        self.host, self.session, self.agent = host, session, agent
        self.bridges = ThreadBridges(options)
        self.version: str | None = None
        self.record: Record | None = None
        self.catalog: ToolList | None = None
        self.supplied: list[Tool] = []  # definitions for the next record to carry
        self.ready: float | None = None  # when the last input for the next request was logged
        self.calls: dict[str | None, Call] = {}
        self.searches: dict[str | None, Search] = {}
        self.timed = False  # the held response's start is exact
        self.worth_storing = True
        self._carried: list[Tool] = []
        self._where = ""
        self._stored = b""

    def new_record(self, record_id: str, model: str | None, **fields: Any) -> Record:
        return Record(
            id=record_id,
            agent=self.agent.name,
            naming=self.agent.naming,
            source=self.host,
            host=self.host,
            place=self.agent.place,
            client_version=self.version,
            session=self.session,
            parent_session=self.agent.parent_session,
            model=model or None,
            provider=provider_of(model),
            **fields,
        )

    def begin(self, record: Record, time: float | None, where: str, batch: Batch) -> Record:
        """`time` is that of the response's first line, which stands in for a start that is not known."""
        if self._stored:
            self.flush(batch)
        elif self.record and self.worth_storing:
            add_or_reject(self.bridges.applied(self.record), self._where, batch)
        self.record, self._where, self._stored = record, where, b""
        self.calls, self.searches = {}, {}
        record.start, self.timed, self.ready = self.ready or time, self.ready is not None, None
        self.bridges.begin(self.catalog)
        if self.catalog:
            record.catalog = self.catalog.add_to(batch)
        self._carried = []
        self.supply(record, batch)
        return record

    def supply(self, record: Record, batch: Batch) -> None:
        """Gives the held response the definitions that are waiting."""
        if self.supplied:
            self.bridges.learn(self.supplied)
            self._carried, self.supplied = self._carried + self.supplied, []
            record.supplied = ToolList.of(self._carried, partial=True).add_to(batch)

    def runs_until(self, time: float | None) -> None:
        record = self.record
        if self.timed and record and record.start is not None and time is not None and time >= record.start:
            record.latency = round(time - record.start, 3)

    def add_call(self, call: Call) -> None:
        if self.record and (call.id is None or call.id not in self.calls):
            self.calls[call.id] = call
            self.record.calls.append(call)

    def add_search(self, search: Search) -> None:
        if self.record and (search.id is None or search.id not in self.searches):
            self.searches[search.id] = search
            self.record.searches.append(search)

    def flush(self, batch: Batch) -> None:
        """Under `--watch` a response may be added again as it grows. The copies merge into the complete one."""
        record = self.record and self.bridges.applied(self.record)
        if record and self.worth_storing and (state := msgspec.json.encode(record)) != self._stored:
            self._stored = state
            add_or_reject(record, self._where, batch)
