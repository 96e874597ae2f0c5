"""Following logs as they appear and grow, for `import --watch`."""

import json
import threading
from collections.abc import Iterator, Sequence
from io import BufferedReader
from pathlib import Path

from toolpin_collector.batch import Batch
from toolpin_collector.errors import UserError
from toolpin_collector.readers.compression import is_compressed
from toolpin_collector.readers.documents import CHUNK_BYTES, MAX_DOCUMENT_BYTES, has_one_a_line, split_lines
from toolpin_collector.readers.files import Input, Run, inputs_at, shown
from toolpin_collector.readers.format import BAD_INPUT
from toolpin_collector.readers.log import Log
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.values import parse

POLL_SECONDS = 1.0
_TAIL_BYTES = 256


def follow(
    paths: Sequence[str], options: ReadOptions, stop: threading.Event, poll_seconds: float = POLL_SECONDS
) -> Iterator[Batch]:
    """Yields what the paths hold, then what is added to them. Once `stop` is set it looks one last time."""
    if "-" in paths:
        raise UserError("Standard input cannot be watched: leave out --watch, or name a file or a folder.")
    for name in paths:
        inputs_at(name)  # a path that is missing at the start is a mistake
    run = Run(options)
    files: dict[Path, _File] = {}
    while True:
        last = stop.is_set()
        files = {path: files.get(path) or _File(path, options) for path in _present(paths)}
        for file in files.values():
            yield from file.catch_up(run, last)
        if last:
            run.batch.skipped_files += sum(not file.is_log for file in files.values())
        if run.batch != Batch():
            yield run.take()
        if last:
            return
        stop.wait(poll_seconds)


def _present(paths: Sequence[str]) -> Iterator[Path]:
    for name in paths:
        try:
            yield from (each.path for each in inputs_at(name) if each.path)
        except UserError:
            continue  # it is being rotated


class _File:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self._options = path, options
        self._seen: tuple[int, int] | None = None  # the size and time at the last look
        self._read: tuple[int, int] | None = None  # and at the last read
        self.is_log = False
        self._restart()

    def _restart(self) -> None:
        self._log = Log(self._options, self._path)
        self._offset = self._lines = 0
        self._tail = b""

    def catch_up(self, run: Run, last: bool) -> Iterator[Batch]:
        try:
            status = self._path.stat()
            state = (status.st_size, status.st_mtime_ns)
            settled, self._seen = state == self._seen, state
            if state == self._read:
                return
            with self._path.open("rb") as file:
                if self._resume(file):
                    yield from self._read_lines(file, run)
                elif settled or last:
                    # Archives and arrays have no lines to resume from, so they are read whole once they stop changing.
                    self.is_log = yield from run.read(Input(self._path, status.st_size))
                else:
                    return
        except FileNotFoundError:
            return
        except OSError as error:
            if self._read is None or self._read != self._seen:
                run.batch.reject(shown(self._path), f"the file cannot be read ({error.strerror})")
        self._read = self._seen

    def _resume(self, file: BufferedReader) -> bool:
        """Moves to the first unread byte. False for a file that is not plain JSON Lines."""
        file.seek(self._offset - len(self._tail))
        if file.read(len(self._tail)) != self._tail:
            self._restart()  # truncated or replaced
        if self._offset:
            return True
        file.seek(0)
        head = file.read(CHUNK_BYTES)
        file.seek(0)
        plain = not is_compressed(head) and json.detect_encoding(head).startswith("utf-8")
        return plain and head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{") and has_one_a_line(head)

    def _read_lines(self, file: BufferedReader, run: Run) -> Iterator[Batch]:
        prefix = f"{shown(self._path)}:"
        while not self._log.given_up and (read := file.read(CHUNK_BYTES) + file.readline(MAX_DOCUMENT_BYTES)):
            chunk = _finished_part(read)
            yield from run.read_documents(self._log, split_lines([chunk], prefix, self._lines))
            self._offset, self._lines = self._offset + len(chunk), self._lines + chunk.count(b"\n")
            self._tail = (self._tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            if len(chunk) < len(read):
                break
        self._log.flush(run.batch)
        self.is_log = self._log.recognised


def _finished_part(chunk: bytes) -> bytes:
    """A last line with no line break is still being written, unless it is a whole object."""
    end = chunk.rfind(b"\n") + 1
    try:
        return chunk if end == len(chunk) or isinstance(parse(chunk[end:]), dict) else chunk[:end]
    except BAD_INPUT:
        return chunk[:end]
