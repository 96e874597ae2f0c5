"""`POST /v1/litellm`."""

from fastapi import APIRouter, Request, Response

from toolpin_collector.ingest.intake import Intake
from toolpin_collector.ingest.limits import Refusal
from toolpin_collector.ingest.routes import RESPONSES, answer_receipt
from toolpin_collector.readers.litellm import read_body

_PAYLOAD = {"type": "object", "description": "LiteLLM's StandardLoggingPayload."}
_CONTENT = {"application/json": {"schema": {"anyOf": [_PAYLOAD, {"type": "array", "items": _PAYLOAD}]}}}


def router(intake: Intake) -> APIRouter:
    routes = APIRouter(tags=["send"], responses=RESPONSES)

    @routes.post("/v1/litellm", openapi_extra={"requestBody": {"required": True, "content": _CONTENT}})
    async def send_litellm(request: Request) -> Response:
        """Stores what LiteLLM's generic API callback sends, in any of its formats."""
        try:
            return answer_receipt(await intake.receive(request, read_body))
        except Refusal as refusal:
            # LiteLLM retries a 5xx, but drops the batch after a 429.
            raise Refusal(503 if refusal.status == 429 else refusal.status, refusal.message) from None

    return routes
