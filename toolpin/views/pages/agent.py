"""The page of one cohort of an agent: its first screen, its tabs, and a what-if."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from toolpin.views import links
from toolpin.views.blocks import Gain, Paragraph, Section
from toolpin.views.pages.agent_tabs import TABS, TabName
from toolpin.views.pages.choosing import find_subject
from toolpin.views.pages.experiment import controls_for
from toolpin.views.pages.first_screen import FirstScreen
from toolpin.views.pages.html import html, own_address
from toolpin.views.pages.site import Since, Site
from toolpin.views.sections.advice import configs, side_by_side
from toolpin.views.subjects import Subject, subjects_of
from toolpin.views.words.effects import effects
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.usage import ToolUse
from toolpin_collector.errors import UserError

_MOST_TOOLS = 300


class Ticked:
    """The setup in the what-if form. With no `strategy`, the form has not been sent."""

    def __init__(
        self, strategy: Literal["search", "load_all"] | None = None, pin: Annotated[list[str] | None, Query()] = None
    ) -> None:
        self.strategy, self.pins = strategy, pin or []


def add_routes(pages: APIRouter, site: Site) -> None:
    def what_if(subject: Subject, since: datetime | None, ticked: Ticked) -> dict[str, object]:
        """What the template `what_if` shows: the answer or why there is none, and the form to try it."""
        answer, refusal = None, None
        if ticked.strategy:
            try:
                answer = site.what_if(subject, ticked.strategy, ticked.pins, since)
            except UserError as error:
                refusal = str(error)
        return {
            "what_if": answer,
            "what_if_sections": [_what_if_section(answer)] if answer else [],
            "refusal": refusal,
        }

    @pages.get("/agent")
    def one_agent(
        request: Request,
        ticked: Annotated[Ticked, Depends()],
        name: str = "",
        cohort: str = "",
        since: Since = None,
        section: TabName = "",
    ) -> Response:
        report, subject, since = find_subject(site, name, cohort, since)
        section = "what-if" if ticked.strategy else section
        trying = controls_for(request, site, subject.agent, subject.cohort, subject.cohort_name)
        start, best = site.start(since), pinned.best(subject.cohort)
        store = ["--url", site.address(request), *(["--since", str(start.date())] if start else [])]
        pins = ticked.pins if ticked.strategy else [*best.tools, *best.servers]
        return site.page(
            "agent_page",
            report,
            since,
            here=own_address(str(request.url)),
            subject=subject,
            siblings=subjects_of(subject.agent),
            tabs=TABS,
            section=section,
            sections=[each for each in TABS[section].sections(subject) if each],
            first=FirstScreen(subject, trying, store),
            configs=[Section(each.title, *each.blocks, layout="folded") for each in configs(subject)],
            latest_sessions=links.to_examples(subject.cohort.latest_sessions, subject.agent.agent),
            tool_links=links.to_tools((tool.name for tool in subject.cohort.tools), subject),
            trying=trying,
            strategy=ticked.strategy or "search",
            ticked=pins,
            tools=_pinnable(subject.cohort, pins),
            **what_if(subject, since, ticked),
        )

    @pages.get("/whatif")
    def what_if_alone(
        request: Request, ticked: Annotated[Ticked, Depends()], name: str = "", cohort: str = "", since: Since = None
    ) -> Response:
        """The part of the agent's page that a tick changes."""
        _, subject, since = find_subject(site, name, cohort, since)
        trying = controls_for(request, site, subject.agent, subject.cohort, subject.cohort_name)
        return html("what_if", trying=trying, **what_if(subject, since, ticked))


def _what_if_section(answer: WhatIf) -> Section:
    return Section(
        "",
        Gain("Per session, against the setup now in use", effects(answer.saving)),
        side_by_side("Setup", [("Now", "", answer.current), ("What if", "", answer.proposed)]),
        *(Paragraph(note, tone="small") for note in answer.notes if "--model" not in note),
    )


def _pinnable(cohort: CohortResult, ticked: list[str]) -> list[ToolUse]:
    """The most used first. Those that are ticked, pinned now or in the advice always have a place."""
    tools = [tool for tool in cohort.tools if tool.pin_unit != "none" and tool.in_catalog]
    wanted = {*cohort.verdict.pins, *cohort.verdict.current_pins, *ticked}
    return [tool for place, tool in enumerate(tools) if place < _MOST_TOOLS or tool.name in wanted]
