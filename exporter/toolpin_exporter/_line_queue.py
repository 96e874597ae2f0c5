"""The lines that wait to be sent, and the memory that they hold."""

from collections import Counter, deque

from toolpin_exporter._lines import Line


class LineQueue:
    """Lines share their catalogs, so each catalog counts once towards `size`."""

    def __init__(self) -> None:
        self.lines: deque[Line] = deque()
        self.size = 0  # in bytes
        self._holders: Counter[str] = Counter()  # how many lines hold each catalog

    def add(self, line: Line) -> None:
        self.lines.append(line)
        self._hold(line)

    def put_first(self, lines: list[Line]) -> None:
        self.lines.extendleft(reversed(lines))
        for line in lines:
            self._hold(line)

    def pop_oldest(self) -> Line:
        line = self.lines.popleft()
        self.size -= len(line.json)
        if catalog := line.catalog:
            self._holders[catalog.digest] -= 1
            if not self._holders[catalog.digest]:
                del self._holders[catalog.digest]
                self.size -= len(catalog.json)
        return line

    def _hold(self, line: Line) -> None:
        self.size += len(line.json)
        if catalog := line.catalog:
            if catalog.digest not in self._holders:
                self.size += len(catalog.json)
            self._holders[catalog.digest] += 1
