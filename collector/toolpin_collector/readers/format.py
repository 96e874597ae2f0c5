"""What a log format provides, so that files, folders, standard input and `--watch` work for it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.options import ReadOptions

Json = dict[str, Any]
BATCH_SIZE = 4000  # records
_TRAILING_COMMA = re.compile(r",\s*[}\]]")


class Unreadable(ValueError):
    """A document is rejected. The message gives the cause, and never quotes the document."""


class UnknownKind(Exception):
    """A document of a kind that the reader has never heard of. Clients add kinds often, so it is no fault."""


# What reading a misshapen document can raise. Whoever calls a reader turns these into a rejection with `reason_for`.
BAD_INPUT = (ValueError, msgspec.MsgspecError, TypeError, AttributeError, LookupError, ArithmeticError, RecursionError)


class Reader(Protocol):
    """Reads the documents of one file, in order. The batch may differ from call to call."""

    def read(self, document: bytes, where: str, batch: Batch) -> None:
        """Reads one JSON object: a line, an item of an array or a whole file.

        Raises one of `BAD_INPUT` to have it rejected whole. A part of it is rejected with `batch.reject(where, ...)`.
        """

    def flush(self, batch: Batch) -> None:
        """Adds what is held back. Called at the end of the file; under `--watch`, more may be read afterwards."""


class StatelessReader:
    """The reader for a format whose documents each stand alone."""

    def __init__(
        self, read: Callable[[ReadOptions, bytes, str, Batch], object], options: ReadOptions, _path: Path | None
    ) -> None:
        self._read, self._options = read, options

    def read(self, document: bytes, where: str, batch: Batch) -> None:
        self._read(self._options, document, where, batch)

    def flush(self, batch: Batch) -> None:
        """Nothing is held back."""


@dataclass(frozen=True)
class Format:
    name: str  # as users know it, for messages
    recognises: Callable[[Json], bool]  # whether this parsed object is surely of this format
    open: Callable[[ReadOptions, Path | None], Reader]  # the path is None for standard input
    # Whether a file that is not JSON and starts with these bytes is of this format. It is then read as one document.
    recognises_binary: Callable[[bytes], bool] | None = None


def reason_for(error: BaseException) -> str:
    """The cause of a rejection. Python's own messages may quote the input, so they are never passed on."""
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, msgspec.ValidationError):
        return "a field is out of range or has the wrong type: " + re.sub(r"value '.*'", "value", str(error))
    if isinstance(error, json.JSONDecodeError):
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
            return "the JSON is cut off"
        place = f"character {error.colno}"
        if error.lineno > 1:
            place += f" of its line {error.lineno}"
        # Python points at the comma from 3.13, and before that at the bracket.
        comma = _TRAILING_COMMA.match(error.doc, max(error.doc.rfind(",", 0, error.pos + 1), 0))
        trailing = comma is not None and comma.end() > error.pos
        cause = "a trailing comma" if trailing else error.msg.removesuffix(" at").lower()
        return f"the JSON is malformed at {place} ({cause})"
    if isinstance(error, msgspec.DecodeError):
        return "the JSON is cut off" if "truncated" in str(error) else str(error).replace("JSON is", "the JSON is")
    if isinstance(error, UnicodeError):
        return "the text is not valid UTF-8"
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if isinstance(error, KeyError) and re.fullmatch(r"'[A-Za-z_]{1,24}'", str(error)):
        return f"the field `{error.args[0]}` is missing"
    return "a field is missing or has the wrong type"
