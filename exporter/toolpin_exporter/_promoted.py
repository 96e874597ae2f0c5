"""Promoted setups are kept on disk, so that a process that starts while the collector is down still runs them."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import msgspec

from toolpin_exporter._experiments import Experiment

# A process with no home, or one that it cannot write to, goes on from memory.
_NO_CACHE = (OSError, RuntimeError, ValueError)


def recall(source: str) -> list[Experiment]:
    """`source` is the address that was asked."""
    with contextlib.suppress(*_NO_CACHE, msgspec.DecodeError):
        return msgspec.json.decode(_file(source).read_bytes(), type=list[Experiment])
    return []


def keep(source: str, promoted: list[Experiment]) -> None:
    with contextlib.suppress(*_NO_CACHE):
        file = _file(source)
        if not promoted:
            file.unlink()
            return
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as scratch:
            scratch.write(msgspec.json.encode(promoted))
        Path(scratch.name).replace(file)


def _file(source: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "toolpin" / f"promoted-{hashlib.sha256(source.encode()).hexdigest()[:32]}.json"
