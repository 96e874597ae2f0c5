"""One settings file: read whole, changed as data, and written back with everything else as it was."""

import codecs
import copy
import re
from collections.abc import Mapping
from pathlib import Path

from toolpin.client_settings import json_text, toml_text
from toolpin.client_settings.edits import Table, edits_between
from toolpin_collector.errors import UserError
from toolpin_collector.output_files import replacing_all

MAX_BYTES = 64 * 2**20


class SettingsFile:
    """Change `data`, then ask for `edited()`. A file that does not exist is empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_toml = path.suffix == ".toml"
        self._syntax = toml_text if self.is_toml else json_text
        self.content = read(path)
        try:
            self._text = (self.content or b"").decode("utf-8-sig")
        except UnicodeError:
            raise UserError(f"{path} is not UTF-8 text, so nothing was changed. Save it as UTF-8.") from None
        if not self.is_toml and not self._text.strip():
            self._text = "{}\n"
        self.original = self._parse()
        self.data = copy.deepcopy(self.original)

    @property
    def changed(self) -> bool:
        return self.data != self.original

    def edited(self) -> bytes:
        crlf = self._text.count("\r\n") == self._text.count("\n") > 0
        text = self._text.replace("\r\n", "\n") if crlf else self._text
        unfinished = not text.endswith("\n")
        text += "\n" * unfinished
        try:
            text = self._syntax.edit(text, edits_between(self.original, self.data))
            text = text.rstrip("\n") if unfinished else text
            text = text.replace("\n", "\r\n") if crlf else text
            faithful = self._syntax.load(text.encode().decode()) == self.data  # half a surrogate pair cannot be saved
        except (ValueError, LookupError):  # their messages may quote the file
            faithful = False
        if not faithful:
            raise UserError(
                f"toolpin cannot edit {self.path} safely as it is laid out, so nothing was changed. "
                "Look for a key that stands twice, or paste what `toolpin config` prints."
            )
        return codecs.BOM_UTF8 * (self.content or b"").startswith(codecs.BOM_UTF8) + text.encode()

    def _parse(self) -> Table:
        try:
            data = self._syntax.load(self._text)
        except ValueError as error:
            # A parser quotes keys and characters, and a misplaced secret can be either.
            cause = re.sub(r"""\(?['"].*['"],?\)?""", lambda m: m[0] if len(m[0]) == 3 else "...", str(error))
            problem = f"is not valid {'TOML' if self.is_toml else 'JSON'} ({re.sub(r' .char [0-9]+.$', '', cause)})"
        except RecursionError:
            problem = "is nested too deeply"
        else:
            if isinstance(data, dict):
                return data
            problem = "does not hold a JSON object"
        raise UserError(f"{self.path} {problem}, so nothing was changed.")


def read(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Nothing was changed.") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MiB, so nothing was changed.")
    return content


def write_all(contents: Mapping[Path, bytes | None]) -> None:
    """Each file is replaced in one step, and none until all are ready. None deletes."""
    written = {path: content for path, content in contents.items() if content is not None}
    try:
        for path in written:
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with replacing_all(written) as drafts:
            for path, content in written.items():
                drafts[path].write_bytes(content)
        for path in contents.keys() - written.keys():
            path.resolve().unlink()
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
