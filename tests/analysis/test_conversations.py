"""The grouping of rows into conversations, against SciPy's."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from toolpin_analysis.link.sessions import _components


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_rows_are_together_exactly_when_a_path_ties_them(edges):
    source, target = np.array(edges, dtype=np.int64).reshape(-1, 2).T
    ours = _components(np.arange(30), [(source, target)])
    theirs = connected_components(coo_array((np.ones(len(edges)), (source, target)), shape=(30, 30)), directed=False)[1]
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)
