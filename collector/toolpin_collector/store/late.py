"""When the traffic that was stored lately took place."""

from typing import NamedTuple

from toolpin_collector.plausible import START
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Database
from toolpin_collector.tables import RECORDS

_BY_HOUR = f"""
    SELECT min(began) AS first, max(began) AS last, max(imported) AS imported
    FROM (SELECT coalesce({START}, imported) AS began, imported FROM {RECORDS.name} WHERE imported > $after)
    GROUP BY floor(began / 3600)
"""


class Stretch(NamedTuple):
    """Up to an hour of traffic, and when the last of it was stored. Times are epoch seconds."""

    first: float
    last: float
    imported: float


def stored_after(database: Database, after: float) -> list[Stretch]:
    with database.transaction() as connection:
        return [Stretch(**row) for row in fetch(connection, _BY_HOUR, after=after).to_pylist()]
