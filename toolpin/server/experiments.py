"""The routes that run experiments, and tell exporters which one to follow."""

from asyncio import to_thread
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from toolpin.rollouts.ledger import Assignments, Listing, Rollout, Standing, StartRequest
from toolpin.server.service import Service
from toolpin_collector.ingest.answers import answer, json_of
from toolpin_collector.ingest.limits import Refusal

_MOST_BYTES = 65_536
Agent = Annotated[str, Query(min_length=1)]


def experiments_router(service: Service) -> APIRouter:
    routes, experiments = APIRouter(prefix="/v1", tags=["experiments"]), service.experiments

    @routes.get("/assignments", responses={200: json_of(Assignments)})
    async def assignments(agent: Agent) -> Response:
        """The experiment that an agent's new sessions follow. The ingest token may read it."""
        return answer(experiments.assignments(agent), headers={"Cache-Control": "no-store"})

    @routes.get("/experiments", responses={200: json_of(Listing)})
    def listing(agent: str | None = None) -> Response:
        """The experiments that were started here, with every change of their state."""
        return answer(experiments.listing(agent))

    @routes.get("/experiments/status", responses={200: json_of(Standing)})
    def status(agent: Agent) -> Response:
        """Analyses the agent's experiments now, and stops one that is harmful."""
        return answer(experiments.status(agent))

    @routes.post(
        "/experiments", responses={200: json_of(Rollout)}, openapi_extra={"requestBody": json_of(StartRequest)}
    )
    async def start(request: Request) -> Response:
        """Tries the agent's advice, or the setup that is given, on a share of its new sessions."""
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MOST_BYTES:
                raise Refusal(413, f"The body is over {_MOST_BYTES:,} bytes.")
        try:
            wanted = msgspec.json.decode(body, type=StartRequest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Refusal(422, f"Fix the body: {error}.") from error
        return answer(await run_in_threadpool(experiments.start, wanted))

    @routes.post("/experiments/stop", responses={200: json_of(Rollout)})
    async def stop(agent: Agent) -> Response:
        """New sessions go back to the agent's own setup."""
        return answer(await to_thread(experiments.stop, agent))  # not on the threads that may all await analyses

    @routes.post("/experiments/promote", responses={200: json_of(Rollout)})
    def promote(agent: Agent) -> Response:
        """Every new session gets the treatment, until the experiment is stopped."""
        return answer(experiments.promote(agent))

    return routes
