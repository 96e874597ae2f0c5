"""Cutting bytes into JSON documents: lines, the items of an array, or objects that are laid out over several lines."""

import codecs
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import chain, islice

from toolpin_collector.batch import Batch
from toolpin_collector.readers.format import BAD_INPUT, Unreadable, reason_for
from toolpin_collector.readers.weight import weigh

CHUNK_BYTES = 2**17  # small enough to stay in the processor's cache
MAX_DOCUMENT_BYTES = 256 * 2**20
Located = tuple[str, bytes]
Read = Callable[[bytes, str, Batch], object]

# It only finds where a value ends, so it keeps no object.
_SKIMMER = json.JSONDecoder(object_hook=bool, strict=False)
_MAX_ON_ONE_LINE = 1000
OPENING = re.compile(rb"\s*(?:(?P<array>\[\s*[{\]])|(?P<object>\{))")
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
_INDENT = re.compile(r"[ \t]*\Z")
_TOO_LARGE = f"a JSON document is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB, so the rest of the file is not read"
TOO_DENSE = "a document inflates to far more than a log does, so the rest is not read; decompress the file to read it"


class Interrupted(Unreadable):
    """The rest of the input cannot be read."""

    line: int | None = None


def split(chunks: Iterator[bytes], prefix: str, most_weight: float = math.inf) -> Iterator[Located]:
    """Each document after its place, which is `prefix` and a line number. Broken ones are yielded too.

    Raises `Interrupted` as soon as a document is known to weigh more than `most_weight`.
    """
    head = next(chunks, b"")
    if (encoding := json.detect_encoding(head)) != "utf-8":
        chunks = map(str.encode, codecs.iterdecode(chain([head], chunks), encoding, "replace"))
        head = next(chunks, b"")
    return (split_lines if has_one_a_line(head) else split_values)(
        chain([head], chunks), prefix, most_weight=most_weight
    )


def has_one_a_line(head: bytes) -> bool:
    opening = OPENING.match(head)
    if not opening or opening["array"]:
        return not opening
    end = head.find(b"\n", opening.end())
    return b"}\r{" not in head if end < 0 else head[max(end - 64, 0) : end].rstrip().endswith(b"}")


def split_lines(
    chunks: Iterable[bytes], prefix: str, lines_before: int = 0, most_weight: float = math.inf
) -> Iterator[Located]:
    number, size, weight = lines_before, 0, 0
    begun: list[bytes] = []
    try:
        for chunk in chunks:
            if not size and chunk.endswith(b"\n") and chunk.isspace():
                number += chunk.count(b"\n")  # a small archive can hold a billion blank lines
                continue
            lines = BytesIO(chunk).readlines()
            unfinished = b"" if chunk.endswith(b"\n") or not lines else lines.pop()
            if lines:
                lines[0], begun, size, weight = b"".join([*begun, lines[0]]), [], 0, 0
            elif most_weight < math.inf and (weight := weight + weigh(chunk)) > most_weight:
                raise Interrupted(TOO_DENSE)
            for line in lines:
                number += 1
                if not line.isspace():
                    yield f"{prefix}{number}", line
            begun.append(unfinished)
            if (size := size + len(unfinished)) > MAX_DOCUMENT_BYTES:
                raise Interrupted(_TOO_LARGE)
    except Interrupted as error:
        error.line = number + 1
        raise
    if (line := b"".join(begun)) and not line.isspace():
        yield f"{prefix}{number + 1}", line


def split_values(chunks: Iterable[bytes], prefix: str, most_weight: float = math.inf) -> Iterator[Located]:
    text, last_line = _Text(chunks, most_weight), 0
    for number, (line, value) in enumerate(text.values(), 1):
        where = f"{prefix}{line}, item {number}" if line == last_line else f"{prefix}{line}"
        last_line = line
        yield where, value.encode(errors="surrogateescape")


class _Text:
    """A window on a text of any size. After a broken value, reading goes on at the next that is indented alike."""

    def __init__(self, chunks: Iterable[bytes], most_weight: float) -> None:
        self._most_weight = most_weight
        self._pieces = codecs.iterdecode(chunks, "utf-8", "surrogateescape")
        self._text, self._at, self._line = "", 0, 1
        self._indent = ""
        self._stopped: Interrupted | None = None

    def values(self) -> Iterator[tuple[int, str]]:
        while self._skip_to_value():
            end = self._end_of_value()
            line = self._line
            if value := self._take(end):
                yield line, value
        if self._stopped:
            self._stopped.line = self._line
            raise self._stopped

    def _skip_to_value(self) -> bool:
        gap = ""
        while True:
            between = _BETWEEN.match(self._text, self._at)
            gap = gap[-200:] + self._take(between.end() if between else self._at)
            if self._at < len(self._text):
                indent = _INDENT.search(gap[-200:])
                self._indent = indent[0] if indent else ""
                return True
            if not self._extend():
                return False

    def _end_of_value(self) -> int:
        restart = f"\n{self._indent}{{"
        while True:
            try:
                return int(_SKIMMER.raw_decode(self._text, self._at)[1])
            except (ValueError, RecursionError) as error:
                # A value that only runs past the window fails with no later line left in it.
                fault = max(getattr(error, "pos", 0) - len(restart) + 1, self._at)
            if self._text.find(restart, fault) >= 0 or not self._extend():
                following = self._text.find(restart, self._at)
                return len(self._text) if following < 0 else following

    def _take(self, end: int) -> str:
        taken, self._at = self._text[self._at : end], end
        self._line += taken.count("\n")
        return taken

    def _extend(self) -> bool:
        """Doubles what is left of the window, so that a large value is not parsed over and over."""
        text, self._text, self._at = self._text[self._at :], "", 0
        left, room = len(text), self._most_weight - weigh(text)
        try:
            if left > MAX_DOCUMENT_BYTES or room < 0:
                self._pieces.close()
                text = ""  # nobody should parse what is known to be cut off
                raise Interrupted(TOO_DENSE if room < 0 else _TOO_LARGE)
            for piece in self._pieces:
                text += piece  # this grows in place, where joining would hold everything twice
                room -= weigh(piece)
                if len(text) > 2 * left or room < 0:
                    break
        except Interrupted as error:
            self._stopped = error
        self._text = text
        return len(text) > left


def read_or_reject(read: Read, document: bytes, where: str, batch: Batch) -> None:
    try:
        read(document, where, batch)
    except BAD_INPUT as error:
        reject_or_split(error, read, document, where, batch)


def reject_or_split(error: BaseException, read: Read, document: bytes, where: str, batch: Batch) -> None:
    """Joining files leaves a byte order mark before a document, or several documents on one line."""
    joined = document.startswith((codecs.BOM_UTF8, b"[")) or getattr(error, "msg", None) == "Extra data"
    parts = [part for _, part in islice(split_values([document], ""), _MAX_ON_ONE_LINE)] if joined else []
    if 0 < len(parts) < _MAX_ON_ONE_LINE and parts != [document] and all(part.startswith(b"{") for part in parts):
        for part in parts:
            read_or_reject(read, part, where, batch)
    else:
        batch.reject(where, reason_for(error))
