"""The weekly reports that the server has kept."""

from datetime import UTC, date, datetime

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
        report = service.weekly.kept(week) if week else None
        if report is None:
            raise HTTPException(
                404, f"There is no report for the week of {week}." if week else "No report is made yet."
            )
        try:
            # The HTML has each agent's details in itself, so its links outlive the agent's own page.
            server = service.settings.public_url if format == "md" else None
            return Response(
                render(report.for_team(team or None), format, details, server), media_type=MEDIA_TYPES[format]
            )
        except UserError as error:
            raise HTTPException(404, str(error)) from None
