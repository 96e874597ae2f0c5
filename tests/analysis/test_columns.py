"""The shortcuts that linking takes give what the plain way gives."""

import numpy as np
import pyarrow as pa
import pytest

from toolpin_analysis.link.columns import first_valid, latest_match, sort_order

SEEDS = range(20)


@pytest.mark.parametrize("seed", SEEDS)
def test_sorting_only_the_ties_equals_sorting_by_every_key(seed):
    rng = np.random.default_rng(seed)
    sessions = rng.choice([-(2**63), 0, 2**63 - 1], seed * 3)
    starts = rng.choice([np.nan, 1.0, 2.0, 3.0, 4.0], len(sessions))
    ids = rng.permutation(len(sessions))
    assert sort_order([sessions, starts], [ids]).tolist() == np.lexsort([ids, starts, sessions]).tolist()


@pytest.mark.parametrize("seed", SEEDS)
def test_each_group_gets_its_first_known_value(seed):
    rng = np.random.default_rng(seed)
    values, group = rng.choice([None, None, "a", "b"], seed).tolist(), rng.integers(-1, 4, seed)
    expected = [
        next((value for value, at in zip(values, group, strict=True) if value and at == n), None) for n in range(4)
    ]
    assert first_valid(pa.array(values, pa.string()), group, 4).to_pylist() == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_the_latest_match_is_the_one_that_a_plain_search_finds(seed):
    rng = np.random.default_rng(seed)
    keys, places = rng.integers(0, 5, seed), rng.permutation(seed)
    wanted, up_to = rng.integers(0, 7, 12), rng.integers(0, seed + 1, 12)
    expected = [
        max((n for n in range(seed) if keys[n] == key and places[n] <= limit), key=places.__getitem__, default=-1)
        for key, limit in zip(wanted, up_to, strict=True)
    ]
    assert latest_match(keys, places, wanted, up_to).tolist() == expected
