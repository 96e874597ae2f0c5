import random
from types import SimpleNamespace

import duckdb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.stored import add_catalog, batch_of, count_rows, record, stored_rows
from toolpin_collector.records import Call
from toolpin_collector.store import Store, known
from toolpin_collector.store.failures import StoreFailure


def counts(ingest):
    return ingest.accepted, ingest.duplicates


def test_a_repeat_adds_no_row_even_after_reopening(tmp_path):
    with Store(tmp_path / "s.duckdb") as store:
        assert counts(store.writer.write(batch_of(record("a"), record("a"), record("b")))) == (2, 1)
        assert counts(store.writer.write(batch_of(record("a")))) == (0, 1)
    with Store(tmp_path / "s.duckdb") as store:
        assert counts(store.writer.write(batch_of(record("b"), record("c")))) == (1, 1)
        assert count_rows(store) == 3


def test_a_copy_that_differs_is_kept_and_counted_as_a_duplicate_whatever_its_time(store):
    store.writer.write(batch_of(record("a", start=1e9, output=9)))
    assert counts(store.writer.write(batch_of(record("a", start=1.7e9, output=159)))) == (0, 1)
    assert sorted(row["output"] for row in stored_rows(store)) == [9, 159]


def test_a_request_id_joins_copies_in_either_order(store):
    store.writer.write(batch_of(record("msg_1", request_id="req_1"), record("req_2", request_id="req_2")))
    later = batch_of(record("req_1", request_id="req_1"), record("msg_2", request_id="req_2"))
    assert counts(store.writer.write(later)) == (0, 2)


def test_each_batch_of_a_shared_commit_has_its_own_account(store):
    batches = [batch_of(record("a"), record("t", kind="totals")), batch_of(), batch_of(record("a"), record("b"))]
    written = store.writer.write_all(batches)
    assert [counts(item.ingest) for item in written] == [(1, 0), (0, 0), (1, 1)]
    assert [[new.id for new in item.new_requests] for item in written] == [["a"], [], ["b"]]


def test_any_split_and_order_counts_each_request_once(store, monkeypatch):
    monkeypatch.setattr(known, "_MOST_RECENT", 20)
    chance = random.Random(1)
    sent = [[chance.randrange(300) for _ in range(chance.randrange(40))] for _ in range(25)]
    accepted = sum(store.writer.write(batch_of(*map(record, numbers))).accepted for numbers in sent)
    assert accepted == count_rows(store) == len({n for numbers in sent for n in numbers})


def test_a_catalog_and_its_definitions_are_stored_once(store):
    for names in (("a", "b"), ("a", "b"), ("b", "c")):
        batch = batch_of()
        batch.add(record(names, catalog=add_catalog(batch, *names)))
        assert store.writer.write_all([batch])[0].missing_catalogs == set()
    assert (count_rows(store, "catalogs"), count_rows(store, "definitions")) == (2, 3)
    assert store.writer.write_all([batch_of(record("z", catalog="x12"))])[0].missing_catalogs == {"x12"}


def test_the_time_of_import_grows_when_the_clock_is_set_back(tmp_path, monkeypatch):
    for step, clock in enumerate((2e9, 1e9)):
        monkeypatch.setattr("toolpin_collector.store.writing.time", SimpleNamespace(time=lambda clock=clock: clock))
        with Store(tmp_path / "s.duckdb") as store:
            for n in range(2):
                store.writer.write(batch_of(record((step, n), step=2 * step + n)))
            times = [row["imported"] for row in sorted(stored_rows(store), key=lambda row: row["step"])]
    assert len(times) == 4 and times == sorted(set(times))


def test_a_commit_that_fails_stores_nothing_and_can_be_repeated(store, monkeypatch):
    def fail(_connection):
        raise duckdb.IOException("No space left on device")

    with monkeypatch.context() as patched, pytest.raises(StoreFailure, match="No space left"):
        patched.setattr(duckdb.DuckDBPyConnection, "commit", fail)
        store.writer.write(batch_of(record("a")))
    assert count_rows(store) == 0
    assert counts(store.writer.write(batch_of(record("a")))) == (1, 0)


def test_any_text_comes_back_as_it_went_in(store):
    names = ["a\x00b", "'); DROP TABLE records; --", ":now $since %s ?", "검색", "\U0001f600", "a\nb"]
    store.writer.write(batch_of(*(record(name, agent=name, calls=[Call(name)]) for name in names)))
    assert {(row["agent"], row["calls"][0]["name"]) for row in stored_rows(store)} == {(name, name) for name in names}


_NUMBERS = st.sets(st.integers(-(2**63), 2**63 - 1) | st.integers(-5, 5))


@given(_NUMBERS, _NUMBERS, _NUMBERS)
def test_the_hash_set_agrees_with_a_plain_set(first, added, asked):
    hashes = known.HashSet(np.array(list(first), np.int64))
    hashes.update(added)
    assert hashes.among(asked) == asked & (first | added)
