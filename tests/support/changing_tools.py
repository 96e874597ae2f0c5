"""Generated traffic whose tool list changes on every request."""

import random

import msgspec

from tests.support.stored import record
from toolpin_collector.batch import Batch
from toolpin_collector.records import Catalog, Definition, Entry

WORDS = "account invoice order ticket customer search create update list filter status page the of for with".split()  # noqa: SIM905
CHANGES = {
    "one description": lambda tools, number, chance: [_stamped(tools[0], number), *tools[1:]],
    "every description": lambda tools, number, chance: [_stamped(tool, number) for tool in tools],
    "order": lambda tools, number, chance: chance.sample(tools, len(tools)),
    "selection": lambda tools, number, chance: chance.sample(tools, len(tools) // 3),
}


def _stamped(tool, number):
    description = f"{tool.description} It is now {1_790_000_000 + 7 * number}."
    return Definition.of(tool.name, description, msgspec.json.decode(tool.parameters))


def _tool(chance, number):
    fields = {word: {"type": "string", "description": " ".join(chance.choices(WORDS, k=9))} for word in WORDS[:4]}
    return Definition.of(f"tool_{number}", " ".join(chance.choices(WORDS, k=30)), {"properties": fields})


def batches(change, requests, tools=58, size=50):
    chance = random.Random(1)
    listed = [_tool(chance, number) for number in range(tools)]
    for first in range(0, requests, size):
        batch = Batch()
        for number in range(first, first + size):
            sent = CHANGES[change](listed, number, chance)
            catalog = Catalog.of([Entry(tool.name, definition=tool.id, deferred=False) for tool in sent])
            batch.catalogs[catalog.id] = catalog
            batch.definitions.update((tool.id, tool) for tool in sent)
            counts = {"start": 1_790_000_000.0 + 7 * number, "uncached": 9000 + number % 999}
            batch.records.append(record(number, session=f"session-{number // 5}", catalog=catalog.id, **counts))
        yield batch
