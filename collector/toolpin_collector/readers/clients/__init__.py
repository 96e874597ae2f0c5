"""The logs that coding clients keep on disk."""
