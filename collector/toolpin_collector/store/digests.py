"""Which tool list each sender means by its own name for one.

A record whose list has not come yet gets a stand-in id that no other agent shares. The list is copied to that id when
it comes, so no stored record has to change.
"""

from collections import defaultdict

import xxhash
from msgspec.structs import replace

from toolpin_collector.batch import ANY_AGENT, Batch
from toolpin_collector.readers.digests import CONTENT_ID
from toolpin_collector.records import Listing, Record
from toolpin_collector.store.arrow import append_dicts, fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.tables import DIGESTS

_AWAITED = """
    SELECT id FROM (SELECT catalog AS id FROM records UNION SELECT supplied FROM records)
    ANTI JOIN catalogs USING (id) WHERE contains(id, '@')
"""
_COPY = """
    INSERT INTO catalogs SELECT * REPLACE ($stand_in AS id, $now AS imported) FROM catalogs WHERE id = $catalog LIMIT 1
"""


class Digests:
    def __init__(self, connection: Connection) -> None:
        stored = fetch(connection, "SELECT agent, name, catalog FROM digests ORDER BY imported").to_pylist()
        self._catalogs = {(row["agent"], row["name"]): row["catalog"] for row in stored}
        self._unsaved: dict[tuple[str, str], str] = {}
        self._awaited: defaultdict[str, set[str]] = defaultdict(set)  # stand-ins, by the sender's name
        for stand_in in fetch(connection, _AWAITED)["id"].to_pylist():
            self._awaited[name_in(stand_in)].add(stand_in)

    def resolve(self, batch: Batch, stored: set[str]) -> Batch:
        """The batch with ids in place of senders' names. Its own digests then hold for the batches after it."""
        wanted = {(each.agent, key) for each in batch.records for key in (each.catalog, each.supplied) if key}
        wanted.update((ANY_AGENT, each.catalog) for each in batch.listings)
        ids = {(agent, key): self._id(batch, agent, key, stored) for agent, key in wanted if key not in batch.catalogs}
        ids = {(agent, key): found for (agent, key), found in ids.items() if found != key}
        new = {key: catalog for key, catalog in batch.digests.items() if self._catalogs.get(key) != catalog}
        self._catalogs |= new
        self._unsaved |= new
        if not ids:
            return batch
        listings = [Listing(each.server, ids.get((ANY_AGENT, each.catalog), each.catalog)) for each in batch.listings]
        return replace(batch, records=[_with_ids(record, ids) for record in batch.records], listings=listings)

    def save(self, connection: Connection, stored: set[str], now: float) -> None:
        """Call it once the lists are stored. It adds to `stored` the stand-ins that it fills."""
        rows = []
        for (agent, name), catalog in self._unsaved.items():
            rows.append({"agent": agent, "name": name, "catalog": catalog, "imported": now})
            awaited = self._awaited.get(name, set()) if catalog in stored else set()
            for stand_in in [each for each in awaited if agent == ANY_AGENT or each == _stand_in(agent, name)]:
                fetch(connection, _COPY, stand_in=stand_in, now=now, catalog=catalog)
                stored.add(stand_in)
                awaited.remove(stand_in)
        if rows:
            append_dicts(connection, DIGESTS, rows)
            self._unsaved = {}

    def _id(self, batch: Batch, agent: str, name: str, stored: set[str]) -> str:
        for owner in (agent, ANY_AGENT):
            if found := self._catalogs.get((owner, name)) or batch.digests.get((owner, name)):
                return found
        if CONTENT_ID.fullmatch(name):
            return name
        if (stand_in := _stand_in(agent, name)) not in stored:
            self._awaited[name].add(stand_in)
        return stand_in


def name_in(key: str) -> str:
    """The sender's name in a stand-in. Any other id is its own name."""
    return key.rpartition("@")[0] or key


def _stand_in(agent: str, name: str) -> str:
    return f"{name}@{xxhash.xxh3_64_hexdigest(agent.encode())}"


def _with_ids(record: Record, ids: dict[tuple[str, str], str]) -> Record:
    catalog, supplied = (key and ids.get((record.agent, key), key) for key in (record.catalog, record.supplied))
    return replace(record, catalog=catalog, supplied=supplied)
