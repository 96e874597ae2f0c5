import time

from tests.support.stored import add_catalog, batch_of, count_rows, record, stored_rows
from toolpin_collector.records import Listing


def test_only_older_requests_go_and_each_counts_once(store):
    copies = [record("old", start=10, request_id="req"), record("old", output=5), record("req", start=10)]
    store.writer.write(batch_of(*copies, record("totals", kind="totals", start=10), record("edge", start=100)))
    assert store.writer.prune(100) == 1
    assert [row["start"] for row in stored_rows(store)] == [100]


def test_a_request_with_no_time_ages_from_its_import(store):
    store.writer.write(batch_of(record("a")))
    assert store.writer.prune(time.time() - 3600) == 0
    assert store.writer.prune(time.time() + 3600) == 1


def test_pruned_traffic_can_be_imported_again(store):
    batch = batch_of()
    batch.add(record("a", start=10, catalog=add_catalog(batch, "one")))
    store.writer.write(batch)
    store.writer.prune(time.time() + 1)
    assert store.writer.write(batch).accepted == 1
    assert [item.name for item in next(store.reader.traffic()).definitions.values()] == ["one"]


def test_catalogs_and_definitions_go_only_when_nothing_uses_them(store):
    soon = time.time() + 3600
    batch = batch_of()
    batch.add(record("old", start=10, catalog=add_catalog(batch, "shared", "gone")))
    batch.add(record("new", start=soon, catalog=add_catalog(batch, "shared"), supplied=add_catalog(batch, "found")))
    batch.listings.append(Listing("crm", add_catalog(batch, "listed")))
    store.writer.write(batch)

    store.writer.prune(soon)

    assert (count_rows(store, "catalogs"), count_rows(store, "definitions")) == (3, 3)
    assert {item.name for item in next(store.reader.traffic()).definitions.values()} == {"shared", "found", "listed"}
