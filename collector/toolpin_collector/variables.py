"""Environment variables that toolpin sets for itself and its workers, and that other programs must not inherit."""

import os

_own: set[str] = set()


def set_own(name: str, value: str) -> None:
    """A value that the user has set stays."""
    if not os.environ.get(name):
        os.environ[name] = value
        _own.add(name)


def is_own(name: str) -> bool:
    return name in _own or name.startswith("TOOLPIN_")
