"""The pages for a browser. All sit at one level and link relatively, so they work under a proxy's prefix."""

from datetime import UTC, date, datetime
from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from toolpin.backend.history import Snapshot
from toolpin.server.weekly import WeeklyReports
from toolpin.server.weekly_calendar import WEEK, due, last_due_week
from toolpin_analysis.reports import Format, Report, build_report, render
from toolpin_analysis.reports.rendering import MEDIA_TYPES, fill
from toolpin_analysis.result import Result
from toolpin_collector.errors import UserError

if TYPE_CHECKING:
    from toolpin.server.service import Service

_MOST_PERIODS = 30


def router(service: "Service", weekly: WeeklyReports) -> APIRouter:
    pages = APIRouter(include_in_schema=False)
    settings = service.settings

    def current() -> Report:
        return build_report(service.latest or Result(analyzed_at=datetime.now(UTC), generated=service.generated))

    @pages.get("/")
    def fleet(request: Request, team: str = "") -> Response:
        everyone = current()
        if not everyone.agents:
            address = str(request.base_url).rstrip("/")
            waiting = service.store.reader.extent() is not None
            return _page(
                "empty",
                everyone,
                address=address,
                stored=waiting,
                token=bool(settings.ingest_token),
                collect_only=settings.collect_only,
                exports=bool(settings.parquet),
            )
        try:
            report = everyone.for_team(team or None)
        except UserError as error:
            return _missing(everyone, str(error))
        links = {agent.agent: f"agent?{urlencode({'name': agent.agent})}" for agent in report.agents}
        return _page("fleet", report, links=links, teams=everyone.teams)

    @pages.get("/agent")
    def one_agent(name: str = "") -> Response:
        report = current()
        agent = next((agent for agent in report.agents if agent.agent == name), None)
        if agent is None:
            return _missing(report, f"The last analysis has no agent named “{name}”.")
        history = service.history.of(name).history
        days = list({snapshot.analyzed_at.date(): snapshot for snapshot in history}.values())
        return _page("one_agent", report, agent=agent, days=days, periods=_periods(history))

    @pages.get("/reports")
    def past_reports() -> Response:
        next_due = due(last_due_week(datetime.now(UTC), settings) + WEEK, settings)
        upcoming = None if settings.collect_only else next_due.astimezone(settings.report_timezone)
        return _page("reports", current(), entries=weekly.entries(), upcoming=upcoming, undelivered=weekly.undelivered)

    @pages.get("/report")
    def past_report(week: date | None = None, team: str = "", format: Format = "html") -> Response:
        week = week or next((entry.week for entry in weekly.entries()), None)
        report = weekly.kept(week) if week else None
        if report is None:
            return _missing(
                current(), f"There is no report for the week of {week}." if week else "No report is made yet."
            )
        try:
            return Response(render(report.for_team(team or None), format), media_type=MEDIA_TYPES[format])
        except UserError as error:
            return _missing(report, str(error))

    return pages


def _page(name: str, report: Report, status: int = 200, /, **values: object) -> Response:
    return HTMLResponse(fill(f"pages/{name}.html", report, page=name, **values), status)


def _missing(report: Report, why: str) -> Response:
    return _page("missing", report, 404, why=why)


def _periods(history: list[Snapshot]) -> list[Snapshot]:
    """The analyses at which the setup or the advice changed, the newest first."""

    def standing(at: Snapshot) -> tuple[object, ...]:
        return at.current_strategy, set(at.current_pins), at.strategy, at.change, at.change and set(at.pins)

    return [next(run) for _, run in groupby(history, standing)][::-1][:_MOST_PERIODS]
