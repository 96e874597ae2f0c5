import duckdb
from sqlalchemy import create_engine

from toolpin_collector import records
from toolpin_collector.rows import ROW_SCHEMA
from toolpin_collector.store import Store
from toolpin_collector.tables import METADATA, arrow_schema

COLUMNS = """
    SELECT table_name, column_name, data_type, is_nullable FROM information_schema.columns
    WHERE table_name <> 'alembic_version' ORDER BY table_name, ordinal_position
"""


def test_the_migrations_make_the_declared_tables(tmp_path):
    Store(tmp_path / "migrated.duckdb").close()
    engine = create_engine(f"duckdb:///{tmp_path / 'declared.duckdb'}")
    METADATA.create_all(engine)
    engine.dispose()
    with duckdb.connect(tmp_path / "migrated.duckdb") as migrated, duckdb.connect(tmp_path / "declared.duckdb") as made:
        assert migrated.sql(COLUMNS).fetchall() == made.sql(COLUMNS).fetchall()
        for table in METADATA.sorted_tables:
            assert migrated.table(table.name).to_arrow_table().schema == arrow_schema(table)


def test_every_field_of_a_record_has_a_column():
    assert set(ROW_SCHEMA.names) == {*records.Record.__struct_fields__, "digest", "imported"}
    items = {"calls": records.Call, "searches": records.Search, "outcomes": records.ToolResult, "passes": records.Pass}
    for column, shape in items.items():
        assert set(ROW_SCHEMA.field(column).type.value_type.names) == set(shape.__struct_fields__)
