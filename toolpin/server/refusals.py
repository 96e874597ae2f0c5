"""Saying no: a page for a person, and JSON for a program."""

from collections.abc import Mapping
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Scope

from toolpin.views.pages.html import html, own_address
from toolpin_collector.ingest.answers import answer

_FOR_PROGRAMS = ("/v1/", "/metrics", "/healthz", "/readyz", "/openapi.json")


def refuse(
    scope: Scope, detail: str, status: int, headers: Mapping[str, str] | None = None, can_confirm: bool = False
) -> Response:
    """With `can_confirm`, the page links to its own address, which is allowed when the visitor follows it from here."""
    path = scope["path"]
    is_read = scope.get("method") == "GET" or "text/html" in Headers(scope=scope).get("accept", "")
    if path.startswith(_FOR_PROGRAMS) or not is_read:
        return answer({"detail": detail}, status, dict(headers or {}))
    title, home = HTTPStatus(status).phrase.capitalize(), "../" * (path.count("/") - 1)
    values = {"title": title, "why": detail, "home": home, "can_confirm": can_confirm, "status": status}
    return html("error", status, headers, **values, back=_page_before(scope), is_form=scope.get("method") == "POST")


def _page_before(scope: Scope) -> str | None:
    """The page with the form or link that led here, unless that is on another site."""
    headers = Headers(scope=scope)
    before = headers.get("referer", "")
    is_own = headers.get("sec-fetch-site") == "same-origin" or f"//{headers.get('host')}/" in before
    return own_address(before) if before and is_own else None
