"""Who may send, read, scrape and administer."""

import base64
import hmac
import ipaddress
import socket
from collections.abc import Callable, Mapping
from typing import get_args
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from toolpin.backend.wire import INGEST_TOKEN_HEADER
from toolpin.server.refusals import refuse
from toolpin.settings import Role, Settings
from toolpin_collector.errors import UserError

SENDING_ROUTES = ("/v1/exchanges", "/v1/outcomes", "/v1/records", "/v1/traces", "/v1/logs", "/v1/litellm")
OPEN_ROUTES = ("/healthz", "/readyz")
_ANALYSING_ROUTES = ("/v1/analyses", "/analyse")
_DOWNLOADING_ROUTES = ("/v1/backup", "/v1/export")
_REWRITING_ROUTES = ("/v1/prune", "/v1/agents", "/v1/agents/rename")

Tokens = Mapping[Role, list[bytes]]


def read_tokens(settings: Settings) -> Tokens:
    return {role: settings.tokens(role) for role in get_args(Role)}


def check_binding(settings: Settings) -> None:
    tokens = read_tokens(settings)
    if not (_is_loopback(settings.host) or (tokens["ingest"] and tokens["read"]) or settings.allow_unauthenticated):
        raise UserError(
            f"Listening on {settings.host or 'every address'} lets other machines in: set both TOOLPIN_INGEST_TOKEN "
            "and TOOLPIN_READ_TOKEN, or pass --allow-unauthenticated."
        )


def _roles(method: str, path: str, tokens: Tokens) -> tuple[Role, ...]:
    """Those whose tokens open a route. It is open to all if the first has none. A new route is closed by default."""
    if path in SENDING_ROUTES:
        return ("ingest",)
    if path == "/v1/assignments":
        return ("ingest", "read", "admin")
    if path == "/metrics" and tokens["metrics"]:
        return ("metrics", "read", "admin")
    changes = method not in ("GET", "HEAD") and path not in _ANALYSING_ROUTES
    return ("admin",) if tokens["admin"] and (changes or path in _DOWNLOADING_ROUTES) else ("read", "admin")


class Access:
    """`tokens` gives those now valid, which change when they are rotated."""

    def __init__(self, app: ASGIApp, settings: Settings, tokens: Callable[[], Tokens]) -> None:
        self._app = app
        self._tokens = tokens
        self._exposed = not _is_loopback(settings.host)
        self._public = urlsplit(settings.public_url or "")
        self._names = {name.lower() for name in (*settings.allowed_hosts, self._public.hostname) if name}
        if self._exposed:
            self._names |= {settings.host.lower(), socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if "path" in scope else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        path, headers = scope["path"].rstrip("/"), Headers(scope=scope)
        if path in OPEN_ROUTES:
            return None
        tokens = self._tokens()
        roles = _roles(scope.get("method", "GET"), path, tokens)
        role, (scheme, presented) = roles[0], _credentials(headers)
        closed = bool(tokens[role])
        if closed and not any(_matches(presented, tokens[each]) for each in roles):
            challenge = {"WWW-Authenticate": "Bearer" if role == "ingest" else 'Basic realm="toolpin", charset="UTF-8"'}
            return refuse(scope, f"This needs the {role} token (TOOLPIN_{role.upper()}_TOKEN).", 401, challenge)
        if not closed and not self._is_own(headers.get("host", "")):
            return _forbidden(
                scope, "Without tokens, a foreign Host is refused: set tokens, or list it in allowed_hosts."
            )
        # A browser adds a remembered password to another site's requests, but never a bearer token.
        if not (closed and scheme == "bearer") and self._is_cross_site(scope["method"], headers):
            return _forbidden(scope, "A request with a foreign Origin is refused unless it has a bearer token.")
        second = tokens["ingest"] if path in _REWRITING_ROUTES and role != "admin" else None
        if second and not _matches(headers.get(INGEST_TOKEN_HEADER, "").encode("latin-1"), second):
            return _forbidden(
                scope,
                f"Changing stored traffic needs the ingest token too (TOOLPIN_INGEST_TOKEN, in {INGEST_TOKEN_HEADER}).",
            )
        return None

    def _is_cross_site(self, method: str, headers: Headers) -> bool:
        if method not in ("GET", "HEAD") and headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return True
        own = (headers.get("host", "").lower(), self._public.netloc.lower() or None)
        return "origin" in headers and headers["origin"].partition("://")[2].lower() not in own

    def _is_own(self, host_header: str) -> bool:
        """Another site can point a name of its own at this server, but not an address."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        return name in self._names or _is_loopback(name) or (self._exposed and _address(name) is not None)


def _forbidden(scope: Scope, detail: str) -> Response:
    return refuse(scope, detail, 403)


def _credentials(headers: Headers) -> tuple[str, bytes]:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return scheme.lower(), value.strip().encode("latin-1")
    try:
        return "basic", base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return "basic", b""


def _matches(presented: bytes, tokens: list[bytes]) -> bool:
    return any(hmac.compare_digest(presented, token) for token in tokens)


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return host.lower() == "localhost" if address is None else address.is_loopback
