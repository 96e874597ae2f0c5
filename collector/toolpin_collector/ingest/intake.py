"""The path that every ingest route shares: receive, inflate, read, commit."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec
from starlette.requests import Request

from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.errors import UserError
from toolpin_collector.ingest.bodies import Uploads, inflate
from toolpin_collector.ingest.committer import Committer
from toolpin_collector.ingest.faults import log_fault
from toolpin_collector.ingest.limits import MAX_BODY_OBJECTS, RETRY_AFTER_SECONDS, Refusal
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store.writing import Written

Read = Callable[[bytes, ReadOptions], Batch]
_EXPORTER_PREFIX = "x"


class Receipt(Ingest):
    """The answer to a sender. `unknown_catalogs` are the digests whose tools the exporter should send again."""

    unknown_catalogs: list[str] = []  # noqa: RUF012  msgspec copies the default.
    detail: str | msgspec.UnsetType = msgspec.UNSET  # only when nothing could be read


class Intake:
    def __init__(self, committer: Committer, options: ReadOptions) -> None:
        self.committer = committer
        self.options = options
        self._uploads = Uploads()
        committer.open_requests = lambda: self._uploads.open_requests
        # More threads would not parse faster, and each can hold an inflated body.
        # With two, a small body need not wait for a large one.
        self._readers = ThreadPoolExecutor(2, "reader")

    async def receive(self, request: Request, read: Read, most_objects: int = MAX_BODY_OBJECTS) -> Receipt:
        """Returns after the commit, or raises `Refusal`. `read` may raise `Refusal` or `UserError` for a whole body."""
        try:
            async with self._uploads.body_of(request) as body:
                reading = self._readers.submit(self._read_and_submit, body, read, most_objects)
                commit = await asyncio.wrap_future(reading)
                written = await asyncio.wrap_future(commit)
        except Refusal as refusal:
            if refusal.status not in RETRY_AFTER_SECONDS:
                self.committer.count_rejections(1)
            raise
        digests = [key[1:] for key in sorted(written.missing_catalogs) if key.startswith(_EXPORTER_PREFIX)]
        return Receipt(**msgspec.structs.asdict(written.ingest), unknown_catalogs=digests)

    async def discard(self, request: Request) -> None:
        """Receives a body within the limits, and neither inflates nor keeps it."""
        async with self._uploads.body_of(request):
            return

    def _read_and_submit(self, body: bytes, read: Read, most_objects: int) -> Future[Written]:
        try:
            return self.committer.submit(read(inflate(body, most_objects), self.options))
        except Refusal:
            raise
        except UserError as error:
            raise Refusal(400, str(error)) from None
        except RecursionError:
            raise Refusal(400, "The body is past the limit on nesting.") from None
        except MemoryError:
            raise Refusal(413, "The body needs more memory than the collector has: send smaller batches.") from None
        except Exception as error:
            log_fault("reading a body", error)
            raise Refusal(400, "The body could not be read: see the server's log.") from None
