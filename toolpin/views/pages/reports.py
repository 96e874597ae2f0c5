"""The weekly reports that the server has kept."""

from datetime import UTC, date, datetime
from functools import lru_cache

from fastapi import APIRouter, HTTPException, Request, Response

from toolpin.backend.weekly_calendar import WEEK, due, last_due_week
from toolpin.views.pages.site import Site
from toolpin.views.report import Format, render
from toolpin.views.report.rendering import MEDIA_TYPES
from toolpin_collector.errors import UserError


def add_routes(pages: APIRouter, site: Site) -> None:
    service = site.service

    @pages.get("/reports")
    def past_reports(request: Request) -> Response:
        settings, weekly = service.settings, service.weekly
        next_due = due(last_due_week(datetime.now(UTC), settings) + WEEK, settings)
        upcoming = None if settings.collect_only else next_due.astimezone(settings.report_timezone)
        values = {
            "address": site.address(request),
            "entries": weekly.entries(),
            "upcoming": upcoming,
            "retrying": weekly.retrying,
            "refusals": weekly.refusals,
        }
        return site.page("reports", site.latest(), None, **values)

    @pages.get("/report")
    def past_report(
        week: date | None = None, team: str = "", format: Format = "html", details: bool = False
    ) -> Response:
        week = week or next((entry.week for entry in service.weekly.entries()), None)
        if week is None:
            raise HTTPException(404, "No report is made yet.")
        # The HTML has each agent's details in itself, so its links outlive the agent's own page.
        server = service.settings.public_url if format == "md" else None
        text = written(week, team, format, details, server, service.weekly.revision)
        return Response(text, media_type=MEDIA_TYPES[format])

    # Everyone who gets the weekly mail opens the same report, which takes seconds to write for a large fleet.
    @lru_cache(maxsize=1)
    def written(week: date, team: str, format: Format, details: bool, server: str | None, _revision: int) -> bytes:
        if (report := service.weekly.kept(week)) is None:
            raise HTTPException(404, f"There is no report for the week of {week}.")
        try:
            return render(report.for_team(team or None), format, details, server).encode()
        except UserError as error:
            raise HTTPException(404, str(error)) from None
