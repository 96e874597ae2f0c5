"""What one read yields and one commit stores, and the account of it that users get."""

import msgspec
from msgspec import Struct

from toolpin_collector.records import Catalog, Definition, Listing, Record

ANY_AGENT = ""
MAX_LISTED_REJECTIONS = 1000
_LONGEST_REASON = 400  # a reason can quote a value


class Rejection(Struct, frozen=True, omit_defaults=True):
    where: str
    reason: str
    kept: bool = False  # only a part was left out, such as a label


class Ingest(Struct):
    """`accepted` and `duplicates` count model requests. `skipped` counts input that is no model request."""

    accepted: int = 0
    duplicates: int = 0
    rejected: list[Rejection] = []
    skipped: int = 0
    skipped_files: int = 0
    outcomes: int = 0
    unlisted_rejections: int = 0  # those that `rejected` has no room for

    @property
    def rejections(self) -> int:
        return len(self.rejected) + self.unlisted_rejections

    def shorten(self) -> None:
        self.unlisted_rejections += len(self.rejected[MAX_LISTED_REJECTIONS:])
        self.rejected = self.rejected[:MAX_LISTED_REJECTIONS]

    @property
    def stored(self) -> bool:
        return bool(self.accepted or self.duplicates or self.outcomes)

    def add(self, other: "Ingest") -> None:
        self.accepted += other.accepted
        self.duplicates += other.duplicates
        self.rejected += other.rejected
        self.skipped += other.skipped
        self.skipped_files += other.skipped_files
        self.outcomes += other.outcomes
        self.unlisted_rejections += other.unlisted_rejections
        self.shorten()


class Batch(Struct, omit_defaults=True):
    records: list[Record] = []
    catalogs: dict[str, Catalog] = {}
    definitions: dict[str, Definition] = {}
    listings: list[Listing] = []
    digests: dict[tuple[str, str], str] = {}  # the id of a catalog, by an agent and its own name for the catalog
    rejected: list[Rejection] = []
    skipped: int = 0
    skipped_files: int = 0

    def add(self, record: Record) -> None:
        """Raises `msgspec.ValidationError`, naming the field, for a value past the limits in `records`."""
        self.records.append(_RECORD.decode(msgspec.json.encode(record)))

    def add_catalog(self, catalog: Catalog, definitions: list[Definition]) -> str:
        if catalog.id not in self.catalogs:
            checked = msgspec.json.decode(msgspec.json.encode((catalog, definitions)), type=_CATALOG)
            self.catalogs[catalog.id] = checked[0]
            self.definitions.update((definition.id, definition) for definition in checked[1])
        return catalog.id

    def catalog_named(self, agent: str, name: str) -> str | None:
        return self.digests.get((agent, name)) or self.digests.get((ANY_AGENT, name))

    def extend(self, other: "Batch") -> None:
        self.records += other.records
        self.catalogs |= other.catalogs
        self.definitions |= other.definitions
        self.listings += other.listings
        self.digests |= other.digests
        self.rejected += other.rejected
        self.skipped += other.skipped
        self.skipped_files += other.skipped_files

    def reject(self, where: str, reason: str) -> None:
        self.rejected.append(Rejection(where, reason[:_LONGEST_REASON]))

    def reject_part(self, where: str, reason: str) -> None:
        self.rejected.append(
            Rejection(where, f"{reason[:_LONGEST_REASON]}, so it is left out and the rest is kept", kept=True)
        )


_RECORD = msgspec.json.Decoder(Record)
_CATALOG = tuple[Catalog, list[Definition]]
