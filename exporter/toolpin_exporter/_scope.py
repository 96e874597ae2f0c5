"""What the application has said about the calls on this thread or task."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import NamedTuple

from toolpin_exporter._warnings import warn_once

_LABELS = ("environment", "release", "task", "experiment", "arm")
_ARMS = ("control", "treatment")


class Scope(NamedTuple):
    agent: str | None
    session: str | None
    labels: Mapping[str, str]


_NOTHING_SAID = Scope(None, None, {})
current_scope: ContextVar[Scope] = ContextVar("toolpin_scope", default=_NOTHING_SAID)


def current_task() -> str | None:
    return current_scope.get().labels.get("task")


def as_name(value: object) -> str | None:
    return None if value is None else str(value).encode(errors="replace").decode() or None


def known_labels(labels: object) -> dict[str, str]:
    """Labels are allow-listed too: an application's own metadata may hold anything."""
    if not isinstance(labels, Mapping):
        if labels is not None:
            warn_once(f"labels must be a dict, not a {type(labels).__name__}; they are ignored")
        return {}
    if any(key not in _LABELS for key in labels):
        warn_once(f"labels other than {', '.join(_LABELS)} are ignored")
    kept = {key: value for key in _LABELS if (value := as_name(labels.get(key)))}
    if kept.get("arm", _ARMS[0]) not in _ARMS:
        warn_once("the label 'arm' must be control or treatment; it is ignored")
        del kept["arm"]
    return kept
