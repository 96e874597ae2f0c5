"""The fleet: what to do, and every agent in a table to search and sort."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from toolpin.views.pages.html import link
from toolpin.views.pages.site import Since, Site
from toolpin.views.report import Report
from toolpin.views.subjects import Subject, fleet_rows
from toolpin.views.words import advice
from toolpin_analysis.model.figure import Figure

_ROWS_A_PAGE = 100
_PATIENCE_SECONDS = 10
Sort = Literal["gain", "name", "tools", "sessions", "definition_tokens", "cost_usd", "search_seconds"]


def add_routes(pages: APIRouter, site: Site) -> None:
    service = site.service

    @pages.get("/")
    def fleet(
        request: Request,
        since: Since = None,
        team: str = "",
        q: str = "",
        sort: Sort = "gain",
        reverse: bool = False,
        page: Annotated[int, Query(ge=1)] = 1,
    ) -> Response:
        everyone = site.report(since)
        if not (everyone.agents or everyone.older or since):
            address = service.settings.public_url or str(request.base_url)
            stored = service.store.reader.extent() is not None
            return site.page("empty", everyone, address=address.rstrip("/"), stored=stored)
        teams = sorted({*everyone.teams, *(agent.team for agent in everyone.older if agent.team)})
        if team and team not in teams and not since:
            raise HTTPException(404, f"No agent with traffic belongs to the team “{team}”.")
        report = _matching(everyone, team, q.strip())
        rows = sorted(fleet_rows(report.agents), key=_key(sort))[:: -1 if reverse else 1]
        last = max(ceil(len(rows) / _ROWS_A_PAGE), 1)
        number = min(page, last)
        return site.page(
            "fleet",
            report,
            since,
            teams=teams,
            periods=_periods(service.settings.window_days),
            asked={"q": q.strip(), "team": team, "sort": sort if sort != "gain" else None, "reverse": reverse or None},
            rows=rows[(number - 1) * _ROWS_A_PAGE : number * _ROWS_A_PAGE],
            number=number,
            last=last,
        )

    @pages.post("/analyse")
    def analyze_now(
        agent: Annotated[str, Form()] = "", since: Annotated[str, Form()] = "", team: Annotated[str, Form()] = ""
    ) -> Response:
        service.analyze_soon(_PATIENCE_SECONDS)
        back = link("agent", name=agent, since=since) if agent else link("./", since=since, team=team)
        return RedirectResponse(back, 303)


def _matching(report: Report, team: str, words: str) -> Report:
    def is_wanted(agent: str, its_team: str | None) -> bool:
        return team in ("", its_team) and words.casefold() in f"{agent} {its_team or ''}".casefold()

    return report.narrowed(is_wanted, team or None)


def _key(sort: Sort) -> Callable[[Subject], tuple[bool, float | str]]:
    """The largest first, and the unknown last. The rows come in order of gain."""

    def key(row: Subject) -> tuple[bool, float | str]:
        if sort == "name":
            return False, row.agent.agent.casefold()
        counts = {"gain": 0, "tools": advice.catalog_size(row.cohort), "sessions": row.agent.sessions}
        if sort in counts:
            return False, -counts[sort]
        figure: Figure | None = getattr(row.cohort.strategies.current, sort)
        return figure is None, -figure.value if figure else 0

    return key


def _periods(window_days: int) -> list[tuple[str, str | None]]:
    """Each one's name and `since`."""
    today = datetime.now(UTC).date()
    recent = [
        (f"{days} days", None if days == window_days else str(today - timedelta(days=days)))
        for days in sorted({7, window_days, 90})
    ]
    return [*recent, ("All", "2000-01-01")]
