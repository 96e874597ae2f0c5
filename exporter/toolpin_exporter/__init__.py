"""Reports the structure of model calls to a toolpin collector, and applies its advice to a tool list."""

from toolpin_exporter._api import context, flush, instrument, record, stats
from toolpin_exporter._apply import apply

__all__ = ["apply", "context", "flush", "instrument", "record", "stats"]
