"""Connected components of a graph."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


def components(sources: Ints, targets: Ints) -> tuple[Ints, Ints]:
    """Every node that an edge touches, sorted, and the least node that each is connected to."""
    nodes, index = np.unique(np.concatenate([sources, targets]), return_inverse=True)
    ends, root = index.reshape(2, -1), np.arange(len(nodes))
    while (ends := ends[:, root[ends[0]] != root[ends[1]]]).size:
        np.minimum.at(root, root[ends].max(axis=0), root[ends].min(axis=0))
        while (root[root] != root).any():
            root = root[root]
    return nodes, nodes[root]
