"""The forms that start, stop and promote an experiment. Who may send them is for `server/access.py`."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from toolpin.rollouts.ledger import DEFAULT_SHARE, StartRequest
from toolpin.rollouts.treatments import Strategy
from toolpin.views.pages.html import link
from toolpin.views.pages.site import Site


class Order(BaseModel):
    agent: str
    action: Literal["start", "stop", "promote"]
    percent: Annotated[float, Field(gt=0, lt=100)] = DEFAULT_SHARE * 100
    strategy: Strategy | None = None  # without it, the advice is tried
    pin: list[str] = []


def add_routes(pages: APIRouter, site: Site) -> None:
    experiments = site.service.experiments

    @pages.post("/experiment")
    def change_experiment(order: Annotated[Order, Form()]) -> Response:
        if order.action == "start":
            pins = order.pin if order.strategy else None
            experiments.start(StartRequest(order.agent, order.percent / 100, strategy=order.strategy, pins=pins))
        elif order.action == "stop":
            experiments.stop(order.agent)
        else:
            experiments.promote(order.agent)
        return RedirectResponse(link("agent", name=order.agent) + "#experiment", 303)
