"""Amazon Bedrock's Converse API: its tools, content blocks, usage and stream."""

from collections.abc import Iterator

from toolpin_collector.readers.format import Json
from toolpin_collector.readers.token_counts import Stated, set_counts
from toolpin_collector.readers.tools import Tool, defined, named
from toolpin_collector.readers.wire.activity import Activity
from toolpin_collector.readers.wire.assembly import Assembly
from toolpin_collector.readers.wire.shapes import Item, Usage
from toolpin_collector.records import Call, Entry, Record

TOOL_KEYS = frozenset({"toolSpec", "systemTool", "cachePoint"})
_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "messageStop")


def declared(tools: list[Json], _server: str = "") -> Iterator[Tool]:
    for tool in tools:
        if spec := tool.get("toolSpec"):
            yield defined(spec | {"inputSchema": (spec.get("inputSchema") or {}).get("json")}, deferred=False)
        elif system := tool.get("systemTool"):
            yield Tool(Entry(system["name"], "provider", "none", deferred=False), None)


def read_block(block: Item, activity: Activity) -> None:
    if use := block.converse_call:
        activity.call(Call(named(use.name), use.id, server_side=use.type == "server_tool_use"))
    elif result := block.converse_result:
        activity.call_result(result.id, result.status == "error")
    else:
        activity.output()


def read_usage(record: Record, usage: Usage) -> None:
    """Cached tokens are counted apart from the input."""
    counts = (usage.converse_input, usage.converse_read, usage.converse_write, usage.converse_output)
    set_counts(record, Stated(*counts, total=usage.converse_total, cache_apart=True))
    if usage.converse_writes:
        record.cache_write_long = sum(write.tokens or 0 for write in usage.converse_writes if write.ttl == "1h")


def is_event(event: Json) -> bool:
    return any(key in _EVENTS or key.endswith("Exception") for key in event)


class ConverseStream(Assembly):
    """Each event is an object with one key, its name, as the AWS SDKs give them."""

    def take(self, event: Json) -> None:
        for name, payload in event.items():
            if name.endswith("Exception"):
                self.fail(payload or name)
            elif name == "messageStart" or (name in _EVENTS and not self.responses):
                self.start({"output": {"message": {"role": "assistant", "content": []}}})
            if name == "contentBlockStart":
                self._block(payload).update(payload.get("start") or {})
            elif name == "contentBlockDelta":
                self._take_delta(payload)
            elif name in ("messageStop", "metadata") and self.responses:
                self.responses[-1].update(payload)

    def _block(self, payload: Json) -> Json:
        """A block of text has no start event."""
        index = payload.get("contentBlockIndex")
        if index not in self.parts:
            self.parts[index] = {"block": {}}
            self.responses[-1]["output"]["message"]["content"].append(self.parts[index]["block"])
        block: Json = self.parts[index]["block"]
        return block

    def _take_delta(self, payload: Json) -> None:
        block = self._block(payload)
        delta = payload.get("delta") or {}
        if text := delta.get("text") or ("toolUse" in block and (delta.get("toolUse") or {}).get("input")):
            part = self.parts[payload.get("contentBlockIndex")]
            if "pieces" not in part and "toolUse" in block:
                block["toolUse"] = dict(block["toolUse"])
                part["pieces"] = self.gather(block["toolUse"], "input")
            elif "pieces" not in part:
                part["pieces"] = self.gather(block, "text")
            part["pieces"].append(text)
