import time

import pytest

from tests.support.changing_tools import CHANGES, batches
from tests.support.stored import count_rows
from toolpin_collector.store import Store
from toolpin_collector.store.parquet import write_export
from toolpin_collector.store.patches import PLAIN_LISTS
from toolpin_collector.store.reading import Reader

BYTES = """
    SELECT (SELECT sum(strlen(id) + strlen(body) + coalesce(octet_length(packed), 0)) FROM catalogs)
        + (SELECT sum(strlen(id) + strlen(body)) FROM definitions)
"""


def held(store):
    with store.database.connect() as connection:
        return connection.execute(BYTES).fetchone()[0]


def merged(sent, field):
    return {key: item for batch in sent for key, item in getattr(batch, field).items()}


@pytest.mark.parametrize("change", CHANGES)
def test_each_list_takes_under_a_kilobyte_and_comes_back_whole(tmp_path, change):
    sent = list(batches(change, 4 * PLAIN_LISTS, size=PLAIN_LISTS))
    with Store(tmp_path / "store.duckdb") as store:
        store.writer.write_all(sent[:3])
        before = held(store)
        store.writer.write(sent[3])
        assert held(store) - before < 800 * PLAIN_LISTS
        write_export(store.database, {}, tmp_path)
        for reader in (store.reader, Reader(store.database, [tmp_path])):
            (traffic,) = reader.traffic()
            assert traffic.catalogs == merged(sent, "catalogs")
            assert traffic.definitions == merged(sent, "definitions")


def test_pruning_keeps_a_base_until_its_last_patch_goes(tmp_path):
    *old, recent = batches("one description", 3 * PLAIN_LISTS, tools=5, size=PLAIN_LISTS)
    for record in recent.records:
        record.start = time.time() + 3600
    with Store(tmp_path / "store.duckdb") as store:
        store.writer.write_all([*old, recent])
        store.writer.prune(time.time() + 60)
        (traffic,) = store.reader.traffic()
        assert (traffic.catalogs, traffic.definitions) == (recent.catalogs, recent.definitions)
        store.writer.prune(time.time() + 7200)
        assert count_rows(store, "catalogs") == count_rows(store, "definitions") == 0
