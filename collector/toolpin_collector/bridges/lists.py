"""The bridges in a stored tool list."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec

from toolpin_collector.bridges.pairs import Bridge, Shape, find_bridges
from toolpin_collector.records import Definition, Entry


def bridges_in(
    entries: Iterable[Entry], definitions: Mapping[str, Definition], described: Iterable[Bridge] = ()
) -> list[Bridge]:
    # Telemetry that restates a list takes a function named `tool_search` for the provider's own.
    own = (entry for entry in entries if entry.kind in ("function", "search"))
    return list(_bridges(tuple((entry.name, definitions.get(entry.definition or "")) for entry in own), (*described,)))


@lru_cache(maxsize=32)  # a list is met again under other flags, in the agent's cohorts, and in its next analysis
def _bridges(tools: tuple[tuple[str, Definition | None], ...], described: tuple[Bridge, ...]) -> list[Bridge]:
    return find_bridges((_shape(*tool) for tool in tools), described)


@lru_cache(maxsize=4096)
def _shape(name: str, definition: Definition | None) -> Shape:
    if definition is None:
        return Shape(name, None, None)
    try:
        return Shape(name, definition.description, msgspec.json.decode(definition.parameters or "null"))
    except msgspec.DecodeError:  # a record that was posted ready-made may hold any text there
        return Shape(name, definition.description, None)
