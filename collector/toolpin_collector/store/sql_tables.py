"""The tables as SQLAlchemy's statements need them. It is slow to load, and an analysis of logs runs none of those."""

from typing import Any

import pyarrow as pa
from sqlalchemy import BigInteger, Boolean, Column, Double, LargeBinary, MetaData, String, Table
from sqlalchemy.types import NullType, TypeEngine

from toolpin_collector import tables

_METADATA = MetaData()
_SCALARS: dict[pa.DataType, TypeEngine[Any]] = {
    pa.string(): String(),
    pa.binary(): LargeBinary(),
    pa.bool_(): Boolean(),
    pa.float64(): Double(),
    pa.int64(): BigInteger(),
}


def _for_statements(table: tables.Table) -> Table:
    columns = (Column(field.name, _SCALARS.get(field.type, NullType())) for field in table.schema)
    return Table(table.name, _METADATA, *columns)


RECORDS = _for_statements(tables.RECORDS)
CATALOGS = _for_statements(tables.CATALOGS)
DEFINITIONS = _for_statements(tables.DEFINITIONS)
LISTINGS = _for_statements(tables.LISTINGS)
DIGESTS = _for_statements(tables.DIGESTS)
DOCUMENTS = _for_statements(tables.DOCUMENTS)
CHANGES = _for_statements(tables.CHANGES)
