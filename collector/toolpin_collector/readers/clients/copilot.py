"""GitHub Copilot CLI's `events.jsonl`. Older builds log input counts only for a whole run."""

from pathlib import Path

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.copilot_thread import CopilotThread
from toolpin_collector.readers.clients.copilot_totals import RunTotals
from toolpin_collector.readers.clients.project import agent_for
from toolpin_collector.readers.clients.thread import version_in
from toolpin_collector.readers.format import Format, Json, UnknownKind, Unreadable
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.values import decode, instant, parse_raw

_USED = frozenset(
    {"session.start", "session.model_change", "session.error", "session.shutdown", "subagent.started"}
    | {"user.message", "assistant.turn_start", "assistant.message", "session.usage_record"}
    | {"tool.execution_start", "tool.execution_complete", "tool_search.activated"}
)


class _Event(msgspec.Struct, gc=False, rename="camel"):
    type: str
    data: msgspec.Raw = msgspec.Raw()
    id: str | None = None
    timestamp: str | float | None = None
    agent_id: str | None = None


_EVENT = msgspec.json.Decoder(_Event)


class _Reader:
    def __init__(self, options: ReadOptions, _path: Path | None) -> None:
        self._options = options
        self._threads: dict[str, CopilotThread] = {}  # the main conversation is "main"
        self._totals = RunTotals()

    def read(self, document: bytes, where: str, batch: Batch) -> None:
        event = decode(document, _EVENT)
        if event.type not in _USED:
            if event.data:
                return
            raise UnknownKind
        data, time = parse_raw(event.data), instant(event.timestamp)
        if not isinstance(data, dict):
            raise Unreadable("the event has no `data` object")
        if event.type == "session.start" or not self._threads:
            self._start(data, event.id, batch)
        if event.type == "subagent.started":
            self._thread(event.agent_id or data["toolCallId"], data.get("agentName")).model = data.get("model")
        elif event.type == "session.shutdown":
            self._threads["main"].read_shutdown(data, batch)
            self._totals.add(data, self._threads, where, batch)
        else:
            thread = self._thread(event.agent_id or data.get("parentToolCallId") or "main")
            thread.read(event.type, event.id, data, time, where, batch)

    def flush(self, batch: Batch) -> None:
        for thread in self._threads.values():
            thread.flush(batch)

    def _start(self, data: Json, event_id: str | None, batch: Batch) -> None:
        self.flush(batch)
        place = data.get("context") or {}
        folder, root = place.get("cwd") or "", place.get("gitRoot")
        folder = root if root and folder.startswith(root) else folder
        agent = agent_for(self._options, folder, place.get("repository"), place.get("branch"))
        main = CopilotThread(data.get("sessionId") or event_id, agent, self._options)
        main.model, main.version = data.get("selectedModel"), version_in(data.get("copilotVersion"))
        self._threads, self._totals = {"main": main}, RunTotals()

    def _thread(self, run: str, kind: str | None = None) -> CopilotThread:
        if run not in self._threads:
            main = self._threads["main"]
            session = f"{main.session}/{run}"
            self._threads[run] = CopilotThread(session, main.agent.subagent(kind, main.session), self._options)
            self._threads[run].version = main.version
        return self._threads[run]


def _recognises(document: Json) -> bool:
    kind = document.get("type")
    return isinstance(kind, str) and kind in _USED and isinstance(document.get("data"), dict)


FORMAT = Format("Copilot CLI", _recognises, _Reader)
