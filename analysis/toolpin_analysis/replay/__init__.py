"""Re-runs sessions under another plan, changing only what the plan changes. `forecast.py` is the way in."""
