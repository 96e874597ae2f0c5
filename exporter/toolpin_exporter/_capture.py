"""One exchange as it was copied on the application's thread. It still holds the prompt and the reply."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True, repr=False)
class Capture:
    request: bytes
    agent: str | None
    session: str | None
    keep_queries: bool
    labels: Mapping[str, str] | None = None
    framework: str | None = None
    success: bool | None = None  # is set only for a session's outcome, which is not an exchange
    timestamp: float = 0.0
    latency_ms: float | None = None
    status: int = 200
    named_by_path: Mapping[str, str] | None = None  # the model, where the body leaves it out
    platform: str | None = None
    headers: Mapping[str, str] | None = None  # the response's, which say how the chunks are framed and compressed
    chunks: list[tuple[float, bytes]] = field(default_factory=list)
    timed: bool = True  # whether the chunks have the times at which they arrived
    response_class: Any = None  # the HTTP library's, which can decompress the chunks

    def header(self, name: str) -> str:
        return "" if self.headers is None else self.headers.get(name, "")
