"""Answering a request that ran into a bug in toolpin."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toolpin.server.refusals import refuse
from toolpin_collector.ingest.faults import log_fault

_DETAIL = "toolpin ran into a bug of its own (see the server's log). Traffic is still being stored."
_RETRY_AFTER = "300"  # longer than commands wait, so that they report it at once


class Faults:
    """Starlette's own handler raises the exception again, and uvicorn would then log its message."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        begun = False

        async def watched(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            await self._app(scope, receive, watched)
        except Exception as error:
            log_fault("answering a request", error)
            if not begun:
                await refuse(scope, _DETAIL, 503, {"Retry-After": _RETRY_AFTER})(scope, receive, send)
