"""Links from a report or a message to the server's pages."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

from toolpin.views.subjects import Subject
from toolpin.views.words.changes import anchor


def address_on(server: str, page: str, /, **query: object) -> str:
    return f"{server.rstrip('/')}/{page}?{urlencode({name: value for name, value in query.items() if value})}"


def pages_on(server: str | None) -> Callable[[Subject], str] | None:
    return partial(_page_of, server) if server else None


def _page_of(server: str, subject: Subject) -> str:
    page = address_on(server, "agent", name=subject.agent.agent, cohort=subject.cohort_name)
    return f"{page}&section=changes#{anchor(subject.change)}" if subject.change else page
