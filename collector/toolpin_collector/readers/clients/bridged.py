"""A bridge among a coding client's MCP servers."""

from collections.abc import Iterable
from copy import copy

from msgspec import Raw

from toolpin_collector.readers.bridged import Bridged, Bridges, add_bridged
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.tools import Tool, ToolList
from toolpin_collector.readers.values import parse_raw
from toolpin_collector.records import Call, Record


class ThreadBridges:
    """What the held response sent through a bridge. Names show the bridge, or the definitions that the log has."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._catalog: ToolList | None = None
        self._defined: dict[str, Tool] = {}
        self._bridges: Bridges | None = None
        self._asked: dict[str, Bridged] = {}
        self._answered: dict[str, Bridged] = {}

    def begin(self, catalog: ToolList | None) -> None:
        self._asked, self._answered = {}, {}
        if catalog and catalog is not self._catalog:
            self._catalog = catalog
            self.learn(catalog.tools if catalog.definitions else ())

    def learn(self, tools: Iterable[Tool]) -> None:
        if defined := {tool.entry.name: tool for tool in tools if tool.definition and tool.entry.server}:
            self._defined |= defined
            self._bridges = None

    def read_call(self, call: Call, arguments: object) -> None:
        if call.id not in self._asked and self._reader.of(call.name):
            self._asked |= {use.id: use for use in self._reader.call(call.name, call.id, _value(arguments))}

    def read_result(self, call: Call, result: object) -> None:
        if call.id in self._asked and call.id not in self._answered:
            self._answered |= {use.id: use for use in self._reader.result(call.name, call.id, _value(result))}

    def applied(self, record: Record) -> Record:
        """A copy, since later lines still complete the held response's own calls."""
        if self._asked:
            record = copy(record)
            add_bridged(record, [*self._asked.values(), *self._answered.values()])
        return record

    @property
    def _reader(self) -> Bridges:
        if self._bridges is None:
            known = ToolList.of(self._defined.values(), partial=True)
            self._bridges = Bridges(self._options, known.catalog, known.definitions)
        return self._bridges


def _value(logged: object) -> object:
    return parse_raw(logged) if isinstance(logged, Raw) else logged
