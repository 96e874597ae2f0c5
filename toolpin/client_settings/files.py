"""One settings file: read whole, changed as data, and written back with everything else as it was."""

import codecs
import copy
from collections.abc import Mapping
from pathlib import Path

from toolpin.client_settings import json_text, toml_text
from toolpin.client_settings.edits import edits_between
from toolpin_collector.errors import UserError
from toolpin_collector.mcp_catalog.settings_text import decode, parse, read_content
from toolpin_collector.output_files import replacing_all


class SettingsFile:
    """Change `data`, then ask for `edited()`. A file that does not exist is empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_toml = path.suffix == ".toml"
        self._syntax = toml_text if self.is_toml else json_text
        self.content = read_content(path)
        self._text = decode(self.content or b"")
        if self._text.encode() != (self.content or b"").removeprefix(codecs.BOM_UTF8):
            raise UserError(f"{path} is not UTF-8 text, so nothing was changed. Save it as UTF-8.")
        if not self.is_toml and not self._text.strip():
            self._text = "{}\n"
        self.original = parse(path, self._text)
        self.data = copy.deepcopy(self.original)

    @property
    def changed(self) -> bool:
        return self.data != self.original

    def edited(self) -> bytes:
        crlf = self._text.count("\r\n") == self._text.count("\n") > 0
        text = self._text.replace("\r\n", "\n") if crlf else self._text
        unfinished = not text.endswith("\n")
        if unfinished:
            text += "\n"
        try:
            text = self._syntax.edit(text, edits_between(self.original, self.data))
            text = text.rstrip("\n") if unfinished else text
            text = text.replace("\n", "\r\n") if crlf else text
            faithful = parse(self.path, text.encode().decode()) == self.data  # half a surrogate pair cannot be saved
        except (ValueError, LookupError, UserError):  # their messages may quote the file
            faithful = False
        if not faithful:
            raise UserError(
                f"toolpin cannot edit {self.path} safely as it is laid out, so nothing was changed. "
                "Look for a key that stands twice, or paste what `toolpin config` prints."
            )
        return text.encode("utf-8-sig" if (self.content or b"").startswith(codecs.BOM_UTF8) else "utf-8")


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
