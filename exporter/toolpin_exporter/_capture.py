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
    success: bool | None = None  # makes it a session's outcome, and not an exchange
    timestamp: float = 0.0
    latency_ms: float | None = None
    status: int = 200
    named_by_path: Mapping[str, str] | None = None  # the model, where the body leaves it out
    platform: str | None = None
    headers: Mapping[str, str] | None = None  # of the response: they say how the chunks are framed and compressed
    chunks: list[tuple[float, bytes]] = field(default_factory=list)
    timed: bool = True
    response_class: Any = None  # of the HTTP library, where the chunks are still as it received them

    def header(self, name: str) -> str:
        return "" if self.headers is None else self.headers.get(name, "")
