"""The DuckDB file. Nothing outside this package writes SQL."""

from toolpin_collector.store.database import Store

__all__ = ["Store"]
