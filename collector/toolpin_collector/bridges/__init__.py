"""Bridges: a search tool and a call tool that stand before an agent's real tools.

The Python exporter is a distribution of its own, so it holds a copy of `pairs.py` and `names.py`. A test keeps each
copy equal to its source here, and both use only the standard library.
"""
