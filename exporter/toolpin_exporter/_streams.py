"""Assembles a stream of events into the response it amounts to, and times the searches inside it."""

import contextlib
import json
from collections import defaultdict, deque

from toolpin_exporter._blocks import is_search_call
from toolpin_exporter._events import Chunks, aws_events, sse_events
from toolpin_exporter._json import Json, child, kind, objects

_CONVERSE_EVENTS = frozenset({"messageStart", "contentBlockStart", "contentBlockDelta", "messageStop", "metadata"})
_ANTHROPIC_ENDS = ("message_delta", "message_stop")
_RESPONSES_ENDS = ("response.completed", "response.incomplete", "response.failed")


def _add_arguments(calls: list[Json], piece: Json) -> None:
    """Adds a piece of arguments to the latest call that has the same index."""
    own = next((child(call, "function") for call in reversed(calls) if call.get("index") == piece.get("index")), {})
    own["arguments"] = f"{own.get('arguments') or ''}{child(piece, 'function').get('arguments') or ''}"


class Stream:
    def __init__(self, chunks: Chunks, aws: bool, with_text: bool) -> None:
        self.response: Json = {}
        self.complete = False
        self.first_pass_usage: Json = {}
        self.ttft_ms: float | None = None
        self.search_ms: list[float] = []
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[int, list[str]] = defaultdict(list)
        self._chat_calls: defaultdict[int, dict[object, Json]] = defaultdict(dict)
        self._chat_functions: dict[int, Json] = {}
        self._search_starts: deque[float] = deque()
        self._search_results = 0
        events = aws_events(chunks) if aws else sse_events(chunks, lambda: not with_text and self.ttft_ms is not None)
        for at, event in events:
            self._take(at, event)
        self._assemble()

    def _take(self, at: float, event: Json) -> None:
        event_type = kind(event)
        if event_type == "content_block_delta":
            delta = event["delta"]
            self._pieces[event["index"]].append(delta.get("text") or delta.get("partial_json") or "")
        elif event_type.startswith("response."):
            self._take_responses(at, event_type, event)
        elif event_type == "error" or event.get("error"):
            self.response["error"] = child(event, "error") or {"type": "error", "message": event.get("message")}
        elif "choices" in event:
            self._take_chat(at, event)
        elif event_type:
            self._take_anthropic(at, event_type, event)
        else:
            for name in event.keys() & _CONVERSE_EVENTS:
                self._take_converse(at, name, child(event, name))

    def _take_anthropic(self, at: float, event_type: str, event: Json) -> None:
        if event_type == "message_start":
            if self.complete:
                raise ValueError("the stream holds more than one response")
            self.response = event["message"]
            self.first_pass_usage = child(self.response, "usage")
            # The output count here is a placeholder.
            self.response["usage"] = self.first_pass_usage | {"output_tokens": None}
            self._blocks = dict(enumerate(objects(self.response.get("content"))))
        elif event_type == "content_block_start":
            self._blocks[event["index"]] = event["content_block"]
            self._block_started(at, event["content_block"])
        elif event_type in _ANTHROPIC_ENDS:
            counts = {key: count for key, count in child(event, "usage").items() if count is not None}
            self.response |= child(event, "delta") | {"usage": child(self.response, "usage") | counts}
            self._ended(at)

    def _take_responses(self, at: float, event_type: str, event: Json) -> None:
        if event_type == "response.output_item.added":
            self._block_started(at, event["item"])
        elif event_type == "response.output_item.done":
            self._blocks[len(self._blocks)] = event["item"]
        elif "response" in event:
            if self.complete and event["response"].get("id") != self.response.get("id"):
                raise ValueError("the stream holds more than one response")
            self.response = event["response"]
            if event_type in _RESPONSES_ENDS:
                self._ended(at)

    def _take_chat(self, at: float, chunk: Json) -> None:
        self.response |= {key: value for key, value in chunk.items() if value and key != "choices"}
        self.response["object"] = "chat.completion"
        for choice in objects(chunk["choices"]):
            index, delta = choice.get("index") or 0, child(choice, "delta")
            kept = self._blocks.setdefault(index, {"index": index})
            if choice.get("usage"):
                kept["usage"] = choice["usage"]
            if delta.get("content") or delta.get("tool_calls"):
                self._block_started(at, {})
            if isinstance(delta.get("content"), str):
                self._pieces[index].append(delta["content"])
            for call in objects(delta.get("tool_calls")):
                # Only a call's first piece names it. Some gateways give every call the same index.
                calls, function = self._chat_calls[index], child(call, "function")
                is_named = (function or child(call, "custom")).get("name")
                if not (is_named and calls.setdefault(call.get("id") or call.get("index"), call) is call):
                    _add_arguments(list(calls.values()), call)
            if child(delta, "function_call").get("name"):
                self._chat_functions[index] = {"function_call": delta["function_call"]}
            if choice.get("finish_reason"):
                kept["finish_reason"] = choice["finish_reason"]
                self.complete = True

    def _take_converse(self, at: float, name: str, event: Json) -> None:
        if name == "messageStart":
            self.response["output"] = {}
        elif name in ("contentBlockStart", "contentBlockDelta"):  # a text block has no start
            index = event.get("contentBlockIndex") or 0
            self._blocks.setdefault(index, child(event, "start"))
            delta = child(event, "delta")
            self._pieces[index].append(delta.get("text") or child(delta, "toolUse").get("input") or "")
            self._block_started(at, {})
        else:
            self.response |= event
            self.complete = True

    def _block_started(self, at: float, block: Json) -> None:
        if self.ttft_ms is None:
            self.ttft_ms = at
        if kind(block) in ("tool_search_tool_result", "tool_search_output"):
            self._search_results = min(self._search_results + 1, len(self._search_starts))
            return
        self._end_answered_searches(at)
        if is_search_call(block) and block.get("execution") != "client":
            self._search_starts.append(at)
            if kind(block) == "openrouter:tool_search":  # the item is its own result
                self._search_results += 1

    def _end_answered_searches(self, at: float) -> None:
        """A search lasts until the model writes again, which includes reading the prompt a second time."""
        self.search_ms += [round(at - self._search_starts.popleft(), 1) for _ in range(self._search_results)]
        self._search_results = 0

    def _ended(self, at: float) -> None:
        self._end_answered_searches(at)
        self.complete = True

    def _assemble(self) -> None:
        shape = self.response.get("object")
        if shape == "response":
            self.response["output"] = self.response.get("output") or list(self._blocks.values())
        elif shape == "chat.completion":
            self.response["choices"] = [self._chat_choice(index) for index in sorted(self._blocks)]
        elif self.response.get("output") == {}:
            content = [self._converse_block(index) for index in self._blocks]
            self.response["output"] = {"message": {"role": "assistant", "content": content}}
        elif "id" in self.response:
            self.response["content"] = [self._anthropic_block(index) for index in self._blocks]

    def _chat_choice(self, index: int) -> Json:
        content, calls = "".join(self._pieces[index]), list(self._chat_calls[index].values())
        message = {"role": "assistant", "content": content, "tool_calls": calls} | self._chat_functions.get(index, {})
        return self._blocks[index] | {"message": message}

    def _converse_block(self, index: int) -> Json:
        block, text = self._blocks[index], "".join(self._pieces[index])
        return {"toolUse": block["toolUse"] | {"input": text}} if "toolUse" in block else block or {"text": text}

    def _anthropic_block(self, index: int) -> Json:
        block, text = self._blocks[index], "".join(self._pieces[index])
        if kind(block) == "text":
            block["text"] = block.get("text", "") + text
        elif text:
            with contextlib.suppress(ValueError):
                block["input"] = json.loads(text)
        return block
