from pathlib import Path

import duckdb
from alembic.script import ScriptDirectory

import toolpin_migrations
from toolpin_collector import records
from toolpin_collector.rows import ROW_SCHEMA
from toolpin_collector.store import Store
from toolpin_migrations.upgrading import upgrade

COLUMNS = """
    SELECT table_name, column_name, data_type, is_nullable FROM information_schema.columns
    ORDER BY table_name, ordinal_position
"""


def columns_of(store):
    with store, store.database.connect() as connection:
        return connection.execute(COLUMNS).fetchall()


def test_the_migrations_make_the_declared_tables(tmp_path):
    with duckdb.connect(tmp_path / "migrated.duckdb") as empty:
        upgrade(empty)
    migrated = columns_of(Store(tmp_path / "migrated.duckdb"))
    assert migrated == columns_of(Store(tmp_path / "declared.duckdb"))
    assert [name for table, name, *_ in migrated if table == "records"] == ROW_SCHEMA.names


def test_the_listed_revisions_are_alembics():
    scripts = ScriptDirectory(Path(toolpin_migrations.__file__).parent)
    assert tuple(each.revision for each in scripts.walk_revisions())[::-1] == toolpin_migrations.REVISIONS


def test_every_field_of_a_record_has_a_column():
    assert set(ROW_SCHEMA.names) == {*records.Record.__struct_encode_fields__, "digest", "imported", "draw"}
    items = {"calls": records.Call, "searches": records.Search, "outcomes": records.ToolResult, "passes": records.Pass}
    for column, shape in items.items():
        assert set(ROW_SCHEMA.field(column).type.value_type.names) == set(shape.__struct_fields__)
