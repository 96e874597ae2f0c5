"""The one reader of a client's settings file: TOML, or JSON that may have comments and trailing commas."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from toolpin_collector.errors import UserError

MAX_BYTES = 64 * 2**20
_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
# Each first takes all that it should pass over in one match, since ~/.claude.json grows to megabytes.
_COMMENT = re.compile(rf"(?:{_STRING}|[^\"/]+)++|(//[^\r\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"(?:{_STRING}|[^\",]+|,(?!\s*[\]}}]))++|(,)")


def read_content(path: Path) -> bytes | None:
    """None if there is no such file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MiB.")
    return content


def decode(content: bytes) -> str:
    """Reads UTF-8, UTF-16 or UTF-32. A stray byte, as in a comment that was saved as Windows-1252, stops nothing."""
    return content.decode(json.detect_encoding(content), errors="replace")


def _is_toml(path: Path, text: str) -> bool:
    if path.suffix in (".toml", ".json"):
        return path.suffix == ".toml"
    return not text.lstrip().startswith(("{", "//", "/*"))


def parse(path: Path, text: str) -> dict[str, Any]:
    """An empty file holds no settings. An error gives the line, and quotes nothing."""
    toml = _is_toml(path, text)
    try:
        data = tomllib.loads(text) if toml else _load_json(text)
    except ValueError as error:
        # A parser quotes keys and characters, and a misplaced secret can be either.
        cause = re.sub(r"""\(?['"].*['"],?\)?""", lambda m: m[0] if len(m[0]) == 3 else "...", str(error))
        cause = re.sub(r" .char [0-9]+.$", "", cause)
        raise UserError(f"{path} is not valid {'TOML' if toml else 'JSON'} ({cause}).") from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply.") from None
    if not isinstance(data, dict):
        raise UserError(f"{path} does not hold a JSON object.")
    return data


def without_comments(text: str) -> str:
    """Spaces take their place, so every position stays."""
    return _blanked(_COMMENT, text)


def without_trailing_commas(text: str) -> str:
    return _blanked(_TRAILING_COMMA, text)


def _load_json(text: str) -> Any:
    return json.loads(without_trailing_commas(without_comments(text))) if text.strip() else {}


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text)
