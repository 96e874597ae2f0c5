"""Moved to `toolpin_collector.scratch`."""

from toolpin_collector.scratch import clear_abandoned, scratch_folder

__all__ = ["clear_abandoned", "scratch_folder"]
