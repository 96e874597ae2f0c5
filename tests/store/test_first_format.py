"""A store made by revision 0001 must open whole in every later toolpin. The SQL here is that format: never edit it."""

import shutil
import zlib
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

import toolpin_migrations
from tests.support.stored import batch_of, count_rows, record
from toolpin_collector.rows import ROW_SCHEMA
from toolpin_collector.store import Store

ID_OF_MSG_1 = 8350732807946332780
ROW = {
    **{"id": ID_OF_MSG_1, "request_id": 2, "session": 3, "session_key": 4, "previous": 5, "trace": 6, "span": 7},
    **{"parent_span": 8, "digest": 9, "imported": 20.0, "agent": "support", "source": "exchange", "kind": "request"},
    **{"host": "api", "provider": "anthropic", "platform": "bedrock", "api": "messages", "model": "claude-opus-5"},
    **{"start": 10.0, "latency": 2.5, "ttft": 0.5, "naming": 2, "step": 1, "status": 200, "uncached": 11},
    **{"cache_read": 12, "cache_write": 13, "cache_write_long": 1, "output": 14, "first_pass": 15},
    **{"deferred_count": 1, "definition_tokens": 16, "error": "other", "error_tool": "refund"},
    **{"cache_scope": "prefix", "catalog": "c1", "supplied": "c1", "inherits": False},
    **{"loaded": ["refund"], "gaps": ["defer_flag"]},
    "calls": [{"name": "refund", "id": 17, "server": "shop", "failed": True}],
    "searches": [{"server_side": True, "id": 18, "found": ["refund"], "query": "q", "seconds": 1.5, "beside": False}],
    "outcomes": [{"id": 17, "name": "refund", "server": "shop", "failed": True, "found": ["refund"], "query": "q"}],
}
CATALOG = '{"id":"c1","entries":[{"name":"refund","server":"shop","definition":"d1","deferred":true}]}'
DEFINITION = '{"id":"d1","name":"refund","description":"Refunds an order.","parameters":"{}"}'


def make_first_format(path):
    engine = create_engine(f"duckdb:///{path}")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(toolpin_migrations.__file__).parent))
        command.upgrade(config, "0001")
        execute = connection.connection.driver_connection.execute
        execute(f"INSERT INTO records ({', '.join(ROW)}) VALUES ({', '.join('?' * len(ROW))})", list(ROW.values()))
        execute("INSERT INTO catalogs VALUES ('c1', ?, 20)", [CATALOG])
        execute("INSERT INTO definitions VALUES ('d1', ?, 20)", [DEFINITION])
        execute("INSERT INTO listings VALUES ('shop', 'c1', 20)")
        execute("INSERT INTO documents VALUES ('report', 'week', 20, ?)", [zlib.compress(b"kept")])
    engine.dispose()


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def test_a_store_of_the_first_format_opens_whole(tmp_path):
    make_first_format(tmp_path / "old.duckdb")
    with Store(tmp_path / "old.duckdb") as store:
        (traffic,) = store.reader.traffic()
        assert set(traffic.rows.column_names) == set(ROW_SCHEMA.names)
        assert [without_nulls(row) for row in traffic.rows.to_pylist()] == [ROW]
        assert traffic.catalogs["c1"].entries[0].deferred is True
        assert traffic.definitions["d1"].description == "Refunds an order."
        assert traffic.listings["shop"].id == "c1"
        assert store.documents.get("report", "week").body == b"kept"
        ingest = store.writer.write(batch_of(record("msg_1"), record("msg_2")))
        assert (ingest.accepted, ingest.duplicates) == (1, 1)


@pytest.mark.parametrize("existing", [False, True])
def test_a_store_opens_after_a_crash_straight_after_migrating(tmp_path, existing):
    if existing:
        make_first_format(tmp_path / "live.duckdb")
    with Store(tmp_path / "live.duckdb") as store:
        store.writer.write(batch_of(record("msg_2")))
        for suffix in ("", ".wal"):
            shutil.copy(tmp_path / f"live.duckdb{suffix}", tmp_path / f"crashed.duckdb{suffix}")
    with Store(tmp_path / "crashed.duckdb") as store:
        assert count_rows(store) == 1 + existing
