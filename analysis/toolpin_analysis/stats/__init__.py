"""Ranges, confidence sequences and tests. Nothing here knows of tools."""
