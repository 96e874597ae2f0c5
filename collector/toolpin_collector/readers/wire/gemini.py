"""Gemini's own APIs are not read. They share keys with OpenAI's, so they are told apart to be refused by name."""

from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.wire.shapes import Request, Response, present

_REFUSAL = (
    "the bodies are those of Gemini's {} API, which is not read: "
    "send OpenTelemetry spans, or call Gemini through LiteLLM or Chat Completions"
)


def refuse_bodies(request: Request, response: Response) -> None:
    if response.choices or response.content or response.output:
        return  # a gateway has translated the reply
    interaction_usage = response.usage is not None and response.usage.total_input_tokens is not None
    if interaction_usage or present(response.steps) or response.object == "interaction":
        raise Unreadable(_REFUSAL.format("Interactions"))
    if any(map(present, (request.contents, response.candidates, response.usage_metadata))):
        raise Unreadable(_REFUSAL.format("generateContent"))


def refuse_event(event: Json) -> None:
    if "interaction" in event and "event_type" in event:
        raise Unreadable(_REFUSAL.format("Interactions"))
    if "candidates" in event and "choices" not in event:
        raise Unreadable(_REFUSAL.format("generateContent"))
