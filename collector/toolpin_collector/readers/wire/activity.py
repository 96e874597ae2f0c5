"""The calls and searches of one response, and the passes that they divide it into."""

from msgspec import Raw

from toolpin_collector.readers.values import parse_raw, query_in
from toolpin_collector.records import Call, Record, Search, ToolResult


class Activity:
    """A provider's module reports each block in order. Output that follows a provider's own result is a new pass."""

    def __init__(self, record: Record, keep_queries: bool) -> None:
        self._record, self._keep_queries = record, keep_queries
        self._waiting: list[Search] = []  # server-side searches whose result is still to come
        self._scripted: set[str | None] = set()  # calls made by the model's code, which gets their results too
        self._pass = -1
        self._has_result = True  # the model has something new to read
        self._awaits_client = False
        self._ran_call = False

    def output(self) -> None:
        """The model wrote something."""
        if self._has_result:
            self._pass, self._has_result, self._awaits_client = self._pass + 1, False, False

    def call(self, call: Call, scripted: bool = False) -> None:
        if scripted:
            self._scripted.add(call.id)
        else:
            self.output()
        call.pass_index = max(self._pass, 0)
        self._awaits_client |= not call.server_side
        self._record.calls.append(call)

    def call_result(self, call_id: str | None, failed: bool | None) -> None:
        """The provider ran a call."""
        self._has_result |= call_id not in self._scripted
        for call in reversed(self._record.calls):
            if call.id == call_id:
                self._awaits_client &= call.server_side
                self._ran_call, call.server_side, call.failed = True, True, failed
                return
        self._record.tool_results.append(ToolResult(call_id, failed=failed))  # the call was in the response before

    def search(self, search_id: str | None, arguments: Raw, server_side: bool) -> None:
        self.output()
        query = query_in(parse_raw(arguments)) if self._keep_queries else None
        beside = server_side and bool(self._waiting)
        search = Search(server_side, search_id or None, query=query, beside=beside, pass_index=self._pass)
        self._record.searches.append(search)
        self._awaits_client |= not server_side
        if server_side:
            self._waiting.append(search)

    def search_result(self, search_id: str | None, found: list[str]) -> None:
        """Results with no id come in the order of their searches."""
        self._has_result = True
        for at, search in enumerate(self._waiting):
            if search_id in (None, search.id):
                self._waiting.pop(at).found = found
                return
        self._record.tool_results.append(ToolResult(search_id, found=found))

    def finish(self, stopped_early: bool) -> None:
        """A model that read a last result and had nothing to add still made a pass."""
        if not (stopped_early or self._awaits_client):
            self.output()
        if self._ran_call:
            self._record.pass_count = max(self._pass, 0) + 1
            return
        for call in self._record.calls:
            call.pass_index = None
        for search in self._record.searches:
            search.pass_index = None
