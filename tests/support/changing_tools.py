"""Generated traffic whose tool list changes on every request."""

import json
import random

from toolpin_collector.readers.exchange import read_body
from toolpin_collector.readers.options import ReadOptions

WORDS = "account invoice order ticket customer search create update list filter status page the of for with".split()  # noqa: SIM905
CHANGES = {
    "one description": lambda tools, number, chance: [_stamped(tools[0], number), *tools[1:]],
    "every description": lambda tools, number, chance: [_stamped(tool, number) for tool in tools],
    "order": lambda tools, number, chance: chance.sample(tools, len(tools)),
    "selection": lambda tools, number, chance: chance.sample(tools, len(tools) // 3),
}


def _stamped(tool, number):
    return tool | {"description": f"{tool['description']} It is now {1_790_000_000 + 7 * number}."}


def _tool(chance, number):
    fields = {word: {"type": "string", "description": " ".join(chance.choices(WORDS, k=9))} for word in WORDS[:4]}
    description = " ".join(chance.choices(WORDS, k=30))
    return {"name": f"tool_{number}", "description": description, "input_schema": {"properties": fields}}


def batches(change, requests, tools=58, size=50):
    chance = random.Random(1)
    listed = [_tool(chance, number) for number in range(tools)]
    for first in range(0, requests, size):
        lines = [
            {
                "session": f"session-{number // 5}",
                "timestamp": 1_790_000_000 + 7 * number,
                "request": {"model": "claude-sonnet-4-6", "tools": CHANGES[change](listed, number, chance)},
                "response": {"id": f"msg_{number}", "content": [], "usage": {"input_tokens": 9000 + number % 999}},
            }
            for number in range(first, first + size)
        ]
        yield read_body("\n".join(map(json.dumps, lines)).encode(), ReadOptions())
