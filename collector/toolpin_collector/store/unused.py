"""Deleting the tool lists and definitions that nothing uses any more."""

import time
from collections.abc import Collection
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, String, column, delete, func, select, text, union

from toolpin_collector import tables
from toolpin_collector.store.arrow import append_dicts
from toolpin_collector.store.connections import driver_of
from toolpin_collector.store.patches import read_catalogs
from toolpin_collector.store.sql_tables import CATALOGS, DEFINITIONS, DIGESTS, LISTINGS, RECORDS

_ARRIVING_SECONDS = 3600  # an import may send a list this long before the records that use it
_REFERENCES = (RECORDS.c.catalog, RECORDS.c.supplied, LISTINGS.c.catalog, CATALOGS.c.base)
_USED_CATALOGS = union(*(select(each).where(each.is_not(None)).correlate(None) for each in _REFERENCES))
_USED_DEFINITIONS = text(
    "SELECT id FROM (SELECT unnest(body ->> '$.entries[*].definition') AS id FROM catalogs) WHERE id IS NOT NULL"
).columns(column("id", String))


def delete_unused(connection: Connection, catalogs: ColumnElement[bool], definitions: ColumnElement[bool]) -> None:
    """Deletes only those that also meet the given conditions."""
    for _ in range(2):  # a base is unused only once its patches are gone
        connection.execute(delete(CATALOGS).where(catalogs, CATALOGS.c.id.not_in(_USED_CATALOGS)))
    connection.execute(delete(DIGESTS).where(DIGESTS.c.catalog.not_in(select(CATALOGS.c.id))))
    connection.execute(delete(DEFINITIONS).where(definitions, DEFINITIONS.c.id.not_in(_USED_DEFINITIONS)))


def forget_catalogs(connection: Connection, ids: Collection[str]) -> None:
    """Deletes these lists with their definitions, however lately they came, unless something still uses them."""
    theirs = _among(CATALOGS.c.id, ids)
    bases = _own_bases(connection, theirs)
    _unpack_patches(connection, bases)
    defined = set(connection.scalars(_USED_DEFINITIONS))
    settled = time.time() - _ARRIVING_SECONDS
    delete_unused(
        connection,
        theirs | _among(CATALOGS.c.id, bases) | (CATALOGS.c.imported < settled),
        _among(DEFINITIONS.c.id, defined) | (DEFINITIONS.c.imported < settled),
    )


def _among(key: ColumnElement[Any], values: Collection[str]) -> ColumnElement[bool]:
    """One parameter, since there can be a hundred thousand values."""
    return key.in_(select(func.unnest(func.from_json(msgspec.json.encode(list(values)).decode(), '["VARCHAR"]'))))


def _own_bases(connection: Connection, theirs: ColumnElement[bool]) -> list[str]:
    """A base holds the tools of the one agent that it was made for, who has sent every list that is a patch on it."""
    only_theirs = theirs & CATALOGS.c.id.not_in(_USED_CATALOGS)
    patches = select(CATALOGS.c.base).where(CATALOGS.c.base.is_not(None)).group_by(CATALOGS.c.base)
    return list(connection.scalars(patches.having(func.bool_and(theirs) | func.bool_or(only_theirs))))


def _unpack_patches(connection: Connection, bases: list[str]) -> None:
    """A list that another agent uses too is written out whole, so that its base can go."""
    needed = _among(CATALOGS.c.base, bases) & CATALOGS.c.id.in_(_USED_CATALOGS)
    rows = [dict(row) for row in connection.execute(select(CATALOGS).where(needed)).mappings()]
    if not rows:
        return
    # An export that has yet to take one of these patches must find what replaces it.
    imported = {"imported": connection.scalar(select(func.max(CATALOGS.c.imported)))}
    rows += map(dict, connection.execute(select(CATALOGS).where(_among(CATALOGS.c.id, bases))).mappings())
    catalogs, definitions = read_catalogs(rows)
    connection.execute(delete(CATALOGS).where(needed))
    for key in connection.scalars(select(DEFINITIONS.c.id).where(_among(DEFINITIONS.c.id, definitions))):
        del definitions[key]
    for table, items in ((tables.CATALOGS, catalogs), (tables.DEFINITIONS, definitions)):
        bodies = [{"id": key, "body": msgspec.json.encode(item).decode(), **imported} for key, item in items.items()]
        append_dicts(driver_of(connection), table, bodies)
