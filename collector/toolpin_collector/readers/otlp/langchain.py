"""LangChain's record of a reply, which keeps the provider's own blocks. OpenInference drops those when it flattens."""

import msgspec
from msgspec import Struct

from toolpin_collector.readers.wire.shapes import ChatCall, Choice, Item, Named, Response, Usage

_OWN_ID = ("lc_", "run-")


class _Call(Struct):
    name: str
    id: str | None = None


class _Metadata(Struct):
    id: str | None = None
    object: str | None = None
    model_provider: str | None = None
    usage: Usage | None = None
    service_tier: str | None = None


class _Fields(Struct):
    content: str | list[Item | str] = ""
    id: str | None = None
    tool_calls: list[_Call] = []
    response_metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class _Message(Struct):
    kwargs: _Fields


class _Generation(Struct):
    message: _Message


class Result(Struct):
    generations: list[list[_Generation]]

    def response(self) -> Response | None:
        if not (self.generations and self.generations[0]):
            return None
        message = self.generations[0][0].message.kwargs
        metadata, own = message.response_metadata, message.id or ""
        blocks = [block for block in message.content if isinstance(block, Item)]
        response = Response(id=metadata.id or (None if own.startswith(_OWN_ID) else own))
        response.service_tier = metadata.service_tier
        kinds = {block.type for block in blocks}
        # Blocks in LangChain's own standard shape name no call as a provider does. `tool_calls` then has the calls.
        if metadata.model_provider == "anthropic" and ("tool_use" in kinds or not message.tool_calls):
            response.type, response.content, response.usage = "message", blocks, metadata.usage
        elif metadata.object == "response" and ("function_call" in kinds or not message.tool_calls):
            response.object, response.output = "response", blocks
        else:
            return None if blocks else _as_chat(response, message.tool_calls, metadata)
        return None if "server_tool_call" in kinds else response


def _as_chat(response: Response, calls: list[_Call], metadata: _Metadata) -> Response | None:
    listed = [ChatCall(call.id, Named(call.name)) for call in calls]
    response.choices = [Choice(Item(role="assistant", tool_calls=listed))]
    return response if metadata.model_provider == "openai" else None


RESULT = msgspec.json.Decoder(Result, strict=False)
