"""One Claude Code conversation: its responses, their results and their times."""

from msgspec import Raw

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.claude_code_lines import USAGE, Block, Line, Message
from toolpin_collector.readers.clients.claude_code_tools import SEARCH_TOOL, TranscriptTools, found_definitions
from toolpin_collector.readers.clients.project import Agent
from toolpin_collector.readers.clients.thread import Thread, client_call
from toolpin_collector.readers.format import Unreadable
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.tools import ToolList
from toolpin_collector.readers.values import count_in, instant, parse_raw, platform_of, query_in
from toolpin_collector.readers.wire.failure import classify
from toolpin_collector.readers.wire.usage import read_usage
from toolpin_collector.records import Record, Search

_SUBAGENT_TOOLS = ("Task", "Agent")
_LONGEST_PLACEHOLDER = 30  # output tokens; a reply with a tool call is longer


class ClaudeThread(Thread):
    def __init__(self, session: str | None, agent: Agent, streamed: bool, options: ReadOptions) -> None:
        super().__init__("claude-code", session, agent, options)
        self._streamed, self._keep_queries = streamed, options.keep_queries
        self._tools = TranscriptTools()
        self._tools_changed = False
        self._steps = 0
        self._usage: Raw | None = None
        self._answered = 0.0  # when the last line of a response was logged
        self.last_time: float | None = None
        self.responses: list[Record] = []  # of a stream, since the last `result` line
        self.subagent_types: dict[str | None, str | None] = {}  # by the call that starts the subagent

    def read_response(self, line: Line, message: Message, where: str, batch: Batch) -> None:
        time = instant(line.timestamp)
        if message.model == "<synthetic>":
            self._read_notice(line, message, time, where, batch)
            return
        if not (response_id := message.id or line.request_id):
            raise Unreadable("an assistant line has no `message.id`")
        record = self.record
        if record is None or record.id != response_id or self._is_another(record, message):
            record = self._begin_response(response_id, line, message.model, time, where, batch)
        if message.usage != self._usage or self._streamed:
            self._read_usage(record, message)
        if not self._streamed:
            # Some builds log the count from the start of the stream, and never the final one.
            partial = not message.stop_reason and 0 < (record.output or 0) <= _LONGEST_PLACEHOLDER
            record.gaps = ["output_partial"] if partial else []
        for block in message.blocks:
            if block.name and block.type in ("tool_use", "server_tool_use"):
                self._read_call(block, block.name)
        if time is not None:
            self._answered = self.last_time = time
            self.runs_until(time)

    def read_request(self, sent: ToolList | None, time: float | None) -> None:
        """What the client logged of the request whose response comes next."""
        self.ready = time or self.ready
        if sent and self._tools.send(sent):
            self._tools_changed = True
            self.supplied += [tool for tool in sent.tools if tool.entry.deferred]

    def read_input(self, line: Line, message: Message) -> None:
        """A user's message, or results."""
        time = self._note_input(line)
        record = self.record
        if record is None:
            return
        for block in message.blocks:
            if call := self.calls.get(block.tool_use_id or ""):
                call.failed = bool(block.is_error)
                self.bridges.read_result(call, block.content)
            elif search := self.searches.get(block.tool_use_id or ""):
                self._read_search_result(record, search, block, parse_raw(line.result or line.stream_result))
                # In stream-json only results have a time. A search is instant, so its result marks the request's end.
                if not (self._answered or record.calls):
                    self.runs_until(time)
        if record.start is None:
            record.start = time  # This is seconds late, but an undated request would be parted from its session.

    def read_attachment(self, line: Line) -> None:
        if self.ready is not None:
            self._note_input(line)
        if (attachment := line.attachment) is None:
            return
        if attachment.type in ("deferred_tools_delta", "prompt_snapshot"):
            self._tools_changed |= self._tools.update(attachment)
        elif attachment.type == "deferred_tools_record":
            self.supplied += found_definitions(attachment)

    def _note_input(self, line: Line) -> float | None:
        time = instant(line.timestamp)
        if time is not None and time >= self._answered:
            self.ready = self.last_time = max(time, self.ready or 0)
        return time

    def _begin_response(
        self, response_id: str, line: Line, model: str | None, time: float | None, where: str, batch: Batch
    ) -> Record:
        record = self.new_record(response_id, model, api="messages", cache_scope="conversation")
        record.request_id = line.request_id or line.stream_request_id or None
        self._usage = None
        if self._tools_changed:
            self.catalog, self._tools_changed = self._tools.catalog(), False
        record.provider, record.platform = "anthropic", platform_of(response_id)
        if self._streamed:
            record.step, self._steps = self._steps, self._steps + 1
            self.responses.append(record)
        return self.begin(record, time, where, batch)

    def _is_another(self, record: Record, message: Message) -> bool:
        """Some relays give every response one id. After an input, another size of prompt is another request."""
        if self.ready is None or message.usage == self._usage or not (usage := USAGE.decode(message.usage or b"null")):
            return False
        read_usage(other := self.new_record(record.id, record.model), usage)
        prompts = {(each.uncached or 0) + (each.cache_read or 0) + (each.cache_write or 0) for each in (record, other)}
        return len(prompts - {0}) > 1

    def _read_usage(self, record: Record, message: Message) -> None:
        self._usage, output = message.usage, record.output
        if usage := USAGE.decode(message.usage or b"null"):
            read_usage(record, usage)
        if self._streamed and not message.stop_reason:
            record.output = None  # a placeholder; the `result` line has the total
        if output is not None and output > (record.output or 0):
            record.output = output

    def _read_call(self, block: Block, name: str) -> None:
        if name == SEARCH_TOOL:
            query = query_in(parse_raw(block.input)) if self._keep_queries else None
            self.add_search(Search(server_side=False, id=block.id or None, query=query))
            return
        self.add_call(call := client_call(name, block.id))
        self.bridges.read_call(call, block.input)
        if name in _SUBAGENT_TOOLS:
            asked = parse_raw(block.input)
            self.subagent_types[block.id] = asked.get("subagent_type") if isinstance(asked, dict) else None

    def _read_search_result(self, record: Record, search: Search, block: Block, summary: object) -> None:
        content = parse_raw(block.content)
        found = (
            [part.get("tool_name") for part in content if isinstance(part, dict)] if isinstance(content, list) else []
        )
        search.found = list(filter(None, found))
        if isinstance(summary, dict):
            search.found = search.found or summary.get("matches") or []
            record.deferred_count = count_in(summary, "total_deferred_tools")

    def _read_notice(self, line: Line, message: Message, time: float | None, where: str, batch: Batch) -> None:
        """Claude Code writes these itself. One is kept as a request only if the API refused the tool list."""
        text = " ".join(str(parse_raw(block.text)) for block in message.blocks)
        kind, tool = classify(text)
        if kind != "other" and (notice_id := line.request_id or message.id or line.uuid):
            record = self._begin_response(
                notice_id, line, self.record.model if self.record else None, time, where, batch
            )
            record.status, record.error, record.error_tool = 400, kind, tool
        self.ready = None
