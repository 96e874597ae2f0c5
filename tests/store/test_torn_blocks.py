"""A kill can stop a checkpoint in the middle of a block. These files are put together from before and after one."""

import duckdb
import pytest

from tests.support.stored import batch_of, record
from toolpin_collector.errors import UserError
from toolpin_collector.store import Store
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.torn_blocks import HEADER_BYTES

BLOCK, PAGE = 256 * 1024, 4096


def ids_in(path):
    with Store(path) as store, store.database.connect() as connection:
        return sorted(fetch(connection, "SELECT id FROM records")["id"].to_pylist())


def places(connection, blocks):
    return {HEADER_BYTES + block * BLOCK for (block,) in connection.execute(blocks).fetchall()}


@pytest.fixture
def path(tmp_path):
    with Store(tmp_path / "store.duckdb") as store:
        store.writer.write(batch_of(*map(record, range(50))))
    return store.path


def torn_by_a_checkpoint(path, pages):
    """The files that a kill could have left, with so many pages of a rewritten block written."""
    with Store(path) as store, store.database.connect() as connection:
        store.writer.write(batch_of(record(len(fetch(connection, "FROM records")))))
        metadata = places(connection, "SELECT block_id FROM pragma_metadata_info()")
        before, log = path.read_bytes(), store.database.log.read_bytes()
    after = path.read_bytes()
    for at in metadata:
        if at < len(after) and before[at : at + BLOCK] != after[at : at + BLOCK]:
            torn, end = path.with_name(f"torn-{at}.duckdb"), at + pages * PAGE
            torn.write_bytes(before[:at] + after[at:end] + before[end:])
            torn.with_suffix(".duckdb.wal").write_bytes(log)
            yield torn


def test_a_store_with_a_half_written_block_of_metadata_opens_whole(path, caplog):
    for pages in (1, 20, 1, 40):
        for torn in torn_by_a_checkpoint(path, pages):
            assert ids_in(torn) == ids_in(path)
    assert "Mended a half-written block" in caplog.text


def test_each_block_of_metadata_is_checked_as_the_store_opens(path):
    with duckdb.connect(path) as connection:
        # So many rows need more metadata than fits the blocks that DuckDB reads by itself.
        connection.execute("INSERT INTO records SELECT records.* FROM records, range(20)")
        for table in range(3):
            connection.execute(f"CREATE TABLE wide_{table} AS FROM records")
        connection.execute("CHECKPOINT")
        metadata = places(connection, "SELECT block_id FROM pragma_metadata_info() WHERE free_blocks < 64")
    whole, expected = path.read_bytes(), ids_in(path)
    assert len(metadata) > 1
    for at in metadata:
        path.write_bytes(whole[:at] + bytes(8) + whole[at + 8 :])
        assert ids_in(path) == expected
        assert path.read_bytes()[at : at + 8] == whole[at : at + 8]


def test_metadata_that_is_lost_is_refused_and_left_as_it_is(path):
    with duckdb.connect(path) as connection:
        at = min(places(connection, "SELECT block_id FROM pragma_metadata_info() WHERE free_blocks < 64"))
    whole = path.read_bytes()
    path.write_bytes(damaged := whole[: at + 8] + b"\x55" * (BLOCK - 8) + whole[at + BLOCK :])
    with pytest.raises(UserError, match="Corrupt database file"):
        Store(path)
    assert path.read_bytes() == damaged


def test_a_damaged_block_of_rows_is_never_accepted(path):
    with duckdb.connect(path) as connection:
        (at,) = places(connection, "SELECT min(block_id) FROM pragma_storage_info('records') WHERE block_id >= 0")
    whole = path.read_bytes()
    path.write_bytes(damaged := whole[: at + 8] + b"\x55" * 8 + whole[at + 16 :])
    with pytest.raises((duckdb.Error, UserError), match="Corrupt database file"):
        ids_in(path)
    assert path.read_bytes() == damaged
