"""Taking a change back, from a record that holds no secret.

A file that is still as toolpin left it gets its old bytes, which the record has as pieces. A piece is a range of the
new file, or else text that the diff showed. In a file that has changed since, only toolpin's own keys are put back.
"""

import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from toolpin.client_settings.files import SettingsFile, write_all
from toolpin.client_settings.own_keys import KeyChanged, OwnKey, own_keys, put_back
from toolpin.client_settings.scopes import Place, repository_root
from toolpin_analysis import display
from toolpin_collector.errors import UserError
from toolpin_collector.mcp_catalog.settings_text import read_content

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
    keys: list[OwnKey] | None = None  # None in a record from before keys were kept


class Record(msgspec.Struct):
    client: str
    diff: list[str]
    files: list[FileRecord]
    project: str | None = None  # where `apply` ran; None in a record from before that was kept


def project_of(folder: Path) -> str:
    """A home that is in git is no project."""
    root = repository_root(folder)
    return str(folder if root == Path.home() else root)


def record_of(file: SettingsFile, new: bytes, places: list[Place], diff: list[str]) -> FileRecord:
    path, old, shown = file.path, file.content, "\n".join(diff)
    pieces = _pieces((old or b"").decode(), new.decode(), shown)
    if pieces is None:
        raise UserError(
            f"The change would remove text from {path} that may be a secret, which --undo may not keep. "
            "Nothing was changed. Move any comment out of the keys and lists that change, or delete the entry that "
            "ends in _pinned by hand, with its tools in the first entry's list of those left out. Then run this again."
        )
    new_folders = [str(folder) for folder in path.parents if not folder.exists()]
    keys = [key for place in places if place.file is file for key in own_keys(place, shown)]
    return FileRecord(str(path), _digest(old), _digest(new), pieces, new_folders, keys)


def keep(record: Record) -> Path:
    path = _folder() / f"{time.time_ns()}-{record.client}.json"
    with suppress(OSError):  # writing the record reports the cause
        path.parent.mkdir(0o700, parents=True)
    write_all({path: msgspec.json.encode(record)})
    return path


def undo_latest(client: str | None, folder: Path) -> Record:
    """The latest change that was made from the project of `folder`, in all its files or none."""
    path, record = _latest(client, project_of(folder))
    restored: dict[Path, bytes | None] = {}
    for file in record.files:
        content = read_content(Path(file.path))
        try:
            if (old := _before(file, content)) != content:
                restored[Path(file.path)] = old
        except KeyChanged as key:
            refusal = f"In {file.path}, {key} has changed since toolpin wrote it, so nothing was undone."
            by_hand = f"Reverse this by hand, then delete {path}:"
            raise UserError("\n".join([refusal, by_hand, *record.diff])) from None
    write_all(restored)
    for made in (made for file in record.files for made in file.new_folders):
        with suppress(OSError):  # something else lives there now
            Path(made).rmdir()
    path.unlink()
    return record


def _latest(client: str | None, project: str) -> tuple[Path, Record]:
    elsewhere = []
    for path in sorted(_folder().glob(f"*-{client or '*'}.json"), reverse=True):
        try:
            record = msgspec.json.decode(read_content(path) or b"", type=Record)
        except msgspec.DecodeError:
            raise UserError(f"The undo record {path} is damaged. Delete it to reach earlier changes.") from None
        if (made_in := record.project or _project_by_files(record) or project) == project:
            return path, record
        elsewhere.append(made_in)
    others = f" To undo another project's, run this in {display.names(dict.fromkeys(elsewhere))}." if elsewhere else ""
    raise UserError(f"There is no change{f' to {client}' if client else ''} to undo in {project}.{others}")


def _project_by_files(record: Record) -> str | None:
    """None if the change touched only files in the user's home that every project shares."""
    for file in record.files:
        folder = Path(file.path).parent
        folder = folder.parent if folder.name.startswith(".") else folder
        if folder != Path.home() and not any(line.startswith(f"+++ {file.path} (user") for line in record.diff):
            return project_of(folder)
    return None


def _before(file: FileRecord, content: bytes | None) -> bytes | None:
    """The file without this change."""
    if _digest(content) == file.old_digest:
        return content
    if _digest(content) == file.new_digest and _digest(old := _joined(file, content)) == file.old_digest:
        return old
    if file.keys is None:
        raise KeyChanged("the text")
    settings = SettingsFile(Path(file.path))
    for key in file.keys:
        put_back(settings.data, settings.original, key)
    if file.old_digest is None and not settings.data:
        return None
    return settings.edited() if settings.changed else content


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
