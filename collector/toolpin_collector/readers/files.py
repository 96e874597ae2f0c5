"""Reading files, folders and standard input, in batches of bounded size."""

import math
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.errors import UserError
from toolpin_collector.readers.ahead import ReadAhead
from toolpin_collector.readers.compression import is_compressed, read_chunks
from toolpin_collector.readers.documents import (
    MAX_DOCUMENT_BYTES,
    TOO_DENSE,
    Interrupted,
    Located,
    read_or_reject,
    split,
)
from toolpin_collector.readers.format import BATCH_SIZE, Format
from toolpin_collector.readers.inputs import Input, inputs_at, is_folder, shown
from toolpin_collector.readers.labels import set_labels
from toolpin_collector.readers.log import Log
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.registry import FORMATS, recognise_binary
from toolpin_collector.readers.weight import most_weight_in

Progress = Callable[[int, int], None]
Reading = Callable[[Progress | None], Iterator[Batch]]


class _Whole(NamedTuple):
    """All that came of reading one file."""

    batches: list[Batch]
    logs: int
    faulted: bool


_Task = tuple[Input, bool]  # a file, and whether the user named it


def read_paths(paths: Sequence[str], options: ReadOptions, on_progress: Progress | None = None) -> Iterator[Batch]:
    """Raises `UserError` for a missing path, and if no path holds a log. Any other fault is a rejection.

    `on_progress` is told the bytes done and the bytes in all.
    """
    yield from _read_groups({name: inputs_at(name) for name in paths}, options, None, on_progress)


@contextmanager
def reading_ahead(paths: Sequence[str], options: ReadOptions) -> Iterator[Reading]:
    """`read_paths` on all cores. It begins to read at once, and gives a function that yields the batches."""
    groups = {name: inputs_at(name) for name in paths}
    tasks = [((each, not is_folder(name)), each.size) for name, inputs in groups.items() for each in inputs]
    with closing(ReadAhead(partial(_read_whole, options), tasks)) as ahead:
        yield partial(_read_groups, groups, options, ahead)


def _read_whole(options: ReadOptions, task: _Task) -> bytes:
    run = Import(options)
    batches = list(run.read(*task))
    return msgspec.msgpack.encode(_Whole([*batches, run.take()], run.logs, run.faulted))


def _read_groups(
    groups: dict[str, list[Input]], options: ReadOptions, ahead: ReadAhead[_Task] | None, on_progress: Progress | None
) -> Iterator[Batch]:
    run = Import(options, on_progress, sum(each.size for inputs in groups.values() for each in inputs))
    for name, inputs in groups.items():
        in_folder, logs_before = is_folder(name), run.logs
        for each in inputs:
            whole = ahead.take((each, not in_folder)) if ahead else None
            reading = run.add(each, whole) if whole else run.read(each, named=not in_folder)
            if not (yield from reading) and in_folder:
                run.batch.skipped_files += 1
        if run.logs == logs_before and (in_folder or not run.faulted):
            run.batch.reject(shown(name), _why_no_log(inputs, in_folder))
    if not run.logs and run.batch.rejected:
        raise UserError(f"{run.batch.rejected[0].where}: {run.batch.rejected[0].reason}.")
    yield run.take()


def _why_no_log(inputs: list[Input], in_folder: bool) -> str:
    known = ", ".join(each.name for each in FORMATS)
    if not inputs or (not in_folder and inputs[0].path and not inputs[0].size):
        return f"the {'folder' if in_folder else 'file'} is empty; name one that holds logs ({known})"
    problem = "no file in the folder is a log" if in_folder else "this is not a log"
    return f"{problem} that toolpin can read; give it JSON or JSON Lines in one of these formats: {known}"


class Import:
    """The state of one import. `batch` fills across files."""

    def __init__(self, options: ReadOptions, on_progress: Progress | None = None, total: int = 0) -> None:
        self._options, self._on_progress, self._total, self._done = options, on_progress, total, 0
        self.batch = Batch()
        self.logs = 0
        self.faulted = False  # the last input could not be read to its end

    def read(self, source: Input, named: bool = False) -> Generator[Batch, None, bool]:
        """Yields each batch that fills. Returns false for a file that is sound but is no log."""
        log, name = Log(self._options, source.path), shown(source.path)
        logs_before, self.faulted = self.logs, False
        try:
            with source.path.open("rb") if source.path else nullcontext(cast(BufferedReader, sys.stdin.buffer)) as file:
                most_weight = most_weight_in(source.size, is_compressed(file.peek(4)))
                yield from self._read_open(self._reporting(file), log, source, most_weight)
        except Interrupted as error:
            self._fault(f"{name}:{error.line or 1}", str(error))
        except OSError as error:
            self._fault(name, f"the file cannot be read ({error.strerror})")
        if (named or log.began_as_log) and log.broken_start and not (log.recognised or self.faulted):
            self._fault(log.broken_start.where, log.broken_start.reason)
        log.flush(self.batch)
        self.logs += log.recognised
        self._done += source.size
        self._report(0)
        if len(self.batch.records) >= BATCH_SIZE:
            yield self.take()
        return self.logs > logs_before or self.faulted

    def add(self, source: Input, encoded: bytes) -> Generator[Batch, None, bool]:
        """As `read`, for a file that another process has read."""
        whole = msgspec.msgpack.decode(encoded, type=_Whole)
        self.logs, self.faulted, self._done = self.logs + whole.logs, whole.faulted, self._done + source.size
        self._report(0)
        for batch in whole.batches:
            self.batch.extend(batch)
            if len(self.batch.records) + len(self.batch.rejected) >= BATCH_SIZE:
                yield self.take()
        return bool(whole.logs or whole.faulted)

    def _read_open(self, chunks: Iterator[bytes], log: Log, source: Input, most_weight: float) -> Iterator[Batch]:
        head, name, rejections = next(chunks, b""), shown(source.path), 0
        if binary := recognise_binary(head):
            self._read_binary(binary, chain([head], chunks), name, source.path, most_weight)
        elif b"{" in head:
            for batch in self.read_documents(log, split(chain([head], chunks), f"{name}:", most_weight)):
                rejections += len(batch.rejected)
                yield batch
                # Only an archive of one bad line, repeated without end, has more faults than bytes.
                if most_weight < math.inf and rejections > max(source.size, BATCH_SIZE) and not batch.records:
                    raise Interrupted(f"{rejections:,} entries were rejected, so the rest of the archive is not read")

    def read_documents(self, log: Log, documents: Iterator[Located]) -> Iterator[Batch]:
        while log.fill(documents, self.batch):
            yield self.take()

    def _read_binary(
        self, found: Format, chunks: Iterator[bytes], name: str, path: Path | None, most_weight: float
    ) -> None:
        content = bytearray()
        for chunk in chunks:
            content += chunk
            if len(content) > most_weight:
                raise Interrupted(TOO_DENSE)
            if len(content) > MAX_DOCUMENT_BYTES:
                raise Interrupted(f"the file is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB for one export")
        reader = found.open(self._options, path)
        read_or_reject(reader.read, bytes(content), name, self.batch)
        reader.flush(self.batch)
        self.logs += 1

    def take(self) -> Batch:
        full, self.batch = self.batch, Batch()
        for record in full.records if self._options.labels else ():
            set_labels(record, self._options.labels)
        return full

    def _fault(self, where: str, reason: str) -> None:
        self.batch.reject(where, reason)
        self.faulted = True

    def _reporting(self, file: BufferedReader) -> Iterator[bytes]:
        seekable = file.seekable()
        for chunk in read_chunks(file):
            yield chunk
            self._report(file.tell() if seekable else 0)

    def _report(self, within_file: int) -> None:
        if self._on_progress:
            self._on_progress(min(self._done + within_file, self._total), self._total)
