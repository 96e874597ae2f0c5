"""Filling a page's template."""

from collections.abc import Mapping
from functools import cache
from urllib.parse import urlencode, urlsplit

from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.responses import HTMLResponse, Response

from toolpin.rollouts.rollout import DEFAULT_SHARE
from toolpin.views.report.rendering import environment

# In another site's frame, a click could be steered onto a button here.
_HEADERS = {"Content-Security-Policy": "frame-ancestors 'self'", "X-Content-Type-Options": "nosniff"}
_WITH_STATE = ("agent", "tools", "tool", "session")


def html(name: str, status: int = 200, headers: Mapping[str, str] | None = None, /, **values: object) -> Response:
    page = _environment().get_template(f"{name}.html").render(values, page=name)
    return HTMLResponse(page, status, {**_HEADERS, **(headers or {})})


def link(page: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{page}?{given}" if given else page


def own_address(url: str) -> str:
    """The page that `url` shows, as a relative address. Whatever a visitor gave, it leads to no other site."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "./"
    page = parts.path.rpartition("/")[2]
    return (page if page in _WITH_STATE else "./") + (f"?{parts.query}" if parts.query else "")


@cache
def _environment() -> Environment:
    loaders = [PackageLoader(package) for package in ("toolpin.views.pages", "toolpin.views.report")]
    pages = environment("html").overlay(loader=ChoiceLoader(loaders))
    pages.globals = {**pages.globals, "link": link, "DEFAULT_PERCENT": round(DEFAULT_SHARE * 100)}
    return pages
