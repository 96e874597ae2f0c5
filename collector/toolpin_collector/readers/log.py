"""One file's documents, read in whichever format they turn out to have."""

from pathlib import Path

from toolpin_collector.batch import Batch
from toolpin_collector.readers.documents import Located, read_or_reject
from toolpin_collector.readers.format import BAD_INPUT, Format, Reader, UnknownKind, Unreadable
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

    @property
    def recognised(self) -> bool:
        return self._reader is not None

    def read(self, document: bytes, where: str, batch: Batch) -> None:
        if self._reader:
            read_or_reject(self._read, document, where, batch)
        elif not self.given_up:
            self._probe(document, where, batch)

    def flush(self, batch: Batch) -> None:
        if self._reader:
            self._reader.flush(batch)

    def _probe(self, document: bytes, where: str, batch: Batch) -> None:
        self._unplaced.append((where, document))
        read_or_reject(lambda part, *_: self._open_for(parse(part), batch), document, where, Batch())
        if self._reader:
            for place, earlier in self._unplaced:
                self.read(earlier, place, batch)
        elif len(self._unplaced) < _PROBE_DOCUMENTS and sum(len(held) for _, held in self._unplaced) < _PROBE_BYTES:
            return
        self._unplaced, self.given_up = [], not self._reader

    def _open_for(self, document: object, batch: Batch) -> bool:
        found = recognise(document) if isinstance(document, dict) else None
        if found is None or found is self._format:
            return False
        self.flush(batch)
        self._format, self._reader = found, found.open(self._options, self._path)
        return True

    def _read(self, document: bytes, where: str, batch: Batch) -> None:
        assert self._reader
        try:
            self._reader.read(document, where, batch)
        except (UnknownKind, *BAD_INPUT) as error:
            parsed = parse(document)
            if self._open_for(parsed, batch):  # logs of several formats were joined
                self._read(document, where, batch)
            elif not isinstance(parsed, dict):
                raise Unreadable("this is not a JSON object") from None
            elif not isinstance(error, UnknownKind):
                raise
