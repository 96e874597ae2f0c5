"""Re-runs sessions under another plan, changing only what the plan changes."""

from toolpin_analysis.replay.run import CENTRAL, Doubts, Replay, Run

__all__ = ["CENTRAL", "Doubts", "Replay", "Run"]
