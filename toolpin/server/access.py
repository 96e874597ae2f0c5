"""Who may send, read, scrape and administer."""

import base64
import hmac
import socket
from collections.abc import Callable, Mapping
from typing import get_args
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from toolpin.server.cross_site import is_forged
from toolpin.server.refusals import refuse
from toolpin.settings import Role, Settings, check_no_empty_token
from toolpin_collector.errors import UserError
from toolpin_collector.loopback import address_in, is_loopback

SENDING_ROUTES = (
    "/v1/exchanges",
    "/v1/outcomes",
    "/v1/records",
    "/v1/traces",
    "/v1/logs",
    "/v1/metrics",
    "/v1/litellm",
)
_AGENTS_ROUTES = (*SENDING_ROUTES, "/v1/assignments")
OPEN_ROUTES = ("/healthz", "/readyz")
_ANALYSING_ROUTES = ("/v1/analyses", "/analyse")
_ADMINISTRATORS_GET = ("/v1/backup", "/v1/export", "/sign-in")

Tokens = Mapping[Role, list[bytes]]


def read_tokens(settings: Settings) -> Tokens:
    return {role: settings.tokens(role) for role in get_args(Role)}


def check_binding(settings: Settings) -> None:
    check_no_empty_token()
    tokens = read_tokens(settings)
    if not (is_loopback(settings.host) or (tokens["ingest"] and tokens["read"]) or settings.allow_unauthenticated):
        raise UserError(
            f"Listening on {settings.host or 'every address'} lets other machines in: set both TOOLPIN_INGEST_TOKEN "
            "and TOOLPIN_READ_TOKEN, or pass --allow-unauthenticated."
        )


def _roles(method: str, path: str, tokens: Tokens) -> tuple[Role, ...]:
    """The roles whose tokens open a route, starting with the one it is meant for. A new route is closed."""
    if path in SENDING_ROUTES:
        return ("ingest",)
    if path == "/v1/assignments":
        return ("ingest", "read", "admin")
    if path == "/metrics" and tokens["metrics"]:
        return ("metrics", "read", "admin")
    changes = method not in ("GET", "HEAD") and path not in _ANALYSING_ROUTES
    return ("admin",) if changes or path in _ADMINISTRATORS_GET else ("read", "admin")


def _is_closed(role: Role, tokens: Tokens) -> bool:
    """Whoever sets any token expects that strangers cannot change or download the store."""
    return any(tokens.values()) if role == "admin" else bool(tokens[role])


def may_administer(request: Request) -> bool:
    """Whether this visitor's forms would be accepted, so that a page offers no others."""
    return bool(request.state.may_administer)


class Access:
    """`tokens` gives those now valid, which change when they are rotated.

    A demo listens where real agents send by default. It turns them away, so that they keep their traffic and setups.
    """

    def __init__(self, app: ASGIApp, settings: Settings, tokens: Callable[[], Tokens], is_demo: bool) -> None:
        self._app = app
        self._is_demo = is_demo
        self._tokens = tokens
        self._exposed = not is_loopback(settings.host)
        self._public = urlsplit(settings.public_url or "")
        self._names = {name.lower() for name in (*settings.allowed_hosts, self._public.hostname) if name}
        if self._exposed:
            self._names |= {settings.host.lower(), socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        path, headers = scope["path"].rstrip("/"), Headers(scope=scope)
        if path in OPEN_ROUTES:
            return None
        if self._is_demo and path in _AGENTS_ROUTES:
            detail = "This is `toolpin demo --serve`, which keeps nothing: stop it and run `toolpin serve`."
            return refuse(scope, detail, 503, {"Retry-After": "120"})
        tokens = self._tokens()
        roles = _roles(scope.get("method", "GET"), path, tokens)
        role, (scheme, presented) = roles[0], _credentials(headers)
        closed = _is_closed(role, tokens)
        if closed and not tokens[role]:
            return _forbidden(scope, "This needs the admin token, and the server has none: set TOOLPIN_ADMIN_TOKEN.")
        if closed and not any(_matches(presented, tokens[each]) for each in roles):
            challenge = {"WWW-Authenticate": "Bearer" if role == "ingest" else 'Basic realm="toolpin", charset="UTF-8"'}
            return refuse(scope, f"This needs the {role} token (TOOLPIN_{role.upper()}_TOKEN).", 401, challenge)
        if not closed and not self._is_own(headers.get("host", "")):
            return _forbidden(
                scope, "Without tokens, a foreign Host is refused: set tokens, or list it in allowed_hosts."
            )
        request = Request(scope)
        # A browser adds a remembered password to another site's requests, but never a bearer token.
        if not (closed and scheme == "bearer") and is_forged(request, self._public.netloc):
            detail = "A request from another site or a foreign Origin is refused unless it has a bearer token."
            return refuse(scope, detail, 403, can_confirm=request.method == "GET")
        request.state.may_administer = not _is_closed("admin", tokens) or _matches(presented, tokens["admin"])
        return None

    def _is_own(self, host_header: str) -> bool:
        """Another site can point a name of its own at this server, but not an address."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        return name in self._names or is_loopback(name) or (self._exposed and address_in(name) is not None)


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
