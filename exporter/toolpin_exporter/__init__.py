"""Reports the structure of model calls to a toolpin collector, and applies its advice to a tool list."""

from toolpin_exporter._api import assignment, context, instrument, outcome, record, uninstrument
from toolpin_exporter._apply import apply
from toolpin_exporter._assignments import Assignment
from toolpin_exporter._destinations import flush, stats

__all__ = [
    "Assignment",
    "apply",
    "assignment",
    "context",
    "flush",
    "instrument",
    "outcome",
    "record",
    "stats",
    "uninstrument",
]
