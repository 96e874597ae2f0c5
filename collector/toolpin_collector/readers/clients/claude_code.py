"""Claude Code transcripts and stream-json."""

import re
from pathlib import Path

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.claude_code_lines import LINE, PROGRESS, USAGE, Line, Message
from toolpin_collector.readers.clients.claude_code_thread import ClaudeThread
from toolpin_collector.readers.clients.claude_code_tools import listed_at_start, sent_tools
from toolpin_collector.readers.clients.project import Agent, agent_for
from toolpin_collector.readers.clients.thread import add_or_reject, version_in
from toolpin_collector.readers.format import BAD_INPUT, Format, Json, UnknownKind, Unreadable
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.tools import ToolList
from toolpin_collector.readers.values import count_in, decode, instant, parse, parse_raw
from toolpin_collector.readers.wire.shapes import Usage
from toolpin_collector.readers.wire.usage import read_usage
from toolpin_collector.records import NAMED_BY_DEFAULT, content_id

_USED = frozenset({"assistant", "user", "attachment", "system", "result"})
_SESSIONLESS = ("summary", "file-history-snapshot")


class _Session:
    def __init__(self, main: ClaudeThread) -> None:
        self.main = main
        self.subagents: dict[str, ClaudeThread] = {}
        self.relayed: dict[str, ClaudeThread] = {}  # subagents as `progress` lines show them
        # A `result` line's figures by model and its model time run on from the line before, within one process.
        self.output_so_far: dict[str, int] = {}
        self.seconds_so_far = 0.0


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
            if parse(document).get("type", "user") in _USED:
                raise
            raise UnknownKind from None
        kind = line.type
        if kind not in _USED:
            if kind is None:
                raise Unreadable("the line has no `type`")
            if line.session is None and line.stream_session is None and kind not in _SESSIONLESS:
                raise UnknownKind
            self._read_aside(kind, line, where, batch)
            return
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
            _add_totals(session, line, where, batch)
        elif line.subtype == "init":
            thread.catalog = listed_at_start(line.tools)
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

    def _open(self, line: Line) -> _Session:
        agent = agent_for(self._options, _launch_folder(line.cwd or "", self._path))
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


def _add_totals(session: _Session, line: Line, where: str, batch: Batch) -> None:
    """A `result` line closes one prompt. Its `usage` is the main agent's, and its `modelUsage` is everyone's."""
    main, usage = session.main, USAGE.decode(line.usage or b"null")
    models, main.models = list(main.models), {}
    if not (usage and usage.output_tokens and models and main.record):
        return
    by_model, seconds = _since_last_result(session, line, usage.output_tokens)
    totals = main.new_record(content_id(["totals", main.record.id]), models[-1], kind="totals", start=main.last_time)
    read_usage(totals, usage if len(models) == 1 else Usage(output_tokens=usage.output_tokens))
    totals.latency, totals.first_pass = seconds, None
    add_or_reject(totals, where, batch)
    runs = [thread for thread in session.subagents.values() if thread.models]
    if len(models) == 1 and len(runs) == 1 and len(runs[0].models) == 1 and (last := runs[0].record):
        output = by_model.get(last.model or "", 0) - (usage.output_tokens if last.model == models[0] else 0)
        if output > 0:
            fields = {"kind": "totals", "start": runs[0].last_time, "output": output}
            add_or_reject(runs[0].new_record(content_id(["totals", last.id]), last.model, **fields), where, batch)
    for thread in runs:
        thread.models = {}


def _since_last_result(session: _Session, line: Line, own_output: int) -> tuple[dict[str, int], float | None]:
    by_model = parse_raw(line.model_usage) or {}
    output = {model: count_in(counts, "outputTokens") or 0 for model, counts in by_model.items()}
    seconds = (line.duration_api_ms or 0) / 1000
    runs_on = sum(output.values()) >= sum(session.output_so_far.values()) + own_output
    output_before, seconds_before = (session.output_so_far, session.seconds_so_far) if runs_on else ({}, 0)
    session.output_so_far, session.seconds_so_far = output, seconds
    added = {model: count - output_before.get(model, 0) for model, count in output.items()}
    return added, round(seconds - seconds_before, 3) if seconds > seconds_before else None


def _recognises(document: Json) -> bool:
    kind = document.get("type")
    if kind in ("user", "assistant"):
        return isinstance(document.get("message"), dict)
    if kind in ("system", "result", "attachment", "queue-operation", "permission-mode", "mode", "last-prompt"):
        return "sessionId" in document or "session_id" in document
    return kind in _SESSIONLESS and ("leafUuid" in document or "snapshot" in document)


FORMAT = Format("Claude Code", _recognises, _Reader)
