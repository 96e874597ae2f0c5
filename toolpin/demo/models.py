"""The simulated models: list prices, cache rules, speed and a tokenizer of their own."""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from msgspec import Struct

_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d{1,3}|[^\w\s]+|\w")


@dataclass(frozen=True)
class Model:
    """Prices are dollars for a million tokens."""

    name: str
    provider: Literal["anthropic", "openai"]
    input_price: float
    output_price: float
    cache_minimum: int
    search_tool_tokens: int
    tokens_per_second: float
    tokens_per_piece: float
    charges_for_writes: bool = True

    def count(self, text: str) -> float:
        return _pieces(text) * self.tokens_per_piece

    def price(self, usage: "Usage", cache_seconds: int) -> float:
        write_factor = 2.0 if cache_seconds >= 3600 else 1.25
        prompt = usage.uncached + 0.1 * usage.read + write_factor * usage.written
        return (prompt * self.input_price + usage.output * self.output_price) / 1e6


class Usage(Struct, frozen=True, gc=False):
    uncached: int = 0
    read: int = 0
    written: int = 0
    output: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.uncached + other.uncached,
            self.read + other.read,
            self.written + other.written,
            self.output + other.output,
        )


OPUS = Model("claude-opus-5", "anthropic", 5.0, 25.0, 512, 360, 55.0, 1.2)
SONNET = Model("claude-sonnet-4-6", "anthropic", 3.0, 15.0, 1024, 195, 65.0, 0.9)
HAIKU = Model("claude-haiku-4-5", "anthropic", 1.0, 5.0, 4096, 220, 130.0, 0.9)
GPT = Model("gpt-5.4", "openai", 2.5, 15.0, 1024, 345, 80.0, 0.85, charges_for_writes=False)
LATER_GPT = Model("gpt-5.6-terra", "openai", 2.0, 12.0, 1024, 345, 80.0, 0.85)


@lru_cache(maxsize=8192)
def _pieces(text: str) -> int:
    return sum(map(_splits, _PIECES.findall(text)))


@lru_cache(maxsize=8192)
def _splits(piece: str) -> int:
    """A checksum stands in for a vocabulary: it decides which words are common enough to stay whole."""
    if not piece.isalpha():
        return (len(piece) + 1) // 2
    return 1 + len(piece) // (4 if zlib.crc32(piece.encode()) % 3 == 0 else 9)
