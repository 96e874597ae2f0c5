"""One agent: its verdict by cohort, a what-if, and its history."""

from datetime import datetime
from itertools import groupby
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from toolpin.backend.history import Snapshot
from toolpin.views.pages.experiment import controls_for
from toolpin.views.pages.html import html, link
from toolpin.views.pages.site import Since, Site
from toolpin.views.report import Report, advice
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.result import AgentResult, CohortResult, ToolUse, WhatIf
from toolpin_collector.errors import UserError

_MOST_PERIODS = 30
_MOST_TOOLS = 300


class Chosen:
    """The agent, cohort and period that a page's address names."""

    def __init__(self, name: str = "", cohort: str = "", since: Since = None) -> None:
        self.name, self.cohort, self.since = name, cohort, since

    def find(self, report: Report) -> tuple[AgentResult, advice.Cohort]:
        agent = next(iter(report.named(self.name)), None)
        if agent is None:
            raise HTTPException(404, f"This period has no agent named “{self.name}”.")
        cohort = next((each for each in advice.cohorts(agent) if self.cohort in ("", each.name)), None)
        if cohort is None:
            raise HTTPException(404, f"{self.name} has no cohort “{self.cohort}” in this period.")
        return agent, cohort


class Ticked:
    """The setup in the what-if form. With no `strategy`, the form has not been sent."""

    def __init__(
        self, strategy: Literal["search", "load_all"] | None = None, pin: Annotated[list[str] | None, Query()] = None
    ) -> None:
        self.strategy, self.pins = strategy, pin or []


def add_routes(pages: APIRouter, site: Site) -> None:
    service = site.service

    def what_if(cohort: advice.Cohort, since: datetime | None, ticked: Ticked) -> tuple[WhatIf | None, str | None]:
        """The answer, or why there is none."""
        if ticked.strategy is None:
            return None, None
        result, pins = cohort.result, ticked.pins if ticked.strategy == "search" else []
        which = (result.model or "", result.environment or "") if cohort.name else (None, None)
        try:
            return service.whatif(result.agent, ticked.strategy, pins, since, None, *which), None
        except UserError as error:
            return None, str(error)

    @pages.get("/agent")
    def one_agent(
        request: Request, chosen: Annotated[Chosen, Depends()], ticked: Annotated[Ticked, Depends()]
    ) -> Response:
        report = site.report(chosen.since, chosen.name)
        for older in report.older:
            if older.agent == chosen.name:
                return RedirectResponse(link("agent", name=older.agent, since=older.since), 303)
        agent, cohort = chosen.find(report)
        history = service.history.of(agent.agent).history
        answer, refusal = what_if(cohort, chosen.since, ticked)
        best = pinned.best(cohort.result)
        return site.page(
            "agent_page",
            report,
            chosen.since,
            agent=agent,
            cohort=cohort,
            strategy=ticked.strategy or "search",
            ticked=ticked.pins if ticked.strategy else [*best.tools, *best.servers],
            tools=_pinnable(cohort.result),
            what_if=answer,
            refusal=refusal,
            trying=controls_for(request, site, agent, cohort.result, cohort.name),
            days=list({snapshot.analyzed_at.date(): snapshot for snapshot in history}.values()),
            periods=_periods(history),
        )

    @pages.get("/whatif")
    def what_if_alone(
        request: Request, chosen: Annotated[Chosen, Depends()], ticked: Annotated[Ticked, Depends()]
    ) -> Response:
        """The part of the agent's page that a tick changes."""
        agent, cohort = chosen.find(site.report(chosen.since, chosen.name))
        answer, refusal = what_if(cohort, chosen.since, ticked)
        trying = controls_for(request, site, agent, cohort.result, cohort.name)
        return html("what_if", what_if=answer, refusal=refusal, trying=trying)


def _pinnable(cohort: CohortResult) -> list[ToolUse]:
    """The most used first. Those pinned now or in the advice always have a place."""
    tools = [tool for tool in cohort.tools if tool.pin_unit != "none" and tool.in_catalog]
    wanted = {*cohort.verdict.pins, *cohort.verdict.current_pins}
    return [tool for place, tool in enumerate(tools) if place < _MOST_TOOLS or tool.name in wanted]


def _periods(history: list[Snapshot]) -> list[Snapshot]:
    """The analyses at which the setup or the advice changed, the newest first."""

    def standing(at: Snapshot) -> tuple[object, ...]:
        return at.current_strategy, set(at.current_pins), at.strategy, at.change, at.change and set(at.pins)

    return [next(run) for _, run in groupby(history, standing)][::-1][:_MOST_PERIODS]
