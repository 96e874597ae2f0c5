"""The forms that start and change an experiment. `server/access.py` decides who may send them."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from toolpin.rollouts.rollout import DEFAULT_SHARE, Rollout, StartRequest
from toolpin.rollouts.stopping import gravest
from toolpin.rollouts.treatments import Strategy, has_advice
from toolpin.server.access import may_administer
from toolpin.views.pages.html import link
from toolpin.views.pages.site import Site
from toolpin.views.words.experiments import what_sessions_get
from toolpin_analysis.cohorts import cohort_key, key_of
from toolpin_analysis.model.comparison import Status
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_analysis.platforms import client_of
from toolpin_collector.errors import UserError

_SAME_CLICK = timedelta(seconds=30)


@dataclass(frozen=True)
class Controls:
    """What a visitor can do about experiments on one cohort's page."""

    cohort: CohortResult
    page: str  # the cohort's name in the page's address
    allowed: bool
    live: Rollout | None
    status: Status | None  # of the live one
    has_admin_token: bool

    @property
    def can_start(self) -> bool:
        """A coding client takes no assignments."""
        return self.allowed and not self.live and not client_of(self.cohort.host).coding

    @property
    def offers_advice(self) -> bool:
        return self.can_start and has_advice(self.cohort) and not self.cohort.verdict.hold

    @property
    def offers_sign_in(self) -> bool:
        """Signing in is offered only where the admin token would bring up a form."""
        return (
            self.has_admin_token and not self.allowed and bool(self.live or replace(self, allowed=True).offers_advice)
        )

    @property
    def sentences(self) -> list[str]:
        return what_sessions_get(self.live) if self.live else []


def controls_for(request: Request, site: Site, agent: AgentResult, cohort: CohortResult, page: str | None) -> Controls:
    key = key_of(cohort)
    live = next((each for each in site.service.experiments.ledger.live(agent.agent) if each.covers(key)), None)
    shown = gravest([each for each in agent.experiments if live and each.name == live.name])
    return Controls(
        cohort,
        page or "",
        may_administer(request),
        live,
        shown.status if shown else None,
        bool(site.service.tokens["admin"]),
    )


class Order(BaseModel):
    agent: str
    action: Literal["start", "share", "stop", "promote"]
    cohort: str = ""  # the page to go back to
    model: str = ""  # with `environment`, the cohort to start in
    environment: str = ""
    name: str | None = None  # of the experiment that the page showed
    force: bool = False
    percent: Annotated[float, Field(gt=0, lt=100)] = DEFAULT_SHARE * 100
    strategy: Strategy | None = None  # without it, the advice is tried
    pin: list[str] = []

    def is_met_by(self, rollout: Rollout) -> bool:
        """A double click sends an order twice, and the second finds its work done."""
        if self.action != "start":
            return self.action == "stop" and (rollout.name, rollout.state) == (self.name, "stopped")
        just_begun = datetime.now(UTC) - rollout.events[0].time < _SAME_CLICK
        in_cohort = not self.model or rollout.covers(cohort_key(self.model, self.environment or None))
        return just_begun and in_cohort and (rollout.state, rollout.share) == ("running", self.percent / 100)

    def start_request(self) -> StartRequest:
        names_cohort = bool(self.cohort or self.model)
        return StartRequest(
            self.agent,
            self.percent / 100,
            strategy=self.strategy,
            pins=self.pin if self.strategy else None,
            model=self.model if names_cohort else None,
            environment=self.environment if names_cohort else None,
        )


def add_routes(pages: APIRouter, site: Site) -> None:
    experiments = site.service.experiments

    def carry_out(order: Order) -> None:
        if order.action == "start":
            experiments.start(order.start_request())
        elif order.action == "share":
            experiments.raise_share(order.agent, order.name, order.percent / 100)
        elif order.action == "stop":
            experiments.stop(order.agent, order.name)
        else:
            experiments.promote(order.agent, order.name, order.force)

    @pages.post("/experiment")
    def change_experiment(order: Annotated[Order, Form()]) -> Response:
        try:
            carry_out(order)
        except UserError:
            if not any(map(order.is_met_by, experiments.ledger.of(order.agent))):
                raise
        site.service.await_new_states()
        return RedirectResponse(link("agent", name=order.agent, cohort=order.cohort) + "#experiment", 303)
