"""What the remote backend and the server's routes agree on, beyond the result itself."""

from msgspec import Struct

# Deleting takes both tokens: the read token sits in browsers and Prometheus, and the ingest token in every agent.
INGEST_TOKEN_HEADER = "X-Toolpin-Ingest-Token"


class Pruned(Struct, frozen=True):
    deleted: int
