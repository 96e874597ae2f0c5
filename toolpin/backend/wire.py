"""What the remote backend and the server's routes agree on, beyond the result itself."""

from msgspec import Struct

# Deleting takes both tokens: the read token sits in browsers and Prometheus, and the ingest token in every agent.
INGEST_TOKEN_HEADER = "X-Toolpin-Ingest-Token"
BACKUP_TYPE = "application/vnd.duckdb"
EXPORT_TYPE = "application/x-tar"


class Pruned(Struct, frozen=True):
    deleted: int
