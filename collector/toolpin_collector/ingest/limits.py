"""How much the collector takes, and how it says no. The limits on one record are in `records`."""

MIB = 2**20
MAX_BODY_BYTES = 32 * MIB
MAX_INFLATED_BYTES = 64 * MIB
MAX_BODY_RECORDS = 50_000
MAX_BODY_OBJECTS = 2_000_000
MAX_OTLP_OBJECTS = 4_000_000  # more than real attributes can fit in the largest body
MAX_ENTRY_WEIGHT = 48 * MIB  # as `readers.weight` estimates it
MAX_UPLOAD_SECONDS = 60
MAX_HEADER_BYTES = MIB
MAX_HEADER_SECONDS = 10

MAX_OPEN_REQUESTS = 256
MAX_OPEN_BYTES = 128 * MIB
MAX_QUEUED_RECORDS = 100_000
RETRY_AFTER_SECONDS = {429: 1, 503: 5}


class Refusal(Exception):
    """A whole request is turned away. The message names the cause and never quotes the body."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(RETRY_AFTER_SECONDS[self.status])} if self.status in RETRY_AFTER_SECONDS else {}


def too_many(limit: int, what: str) -> Refusal:
    return Refusal(413, f"The body is over the limit of {limit:,} {what}: send smaller batches.")


def too_heavy(what: str) -> Refusal:
    return Refusal(413, f"{what} would take over {MAX_ENTRY_WEIGHT // MIB} MiB of memory to read, which is the limit.")


def overloaded(what: str) -> Refusal:
    return Refusal(429, f"The collector is at its limit of {what}: send this again shortly.")
