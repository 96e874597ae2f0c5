"""Closing connections that never finish their headers. uvicorn itself would wait, and buffer, without end."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from toolpin_collector.ingest import limits


class BoundedHeaders(HttpToolsProtocol):
    _header_timer: asyncio.TimerHandle | None = None
    _header_bytes = 0
    _in_headers = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # Any byte stops uvicorn's timer for idle connections, also one that begins no request.
        if self.cycle is None or self.cycle.response_complete:
            self._start_waiting()
        if self._in_headers:
            self._header_bytes += len(data)
            if self._header_bytes > limits.MAX_HEADER_BYTES:
                self.transport.close()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._in_headers, self._header_bytes = True, 0

    def on_headers_complete(self) -> None:
        self._in_headers = False
        self._stop_waiting()
        super().on_headers_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def _start_waiting(self) -> None:
        if self._header_timer is None:
            self._header_timer = self.loop.call_later(limits.MAX_HEADER_SECONDS, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._header_timer:
            self._header_timer.cancel()
        self._header_timer = None
