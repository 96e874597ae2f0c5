"""What a page of another site may make a visitor's browser ask for: it may link to a page, and start no work."""

from urllib.parse import urlsplit

from starlette.requests import Request

# With one of these, a page runs an analysis in place of showing the last one.
_ANALYSING_PARAMETERS = frozenset({"since", "strategy"})


def is_forged(request: Request, public_host: str) -> bool:
    own = {request.headers.get("host", "").lower(), public_host.lower()} - {""}
    if "origin" in request.headers and _host_in(request.headers["origin"]) not in own:
        return True
    return _comes_from_elsewhere(request, own) and not _only_shows_a_page(request)


def _comes_from_elsewhere(request: Request, own: set[str]) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers send that header only over HTTPS and to loopback.
    return "referer" in request.headers and _host_in(request.headers["referer"]) not in own


def _only_shows_a_page(request: Request) -> bool:
    if request.method not in ("GET", "HEAD") or request.scope["path"].startswith("/v1/"):
        return False
    return not any(value for name, value in request.query_params.multi_items() if name in _ANALYSING_PARAMETERS)


def _host_in(url: str) -> str:
    try:
        return urlsplit(url).netloc.lower()
    except ValueError:
        return ""
