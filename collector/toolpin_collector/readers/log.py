"""One file's documents, read in whichever format they turn out to have."""

import json
from collections.abc import Iterator
from pathlib import Path

from toolpin_collector.batch import Batch, Rejection
from toolpin_collector.readers.documents import CHUNK_BYTES, Located, read_or_reject, reject_or_split
from toolpin_collector.readers.format import BAD_INPUT, BATCH_SIZE, Format, Reader, UnknownKind, Unreadable, reason_for
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.registry import recognise
from toolpin_collector.readers.values import parse

# A file is given up on when this much of it holds nothing of a known format.
_PROBE_DOCUMENTS, _PROBE_BYTES = 200, 64 * 2**20


class Log:
    def __init__(self, options: ReadOptions, path: Path | None) -> None:
        self._options, self._path = options, path
        self._format: Format | None = None
        self._reader: Reader | None = None
        self._unplaced: list[Located] = []
        self.given_up = False
        self.broken_start: Rejection | None = None  # which may be why no format was recognised
        self.began_as_log = False  # up to that fault

    @property
    def recognised(self) -> bool:
        return self._reader is not None

    def fill(self, documents: Iterator[Located], batch: Batch) -> bool:
        """Returns true once the batch is full, and false when there is nothing more to read."""
        for where, document in documents:
            if self._reader:
                try:
                    self._reader.read(document, where, batch)
                except (UnknownKind, *BAD_INPUT) as error:
                    self._recover(error, document, where, batch)
            elif self.given_up:
                break
            else:
                self._probe(document, where, batch)
            if len(batch.records) + len(batch.rejected) >= BATCH_SIZE:
                return True
        return False

    def flush(self, batch: Batch) -> None:
        if self._reader:
            self._reader.flush(batch)

    def _probe(self, document: bytes, where: str, batch: Batch) -> None:
        self._unplaced.append((where, document))
        faults = Batch()
        read_or_reject(lambda part, *_: self._open_for(parse(part), batch), document, where, faults)
        if faults.rejected and len(self._unplaced) == 1 and document.lstrip().startswith(b"{"):
            self.broken_start, self.began_as_log = faults.rejected[0], _begins_as_log(document)
        if self._reader:
            for place, earlier in self._unplaced:
                self._read(earlier, place, batch)
        elif len(self._unplaced) < _PROBE_DOCUMENTS and sum(len(held) for _, held in self._unplaced) < _PROBE_BYTES:
            return
        self._unplaced, self.given_up = [], not self._reader

    def _open_for(self, document: object, batch: Batch) -> bool:
        try:
            found = recognise(document) if isinstance(document, dict) else None
        except BAD_INPUT:
            return False
        if found is None or found is self._format:
            return False
        self.flush(batch)
        self._format, self._reader = found, found.open(self._options, self._path)
        return True

    def _read(self, document: bytes, where: str, batch: Batch) -> None:
        self.fill(iter([(where, document)]), batch)

    def _recover(self, error: BaseException, document: bytes, where: str, batch: Batch) -> None:
        try:
            parsed = parse(document)
        except BAD_INPUT as fault:
            reject_or_split(fault, self._read, document, where, batch)
            return
        if self._open_for(parsed, batch):  # logs of several formats were joined
            self._read(document, where, batch)
        elif not isinstance(parsed, dict):
            reject_or_split(Unreadable("this is not a JSON object"), self._read, document, where, batch)
        elif not isinstance(error, UnknownKind):
            batch.reject(where, reason_for(error))


def _begins_as_log(broken: bytes) -> bool:
    """Tells a damaged log from an unrelated file that is not strict JSON, such as an editor's settings."""
    from pydantic_core import from_json

    start = broken[:CHUNK_BYTES].decode(errors="ignore")
    try:
        json.loads(start)
    except (ValueError, RecursionError) as error:
        start = start[: getattr(error, "pos", 0)]
    try:
        return recognise(from_json(start.rstrip(), allow_partial=True)) is not None
    except BAD_INPUT:
        return False
