"""What the remote backend and the server's routes agree on, beyond the result itself."""

from msgspec import Struct

BACKUP_TYPE = "application/vnd.duckdb"
EXPORT_TYPE = "application/x-tar"


class Pruned(Struct, frozen=True):
    deleted: int


class Agents(Struct, frozen=True):
    agents: list[str]
