"""The routes that run experiments, and tell exporters which one to follow."""

from asyncio import to_thread
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from toolpin.rollouts.assignments import Assignments
from toolpin.rollouts.rollout import ExperimentList, Rollout, Standing, StartRequest
from toolpin.server.service import Service
from toolpin_collector.ingest.answers import answer, json_of
from toolpin_collector.ingest.limits import Refusal

_MOST_BYTES = 65_536
Agent = Annotated[str, Query(min_length=1)]
Name = Annotated[str | None, Query(description="The experiment. It is needed where the agent has several.")]


def experiments_router(service: Service) -> APIRouter:
    routes, experiments = APIRouter(prefix="/v1", tags=["experiments"]), service.experiments

    @routes.get("/assignments", responses={200: json_of(Assignments)})
    async def assignments(agent: Agent) -> Response:
        """The experiments that an agent's new sessions follow. The ingest token may read them."""
        return answer(experiments.assignments(agent), headers={"Cache-Control": "no-store"})

    @routes.get("/experiments", responses={200: json_of(ExperimentList)})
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
        """Tries a cohort's advice, or the setup that is given, on a share of its new sessions."""
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MOST_BYTES:
                raise Refusal(413, f"The body is over {_MOST_BYTES:,} bytes.")
        try:
            wanted = msgspec.json.decode(body, type=StartRequest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Refusal(422, f"Fix the body: {error}.") from error
        return await changed(await run_in_threadpool(experiments.start, wanted))

    @routes.post("/experiments/stop", responses={200: json_of(Rollout)})
    async def stop(agent: Agent, name: Name = None) -> Response:
        """New sessions go back to the agent's own setup."""
        # It must not queue for the routes' threads, which may all be waiting for analyses.
        return await changed(await to_thread(experiments.stop, agent, name))

    @routes.post("/experiments/promote", responses={200: json_of(Rollout)})
    async def promote(agent: Agent, name: Name = None, force: bool = False) -> Response:
        """Every new session of the cohort gets the treatment. One that is not `better` needs `force`."""
        return await changed(await run_in_threadpool(experiments.promote, agent, name, force))

    @routes.post("/experiments/share", responses={200: json_of(Rollout)})
    async def raise_share(agent: Agent, share: float, name: Name = None) -> Response:
        """Gives the treatment to a larger share of new sessions. Those so far still count."""
        return await changed(await to_thread(experiments.raise_share, agent, name, share))

    async def changed(rollout: Rollout) -> Response:
        await to_thread(service.await_new_states)
        return answer(rollout)

    return routes
