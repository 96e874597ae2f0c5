"""Searches that open a namespace by its name, which the model chose from the descriptions of the namespaces."""

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Flags


def opens_namespace(evidence: Evidence) -> Flags:
    """By search: its query is nothing but namespaces, or paths into them."""
    members = [tool for tool in evidence.tools if tool.name == f"{tool.server}.{tool.member}"]
    paths = {path for tool in members for path in (tool.server, tool.name)}
    words = ((query or "").replace(",", " ").split() for query in evidence.searches.query)
    return np.array([bool(own) and paths.issuperset(own) for own in words], np.bool_)
