"""Re-runs sessions under another plan, changing only what the plan changes. `assessment.py` is the way in."""
