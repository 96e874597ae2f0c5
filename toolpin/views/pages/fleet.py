"""The fleet: what to do, and every agent in a table to search and sort."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from toolpin.views.folding import Folded, fold
from toolpin.views.pages.html import own_address
from toolpin.views.pages.paging import Paged
from toolpin.views.pages.site import EVER, Since, Site
from toolpin.views.report import Report
from toolpin.views.sections.trouble import troubles
from toolpin.views.subjects import Subject, fleet_rows
from toolpin.views.words import advice
from toolpin.views.words.changes import anchor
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
        every: bool = False,
        page: Annotated[int, Query(ge=1)] = 1,
    ) -> Response:
        everyone = site.report(since)
        if not (everyone.agents or everyone.older or since):
            stored = service.store.reader.extent() is not None
            return site.page("empty", everyone, address=site.address(request), stored=stored)
        teams = sorted({*everyone.teams, *(agent.team for agent in everyone.older if agent.team)})
        if team and team not in teams and not since:
            raise HTTPException(404, f"No agent with traffic belongs to the team “{team}”.")
        report = _matching(everyone, team, q.strip())
        folded = Folded(fleet_rows(report.agents), []) if q.strip() or every else fold(report.agents)
        rows = sorted(folded.rows, key=_key(sort))[:: -1 if reverse else 1]
        return site.page(
            "fleet",
            report,
            since,
            here=own_address(str(request.url)),
            teams=teams,
            anchor=anchor,
            in_trouble={each.subject.name for each in troubles(report.agents)},
            folded_away=len(report.agents) - len({row.agent.agent for row in rows}),
            periods=_periods(service.settings.window_days),
            asked={
                "q": q.strip(),
                "team": team,
                "sort": sort if sort != "gain" else None,
                "reverse": reverse or None,
                "every": every or None,
            },
            paged=Paged(rows, page, _ROWS_A_PAGE),
        )

    @pages.post("/analyse")
    def analyze_now(back: Annotated[str, Form()] = "") -> Response:
        service.analyze_soon(_PATIENCE_SECONDS)
        return RedirectResponse(own_address(back), 303)


def _matching(report: Report, team: str, words: str) -> Report:
    def is_wanted(agent: str, its_team: str | None) -> bool:
        return team in ("", its_team) and words.casefold() in f"{agent} {its_team or ''}".casefold()

    return report.narrowed(is_wanted, team or None)


def _key(sort: Sort) -> Callable[[Subject], tuple[bool, float | str]]:
    """The largest first, and the unknown last. The rows come in order of gain."""

    def key(row: Subject) -> tuple[bool, float | str]:
        if sort == "name":
            return False, row.agent.agent.casefold()
        counts = {"gain": 0, "tools": advice.catalog_size(row.cohort), "sessions": row.cohort.sessions}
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
    return [*recent, ("All", str(EVER.date()))]
