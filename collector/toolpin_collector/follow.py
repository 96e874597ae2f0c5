"""Following logs as they appear and grow, for `import --watch`."""

import glob
import json
import os
import threading
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from io import BufferedReader
from pathlib import Path

from toolpin_collector.batch import Batch
from toolpin_collector.errors import UserError
from toolpin_collector.readers.compression import is_compressed
from toolpin_collector.readers.documents import CHUNK_BYTES, MAX_DOCUMENT_BYTES, has_one_a_line, split_lines
from toolpin_collector.readers.files import Import
from toolpin_collector.readers.format import BAD_INPUT
from toolpin_collector.readers.inputs import Input, inputs_at, shown
from toolpin_collector.readers.log import Log
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.values import parse

POLL_SECONDS = 1.0
_TAIL_BYTES = 256
_LINGER_SECONDS = 600


def follow(
    paths: Sequence[str], options: ReadOptions, stop: threading.Event, poll_seconds: float = POLL_SECONDS
) -> Iterator[Batch]:
    """Yields what the paths hold, then what is added to them. Once `stop` is set it looks one last time."""
    if "-" in paths:
        raise UserError("Standard input cannot be watched: leave out --watch, or name a file or a folder.")
    for name in paths:
        inputs_at(name)  # a path that is missing at the start is a mistake
    run = Import(options)
    named = [Path(name) for name in paths if not Path(name).is_dir()]
    rotated_before = {_version(status) for _, status in _statuses(_rotated(named))}
    files: dict[Hashable, _File] = {}
    try:
        while True:
            last = stop.is_set()
            rotated = [each for each in _statuses(_rotated(named)) if _version(each[1]) not in rotated_before]
            files = _track(files, [*rotated, *_statuses(_present(paths))], named, options)
            for file in files.values():
                yield from file.catch_up(run, last)
            if last:
                run.batch.skipped_files += sum(not file.is_log for file in files.values())
            if run.batch != Batch():
                yield run.take()
            if last:
                return
            stop.wait(poll_seconds)
    finally:
        for file in files.values():
            file.close()


def _track(
    files: dict[Hashable, "_File"], found: list[tuple[Path, os.stat_result]], named: list[Path], options: ReadOptions
) -> dict[Hashable, "_File"]:
    """Knows a file by its inode, so one that was renamed goes on where it was."""
    present = {(status.st_dev, status.st_ino) if status.st_ino else path: path for path, status in found}
    tracked = {key: file for key, file in files.items() if key in present or file.may_still_grow()}
    for key in files.keys() - tracked.keys():
        files[key].close()
    for key, path in present.items():
        tracked[key] = tracked.get(key) or _File(path, options, hold=path in named)
        tracked[key].path = path
    return tracked


def _rotated(named: list[Path]) -> Iterator[Path]:
    """Such as log.1 and log-20261201.gz. They hold what was rotated twice, or copied or packed, between two looks."""
    for path in named:
        yield from sorted(path.parent.glob(f"{glob.escape(path.name)}[._-][0-9]*"))


def _statuses(paths: Iterable[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    for path in paths:
        with suppress(OSError):  # it is being rotated
            yield path, path.stat()


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _present(paths: Sequence[str]) -> Iterator[Path]:
    for name in paths:
        try:
            yield from (each.path for each in inputs_at(name) if each.path)
        except UserError:
            continue  # it is being rotated


class _File:
    """With `hold`, it stays open, and is read to its end even if it is moved away or deleted."""

    def __init__(self, path: Path, options: ReadOptions, hold: bool) -> None:
        self.path, self._options = path, options
        self._seen: tuple[int, int] | None = None  # the size and time at the last look
        self._read: tuple[int, int] | None = None  # and at the last read
        self._changed = time.monotonic()
        self._held: BufferedReader | None = None
        if hold and os.name == "posix":  # Windows cannot rename a file that is open
            with suppress(OSError):
                self._held = path.open("rb")
        self.is_log = False
        self._restart()

    def may_still_grow(self) -> bool:
        """A writer goes on with the old file until it is told to open the new one."""
        if self._held is None:
            return False
        unread = _version(os.fstat(self._held.fileno())) != self._read
        return unread or time.monotonic() - self._changed < _LINGER_SECONDS

    def close(self) -> None:
        if self._held:
            self._held.close()

    def _restart(self) -> None:
        self._log = Log(self._options, self.path)
        self._offset = self._lines = 0
        self._tail = b""

    def catch_up(self, run: Import, last: bool) -> Iterator[Batch]:
        try:
            status = os.fstat(self._held.fileno()) if self._held else self.path.stat()
            state = _version(status)
            settled, self._seen = state == self._seen, state
            if state == self._read:
                return
            self._changed = time.monotonic()
            # A new reader each time, since a buffer would hide a truncation.
            with open(self._held.fileno() if self._held else self.path, "rb", closefd=not self._held) as file:
                if self._resume(file):
                    yield from self._read_lines(file, run)
                elif not status.st_size:
                    pass  # as it is just after a rotation
                elif settled or last:
                    # Archives and arrays have no lines to resume from, so they are read whole once they stop changing.
                    self.is_log = yield from run.read(Input(self.path, status.st_size))
                else:
                    return
        except FileNotFoundError:
            return
        except OSError as error:
            if self._read is None or self._read != self._seen:
                run.batch.reject(shown(self.path), f"the file cannot be read ({error.strerror})")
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

    def _read_lines(self, file: BufferedReader, run: Import) -> Iterator[Batch]:
        prefix = f"{shown(self.path)}:"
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
