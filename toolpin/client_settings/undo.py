"""Taking a change back, byte for byte, from a record that holds no secret.

A record has the old file as pieces. A piece is a range of the new file, or else text that the diff showed.
"""

import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from toolpin.client_settings.files import read, write_all
from toolpin_collector.errors import UserError

Piece = tuple[int, int] | str
_PUNCTUATION = re.compile(r"""[\s"',:=#.\[\]{}\\]""")
_WORD = re.compile(r"""[^\s"',:=#.\[\]{}\\]+""")
_LONG_MATCH = 32


class FileRecord(msgspec.Struct):
    path: str
    old_digest: str | None  # None if there was no file
    new_digest: str | None
    pieces: list[Piece]
    new_folders: list[str]


class Record(msgspec.Struct):
    client: str
    diff: list[str]
    files: list[FileRecord]


def record_of(path: Path, old: bytes | None, new: bytes, diff: list[str]) -> FileRecord:
    pieces = _pieces((old or b"").decode(), new.decode(), "\n".join(diff))
    if pieces is None:
        raise UserError(
            f"The change would remove text from {path} that may be a secret, which --undo may not keep. "
            "Nothing was changed. Move any comment out of the keys and lists that change, or delete the entry that "
            "ends in _pinned by hand, with its tools in the first entry's list of those left out. Then run this again."
        )
    new_folders = [str(folder) for folder in path.parents if not folder.exists()]
    return FileRecord(str(path), _digest(old), _digest(new), pieces, new_folders)


def keep(record: Record) -> Path:
    path = _folder() / f"{time.time_ns()}-{record.client}.json"
    write_all({path: msgspec.json.encode(record)})
    return path


def undo_latest(client: str | None) -> Record:
    """All its files or none."""
    path = max(_folder().glob(f"*-{client or '*'}.json"), default=None)
    if path is None:
        raise UserError(f"There is no change{f' to {client}' if client else ''} to undo.")
    try:
        record = msgspec.json.decode(read(path) or b"", type=Record)
    except msgspec.DecodeError:
        raise UserError(f"The undo record {path} is damaged. Delete it to reach earlier changes.") from None
    restored: dict[Path, bytes | None] = {}
    for file in record.files:
        content = read(Path(file.path))
        if _digest(content) == file.old_digest:
            continue
        old = _joined(file, content) if _digest(content) == file.new_digest else b""
        if _digest(content) != file.new_digest or _digest(old) != file.old_digest:
            refusal = f"{file.path} has changed since toolpin wrote it, so nothing was undone."
            by_hand = f"Reverse this by hand, then delete {path}:"
            raise UserError("\n".join([refusal, by_hand, *record.diff]))
        restored[Path(file.path)] = old
    write_all(restored)
    for folder in (folder for file in record.files for folder in file.new_folders):
        with suppress(OSError):  # something else lives there now
            Path(folder).rmdir()
    path.unlink()
    return record


def _folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "toolpin/undo"


def _digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _joined(file: FileRecord, new: bytes | None) -> bytes | None:
    text = (new or b"").decode()
    old = "".join(piece if isinstance(piece, str) else text[slice(*piece)] for piece in file.pieces)
    return None if file.old_digest is None else old.encode()


def _pieces(old: str, new: str, shown: str) -> list[Piece] | None:
    """None if `old` has a word that is neither in `new` nor was shown."""
    pieces: list[Piece] = []
    at = last = 0
    while at < len(old):
        word = match[0] if (match := _WORD.match(old, at)) else old[at]
        start = _find(new, old[at : at + _LONG_MATCH], last)
        if start < 0 and (_PUNCTUATION.match(word) or word in shown):
            pieces.append(word)
            at += len(word)
            continue
        if start < 0 and (start := _find(new, word, last)) < 0:
            return None
        length = len(os.path.commonprefix([old[at:], new[start:]]))  # noqa: RUF071 - these are texts
        pieces.append((start, start + length))
        at, last = at + length, start + length
    return pieces


def _find(text: str, part: str, after: int) -> int:
    return found if (found := text.find(part, after)) >= 0 else text.find(part)
