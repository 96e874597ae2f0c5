"""Names come from logs, so they enter a snippet only as quoted literals with nothing unprintable in them."""

import json
from collections.abc import Iterable

from toolpin_analysis.model.advice import ConfigFile


def as_json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def json_files(files: dict[str, object]) -> list[ConfigFile]:
    return [ConfigFile(path, "json", as_json(value)) for path, value in files.items()]


def quoted(text: str) -> str:
    """A string for TOML and YAML. JSON's escapes will not do, because both refuse surrogate pairs."""
    characters = (f"\\{c}" if c in '"\\' else c if c.isprintable() else f"\\U{ord(c):08X}" for c in text)
    return f'"{"".join(characters)}"'


def python_set(items: Iterable[object]) -> str:
    lines = "".join(f"    {item!r},\n" for item in sorted(set(items), key=repr))
    return f"{{\n{lines}}}" if lines else "set()"
