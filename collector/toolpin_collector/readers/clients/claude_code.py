"""Claude Code transcripts and stream-json."""

import re
from pathlib import Path

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.claude_code_lines import LINE, PROGRESS, Line, Message
from toolpin_collector.readers.clients.claude_code_thread import ClaudeThread
from toolpin_collector.readers.clients.claude_code_tools import listed_at_start, sent_tools
from toolpin_collector.readers.clients.claude_code_totals import ResultTotals
from toolpin_collector.readers.clients.project import Agent, agent_for
from toolpin_collector.readers.clients.thread import version_in
from toolpin_collector.readers.format import BAD_INPUT, Format, Json, UnknownKind, Unreadable
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.tools import ToolList
from toolpin_collector.readers.values import decode, instant, parse
from toolpin_collector.records import NAMED_BY_DEFAULT

_USED = frozenset({"assistant", "user", "attachment", "system", "result"})
_SESSIONLESS = ("summary", "file-history-snapshot")


class _Session:
    def __init__(self, main: ClaudeThread) -> None:
        self.main = main
        self.subagents: dict[str, ClaudeThread] = {}
        self.relayed: dict[str, ClaudeThread] = {}  # subagents as `progress` lines show them
        self.totals = ResultTotals()


class _Reader:
    def __init__(self, options: ReadOptions, path: Path | None) -> None:
        self._options, self._path = options, path
        self._sessions: dict[str | None, _Session] = {}
        self._shapes: dict[str | None, ToolList] = {}
        self._requests: dict[str | None, tuple[ToolList | None, float | None]] = {}  # until their responses come

    def read(self, document: bytes, where: str, batch: Batch) -> None:
        try:
            line = decode(document, LINE)
        except msgspec.ValidationError:
            if not isinstance(kind := parse(document).get("type"), str) or kind in _USED:
                raise
            raise UnknownKind from None
        kind = line.type
        if kind not in _USED:
            if kind is None:
                raise Unreadable("the line has no `type`")
            if line.session is None and line.stream_session is None and kind not in _SESSIONLESS:
                raise UnknownKind
            if isinstance(line.message, Message) and line.message.usage:
                raise Unreadable("the line holds a response, but its `type` is not `assistant`")
            self._read_aside(kind, line, where, batch)
            return
        if kind == "system" and line.subtype != "init" and not (line.cwd or self._is_open(line)):
            return  # a hook can report before `init` says where the session runs
        session = self._sessions.get(line.session or line.stream_session) or self._open(line)
        thread = self._subagent(session, line) if line.is_sidechain or line.parent_tool_use_id else session.main
        if kind == "assistant":
            if request := self._requests.pop(line.request_ref, None):
                thread.read_request(*request)
            thread.read_response(line, _message(line), where, batch)
        elif kind == "user":
            thread.read_input(line, _message(line))
        elif kind == "attachment":
            thread.read_attachment(line)
        elif kind == "result":
            session.totals.add(line, session.main, session.subagents.values(), where, batch)
        elif line.subtype == "init":
            thread.catalog = listed_at_start(line.tools, line.mcp_servers)
        elif line.subtype in ("api_error", "api_retry", "compact_boundary"):
            thread.ready = None  # the wait would count as the next request's latency

    def flush(self, batch: Batch) -> None:
        for session in self._sessions.values():
            for thread in (session.main, *session.subagents.values(), *session.relayed.values()):
                thread.flush(batch)

    def _read_aside(self, kind: str, line: Line, where: str, batch: Batch) -> None:
        """Lines that are no part of a conversation."""
        if kind == "api-request-shape" and line.shape and line.shape.tools:
            self._shapes[line.shape_hash] = sent_tools(line.shape.tools)
        elif kind == "api-request" and isinstance(line.id, str):
            self._requests[line.id] = self._shapes.get(line.shape_hash), instant(line.timestamp)
        elif kind == "progress" and line.progress:
            self._read_progress(line, where, batch)

    def _read_progress(self, line: Line, where: str, batch: Batch) -> None:
        """Some builds log a subagent's conversation inside its parent's transcript, and some there as well."""
        progress = PROGRESS.decode(line.progress)
        if not (progress and progress.type == "agent_progress" and progress.message):
            return
        inner, session = LINE.decode(progress.message), self._sessions.get(line.session) or self._open(line)
        run = progress.agent_id or line.started_by or "sidechain"
        if (thread := session.relayed.get(run)) is None:
            agent = session.main.agent.subagent(_type_asked_for(session, line.started_by), session.main.session)
            # The subagent's own transcript is whole, so its name for a request wins.
            agent = agent._replace(naming=max(agent.naming - 1, NAMED_BY_DEFAULT))
            thread = session.relayed[run] = self._thread(f"{session.main.session}/{run}", agent, line)
        inner.timestamp = inner.timestamp or line.timestamp
        if inner.type == "assistant":
            thread.read_response(inner, _message(inner), where, batch)
        elif inner.type == "user":
            thread.read_input(inner, _message(inner))

    def _is_open(self, line: Line) -> bool:
        return (line.session or line.stream_session) in self._sessions

    def _open(self, line: Line) -> _Session:
        agent = agent_for(self._options, _launch_folder(line.cwd or "", self._path), branch=line.branch)
        name = line.session or line.stream_session
        self._sessions[name] = _Session(self._thread(name or None, agent, line))
        return self._sessions[name]

    def _subagent(self, session: _Session, line: Line) -> ClaudeThread:
        run = line.parent_tool_use_id or line.agent_id or "sidechain"
        if (thread := session.subagents.get(run)) is None:
            kind = _type_asked_for(session, run) or _type_beside(self._path)
            agent = session.main.agent.subagent(kind, session.main.session)
            thread = session.subagents[run] = self._thread(f"{session.main.session}/{run}", agent, line)
        if line.agent_type and thread.record is None:
            thread.agent = session.main.agent.subagent(line.agent_type, session.main.session)
        return thread

    def _thread(self, name: str | None, agent: Agent, line: Line) -> ClaudeThread:
        streamed = line.session is None and line.stream_session is not None
        thread = ClaudeThread(name, agent, streamed, self._options)
        thread.version = version_in(line.version or line.claude_code_version)
        return thread


def _type_asked_for(session: _Session, call: str | None) -> str | None:
    kinds = (parent.subagent_types.get(call) for parent in (session.main, *session.subagents.values()))
    return next((kind for kind in kinds if kind and isinstance(kind, str)), None)


def _message(line: Line) -> Message:
    if not isinstance(line.message, Message):
        raise Unreadable(f"the {line.type} line has no `message` object")
    return line.message


def _launch_folder(folder: str, path: Path | None) -> str:
    """Lines give the folder of the moment. The project's own is spelt out, with dashes, in the transcript's path."""
    dashed = re.sub(r"[^a-zA-Z0-9]", "-", folder)
    for part in path.absolute().parts if path else ():
        if "-" in part and dashed.startswith(part) and folder[len(part) : len(part) + 1] in ("/", "\\"):
            return folder[: len(part)]
    return folder


def _type_beside(path: Path | None) -> str | None:
    """A subagent's type is in a small file next to its transcript."""
    try:
        kind = path and parse(path.with_name(path.name.partition(".")[0] + ".meta.json").read_bytes())["agentType"]
    except (OSError, *BAD_INPUT):
        return None
    return kind if isinstance(kind, str) else None


def _recognises(document: Json) -> bool:
    kind = document.get("type")
    if kind in ("user", "assistant"):
        return isinstance(document.get("message"), dict)
    if kind in ("system", "result", "attachment", "queue-operation", "permission-mode", "mode", "last-prompt"):
        return "sessionId" in document or "session_id" in document
    return kind in _SESSIONLESS and ("leafUuid" in document or "snapshot" in document)


FORMAT = Format("Claude Code", _recognises, _Reader)
