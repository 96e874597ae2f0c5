"""What the store holds, kept in memory so that a commit of new requests reads no table."""

import numpy as np
from numpy.typing import NDArray

from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.store.digests import Digests
from toolpin_collector.store.patches import Patcher
from toolpin_collector.tables import EXPORTED

_MOST_RECENT = 50_000
_IDS = "SELECT id FROM records UNION ALL SELECT request_id FROM records WHERE request_id <> id"
_LAST_IMPORT = f"SELECT greatest(0, {', '.join(f'(SELECT max(imported) FROM {each.name})' for each in EXPORTED)})"


class HashSet:
    """An exact set of 64-bit numbers at eight bytes each, an eighth of what a Python set takes."""

    def __init__(self, values: NDArray[np.int64]) -> None:
        self._sorted = np.sort(values)
        self._recent: set[int] = set()

    def among(self, candidates: set[int]) -> set[int]:
        found = candidates & self._recent
        if len(self._sorted):
            wanted = np.fromiter(candidates, np.int64, len(candidates))
            nearest = self._sorted.take(self._sorted.searchsorted(wanted), mode="clip")
            found.update(wanted[nearest == wanted].tolist())
        return found

    def update(self, values: set[int]) -> None:
        self._recent |= values
        if len(self._recent) > _MOST_RECENT:
            recent = np.sort(np.fromiter(self._recent, np.int64, len(self._recent)))
            self._sorted = np.insert(self._sorted, self._sorted.searchsorted(recent), recent)
            self._recent = set()


class Known:
    def __init__(self, connection: Connection) -> None:
        self.requests = HashSet(fetch(connection, _IDS)["id"].to_numpy())
        self.last_import: float = fetch(connection, _LAST_IMPORT)[0][0].as_py()
        self.patcher = Patcher()  # forgotten with the rest, since its bases may have been pruned or never committed
        self.digests = Digests(connection)
        self.catalogs: set[str] = set(fetch(connection, "SELECT id FROM catalogs")["id"].to_pylist())
        self.definitions: set[str] = set(fetch(connection, "SELECT id FROM definitions")["id"].to_pylist())
