"""Where lines go: a collector or a file. Both send a catalog only when the other side lacks it."""

import gzip
import http.client
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from toolpin_exporter._capture import Line

_TIMEOUT_SECONDS = 10.0
_MAX_ANSWER_BYTES = 1 << 20
_MAX_KNOWN_CATALOGS = 10_000


class UnavailableError(Exception):
    """The same lines may succeed later."""

    def __init__(self, reason: str, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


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

    def _encode(self, lines: list[Line]) -> tuple[bytes, set[str]]:
        """JSON Lines, and the digests of the catalogs in them."""
        if len(self._known) > _MAX_KNOWN_CATALOGS:
            self._known.clear()
        carried, parts = set(), []
        for line in lines:
            if line.catalog and line.catalog.digest not in self._known and line.catalog.digest not in carried:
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
            with self._path.open("ab", buffering=0) as file:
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


class _Rejection(msgspec.Struct):
    reason: str = ""


class _Answer(msgspec.Struct):
    accepted: int
    rejected: list[_Rejection] = []
    unknown_catalogs: list[str] = []


class CollectorSink(Sink):
    """Connects directly and follows no redirect, so the token reaches only the named host."""

    def __init__(self, url: str, token: str | None) -> None:
        super().__init__()
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError("the collector's URL must start with http:// or https:// and name a host")
        self._address = (self._url.hostname, self._url.port)
        self._path = self._url.path.rstrip("/").removesuffix("/v1/exchanges") + "/v1/exchanges"
        self._headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
        if token:
            self._headers["Authorization"] = f"Bearer {token.strip()}"

    def __str__(self) -> str:
        return f"{self._url.scheme}://{self._url.netloc.rpartition('@')[2]}"

    def send(self, lines: list[Line]) -> Receipt:
        data, carried = self._encode(lines)
        answer = self._post(gzip.compress(data, compresslevel=1))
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

    def _post(self, body: bytes) -> _Answer:
        connect: Any = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        connection = connect(*self._address, timeout=_TIMEOUT_SECONDS)
        try:
            connection.request("POST", self._path, body, self._headers)
            response = connection.getresponse()
            return _read_answer(response, response.read(_MAX_ANSWER_BYTES))
        except OSError as error:
            raise UnavailableError(error.strerror or type(error).__name__) from None
        except http.client.HTTPException:
            raise UnavailableError("the answer is not HTTP") from None
        finally:
            connection.close()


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
    if status in (401, 403):
        raise UnavailableError(f"HTTP {status}; check TOOLPIN_INGEST_TOKEN")
    wait = response.getheader("Retry-After", "")
    raise UnavailableError(f"HTTP {status}", retry_after=float(wait) if wait.isdecimal() else 0.0)
