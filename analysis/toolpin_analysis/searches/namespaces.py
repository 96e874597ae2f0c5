"""Searches that open a namespace by its name, which the model chose from the descriptions of the namespaces."""

from functools import cache

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Flags


def opens_namespace(evidence: Evidence) -> Flags:
    """By search: its query is nothing but namespaces, or paths into them."""
    members = [tool for tool in evidence.tools if tool.name == f"{tool.server}.{tool.member}"]
    paths = {path for tool in members for path in (tool.server, tool.name)}

    @cache
    def opens(query: str | None) -> bool:
        words = (query or "").replace(",", " ").split()
        return bool(words) and paths.issuperset(words)

    return np.fromiter(map(opens, evidence.searches.query), np.bool_)
