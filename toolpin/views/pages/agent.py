"""The page of one cohort of an agent: its advice, its proof, a what-if, and its history."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from toolpin.views.blocks import Gain, Paragraph, Section
from toolpin.views.pages.experiment import controls_for
from toolpin.views.pages.history import history_section
from toolpin.views.pages.html import html, link
from toolpin.views.pages.site import Since, Site
from toolpin.views.report import Report
from toolpin.views.sections import advice_sections, proof_sections
from toolpin.views.sections.advice import side_by_side
from toolpin.views.subjects import Subject, subjects_of
from toolpin.views.words.effects import effects
from toolpin_analysis.cohorts import cohort_key, cohort_name, cohort_of
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.result import CohortResult, ToolUse, WhatIf
from toolpin_collector.errors import UserError

_MOST_TOOLS = 300


class Chosen:
    """The agent, cohort and period that a page's address names."""

    def __init__(self, name: str = "", cohort: str = "", since: Since = None) -> None:
        self.name, self.cohort, self.since = name, cohort, since

    def find(self, report: Report) -> Subject:
        """With no cohort named, the one that commands choose."""
        agent = next(iter(report.named(self.name)), None)
        if agent is None:
            raise HTTPException(404, f"This period has no agent named “{self.name}”.")
        if not self.cohort:
            return Subject(agent, cohort_of(agent))
        for each in agent.cohorts:
            # An alert may name the model without its date.
            if self.cohort in (
                cohort_name(each.model, each.environment),
                cohort_name(*cohort_key(each.model, each.environment)),
            ):
                return Subject(agent, each)
        raise HTTPException(404, f"{self.name} has no cohort “{self.cohort}” in this period.")


class Ticked:
    """The setup in the what-if form. With no `strategy`, the form has not been sent."""

    def __init__(
        self, strategy: Literal["search", "load_all"] | None = None, pin: Annotated[list[str] | None, Query()] = None
    ) -> None:
        self.strategy, self.pins = strategy, pin or []


def add_routes(pages: APIRouter, site: Site) -> None:
    service = site.service

    def what_if(request: Request, subject: Subject, since: datetime | None, ticked: Ticked) -> dict[str, object]:
        """What the template `what_if` shows: the answer or why there is none, and the form to try it."""
        cohort, answer, refusal = subject.cohort, None, None
        if ticked.strategy:
            pins = ticked.pins if ticked.strategy == "search" else []
            which = (cohort.model or "", cohort.environment or "") if subject.cohort_name else (None, None)
            try:
                answer = service.whatif(cohort.agent, ticked.strategy, pins, since, None, *which)
            except UserError as error:
                refusal = str(error)
        return {
            "what_if": answer,
            "what_if_sections": [_what_if_section(answer)] if answer else [],
            "refusal": refusal,
            "trying": controls_for(request, site, subject.agent, cohort, subject.cohort_name),
        }

    @pages.get("/agent")
    def one_agent(
        request: Request, chosen: Annotated[Chosen, Depends()], ticked: Annotated[Ticked, Depends()]
    ) -> Response:
        report = site.report(chosen.since, chosen.name)
        for older in report.older:
            if older.agent == chosen.name:
                return RedirectResponse(link("agent", name=older.agent, since=older.since), 303)
        subject = chosen.find(report)
        cohort, best = subject.cohort, pinned.best(subject.cohort)
        history = service.history.of(cohort.agent, cohort.model or "", cohort.environment or "").history
        return site.page(
            "agent_page",
            report,
            chosen.since,
            subject=subject,
            siblings=subjects_of(subject.agent),
            advice_sections=advice_sections(subject),
            proof_sections=proof_sections(subject),
            history=history_section(cohort, history),
            strategy=ticked.strategy or "search",
            ticked=ticked.pins if ticked.strategy else [*best.tools, *best.servers],
            tools=_pinnable(cohort),
            **what_if(request, subject, chosen.since, ticked),
        )

    @pages.get("/whatif")
    def what_if_alone(
        request: Request, chosen: Annotated[Chosen, Depends()], ticked: Annotated[Ticked, Depends()]
    ) -> Response:
        """The part of the agent's page that a tick changes."""
        subject = chosen.find(site.report(chosen.since, chosen.name))
        return html("what_if", **what_if(request, subject, chosen.since, ticked))


def _what_if_section(answer: WhatIf) -> Section:
    return Section(
        "",
        Paragraph(answer.summary, tone="lead"),
        Gain("Per session, against the setup now in use", effects(answer.saving)),
        side_by_side("Setup", [("Now", "", answer.current), ("What if", "", answer.proposed)]),
        *(Paragraph(note, tone="small") for note in answer.notes if "--model" not in note),
    )


def _pinnable(cohort: CohortResult) -> list[ToolUse]:
    """The most used first. Those pinned now or in the advice always have a place."""
    tools = [tool for tool in cohort.tools if tool.pin_unit != "none" and tool.in_catalog]
    wanted = {*cohort.verdict.pins, *cohort.verdict.current_pins}
    return [tool for place, tool in enumerate(tools) if place < _MOST_TOOLS or tool.name in wanted]
