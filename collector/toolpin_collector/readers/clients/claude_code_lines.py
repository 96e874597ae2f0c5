"""The lines of a Claude Code transcript, and of `--output-format stream-json`, which spells some keys differently."""

from typing import Any

from msgspec import Raw, Struct, field, json

from toolpin_collector.readers.wire.shapes import Usage

_ABSENT = Raw()
USAGE = json.Decoder(Usage | None, strict=False)


class Block(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    name: str | None = None
    input: Raw = _ABSENT
    tool_use_id: str | None = None
    content: Raw = _ABSENT
    is_error: bool | None = None
    text: Raw = _ABSENT


class Message(Struct, gc=False):
    model: str | None = None
    id: str | None = None
    content: list[Block] | str | None = None
    stop_reason: str | None = None
    usage: Raw = _ABSENT  # each line of a response repeats it

    @property
    def blocks(self) -> list[Block]:
        return self.content if isinstance(self.content, list) else []


class Attachment(Struct, gc=False, rename="camel"):
    type: str | None = None
    added_names: Raw = _ABSENT
    readded_names: Raw = _ABSENT
    removed_names: Raw = _ABSENT
    pending_mcp_servers: Raw = _ABSENT
    tools: Raw = _ABSENT
    entries: Raw = _ABSENT


class Shape(Struct, gc=False):
    tools: Raw = _ABSENT


class Progress(Struct, gc=False, rename="camel"):
    type: str | None = None
    agent_id: str | None = None
    message: Raw = _ABSENT  # of a subagent, a whole line of its conversation


class Line(Struct, gc=False):
    type: str | None = None
    subtype: str | None = None
    message: Message | str | None = None
    uuid: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    # Transcripts
    session: str | None = field(default=None, name="sessionId")
    request_id: str | None = field(default=None, name="requestId")
    is_sidechain: bool | None = field(default=None, name="isSidechain")
    agent_id: str | None = field(default=None, name="agentId")
    agent_type: str | None = field(default=None, name="attributionAgent")
    result: Raw = field(default=_ABSENT, name="toolUseResult")
    attachment: Attachment | None = None
    version: Any = None
    branch: Any = field(default=None, name="gitBranch")
    id: Any = None
    request_ref: str | None = field(default=None, name="requestRef")
    shape_hash: str | None = field(default=None, name="shapeHash")
    shape: Shape | None = None
    progress: Raw = field(default=_ABSENT, name="data")
    started_by: str | None = field(default=None, name="parentToolUseID")
    # stream-json
    stream_session: str | None = field(default=None, name="session_id")
    stream_request_id: Any = field(default=None, name="request_id")
    stream_result: Raw = field(default=_ABSENT, name="tool_use_result")
    parent_tool_use_id: str | None = None
    claude_code_version: Any = None
    tools: Raw = _ABSENT
    mcp_servers: Raw = _ABSENT
    usage: Raw = _ABSENT
    model_usage: Raw = field(default=_ABSENT, name="modelUsage")
    duration_api_ms: float | None = None


LINE = json.Decoder(Line, strict=False)
PROGRESS = json.Decoder(Progress | None, strict=False)
