"""Starting and stopping the server."""

import logging
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing

import pyarrow as pa
import uvicorn

from toolpin.progress import working
from toolpin.server.access import check_binding
from toolpin.server.app import create_app
from toolpin.server.connections import BoundedHeaders
from toolpin.server.logs import start_logging
from toolpin.server.service import Service
from toolpin.settings import Settings
from toolpin_collector.errors import UserError
from toolpin_collector.scratch import clear_abandoned
from toolpin_collector.store import Store

_log = logging.getLogger("toolpin")
_GRACE_SECONDS = 20


def serve(
    settings: Settings,
    generated: bool = False,
    on_start: Callable[[Service], None] | None = None,
    load: Callable[[], Settings] | None = None,
) -> None:
    """Runs until SIGTERM or Ctrl-C. `on_start` runs before the first request, and `load` when the settings change."""
    check_binding(settings)
    start_logging(settings.log_format)
    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's own pool holds on to more between analyses
    clear_abandoned(settings.db.parent)
    with _listen(settings) as listener, ExitStack() as stack:
        with working("Opening the store"):  # After an upgrade, this migrates it.
            store = stack.enter_context(Store(settings.db, serving=True))
            service = stack.enter_context(closing(Service(store, settings, generated, load)))
        server = _http_server(service)
        if on_start:
            on_start(service)
        service.start()
        _log.info("Serving %s at %s", settings.db, _url(listener))
        server.run([listener])
    _log.info("Stopped.")


def _http_server(service: Service) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(service),
        lifespan="off",
        http=BoundedHeaders,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than senders keep an idle connection, so it is they who close it
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again when it is done, which by default would end the process with the store open.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    return server


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except (OSError, TypeError) as error:
        place = f"{settings.host} port {settings.port}"
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UserError(f"Cannot listen on {place} ({cause}): choose another with --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
