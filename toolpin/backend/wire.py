"""What the remote backend and the server's routes agree on, beyond the result itself."""

from msgspec import Struct

# With no admin token, deleting takes two: the read token sits in browsers, and the ingest token in every agent.
INGEST_TOKEN_HEADER = "X-Toolpin-Ingest-Token"
BACKUP_TYPE = "application/vnd.duckdb"
EXPORT_TYPE = "application/x-tar"


class Pruned(Struct, frozen=True):
    deleted: int


class Agents(Struct, frozen=True):
    agents: list[str]
