"""Where lines go: a collector or a file. Both send a catalog only when the other side lacks it."""

import gzip
import http.client
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from toolpin_exporter._catalogs import Catalog
from toolpin_exporter._collector import Collector, UnavailableError
from toolpin_exporter._lines import Line

_HEADERS = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
_MAX_KNOWN_CATALOGS = 10_000


class RefusedError(Exception):
    """These lines together will never be taken."""


@dataclass
class Receipt:
    rejections: list[str] = field(default_factory=list)
    again: list[Line] = field(default_factory=list)


class Sink:
    def __init__(self) -> None:
        self._known: set[str] = set()

    def send(self, lines: list[Line]) -> Receipt:
        raise NotImplementedError

    def lacks(self, catalog: Catalog) -> bool:
        return catalog.digest not in self._known

    def _encode(self, lines: list[Line]) -> tuple[bytes, set[str]]:
        """JSON Lines, and the digests of the catalogs in them."""
        if len(self._known) > _MAX_KNOWN_CATALOGS:
            self._known.clear()
        carried, parts = set(), []
        for line in lines:
            if line.catalog and self.lacks(line.catalog) and line.catalog.digest not in carried:
                carried.add(line.catalog.digest)
                parts.append(line.with_tools())
            else:
                parts.append(line.json)
        return b"\n".join([*parts, b""]), carried


class FileSink(Sink):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._inode = self._size = 0

    def __str__(self) -> str:
        return str(self._path)

    def send(self, lines: list[Line]) -> Receipt:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            # One write to a file opened for appending, so that the lines of several processes do not mix.
            with open(self._path, "ab", buffering=0, opener=_open_private) as file:
                before = os.fstat(file.fileno())
                if before.st_ino != self._inode or before.st_size < self._size:
                    self._known.clear()  # a rotated file must be readable on its own
                data, carried = self._encode(lines)
                if (written := file.write(data)) < len(data):
                    file.truncate(file.tell() - written)
                    raise UnavailableError("the disk is full")
        except OSError as error:
            raise UnavailableError(error.strerror or type(error).__name__) from None
        self._inode, self._size = before.st_ino, before.st_size + written
        self._known |= carried
        return Receipt()


def _open_private(path: str, flags: int) -> int:
    """Other users cannot read a new file. One that exists keeps its mode."""
    return os.open(path, flags, 0o600)


class _Rejection(msgspec.Struct):
    reason: str = ""


class _Answer(msgspec.Struct):
    accepted: int
    rejected: list[_Rejection] = []
    unknown_catalogs: list[str] = []


class CollectorSink(Sink):
    def __init__(self, collector: Collector) -> None:
        super().__init__()
        self._collector = collector

    def __str__(self) -> str:
        return str(self._collector)

    def send(self, lines: list[Line]) -> Receipt:
        data, carried = self._encode(lines)
        body = gzip.compress(data, compresslevel=1)
        answer = _read_answer(*self._collector.request("POST", "/v1/exchanges", body, _HEADERS))
        unknown = set(answer.unknown_catalogs)
        self._known = (self._known | carried) - unknown
        wanted = unknown - carried  # asking again for one that it has just been given would never end
        holders: dict[str, Line] = {}
        for line in lines:
            if line.catalog and line.catalog.digest in wanted:
                holders.setdefault(line.catalog.digest, line)
        return Receipt(
            rejections=[rejection.reason for rejection in answer.rejected],
            again=[replace(line, repeat=True) for line in holders.values()],
        )


def _read_answer(response: http.client.HTTPResponse, body: bytes) -> _Answer:
    status = response.status
    if status < 300 or status in (400, 422):
        try:
            return msgspec.json.decode(body, type=_Answer)
        except ValueError:
            if status < 300 or not body.lstrip().startswith(b"{"):
                raise UnavailableError(f"HTTP {status} from something other than a toolpin collector") from None
    if status in (400, 413, 422):
        raise RefusedError(f"HTTP {status}")
    raise UnavailableError.of(response)
