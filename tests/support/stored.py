"""Making small records, and looking at what a store holds."""

from toolpin_collector.batch import Batch
from toolpin_collector.records import Catalog, Definition, Entry, Record


def record(name, **fields):
    return Record(**{"id": str(name), "agent": "support", "source": "test", **fields})


def batch_of(*records):
    return Batch(records=list(records))


def add_catalog(batch, *names):
    definitions = [Definition.of(name, f"Does {name}.", {"type": "object"}) for name in names]
    return batch.add_catalog(Catalog.of([Entry(item.name, definition=item.id) for item in definitions]), definitions)


def stored_rows(store):
    return [row for traffic in store.reader.traffic() for row in traffic.rows.to_pylist()]


def count_rows(store, table="records"):
    with store.database.connect() as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
