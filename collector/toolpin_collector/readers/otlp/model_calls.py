"""A span or event that stands for one call of a model."""

import re
from typing import TypeVar

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.bodies import REQUEST, RESPONSE, Bodies
from toolpin_collector.readers.bridged import Bridges
from toolpin_collector.readers.format import BAD_INPUT, Json
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.otlp import langchain
from toolpin_collector.readers.otlp.attributes import count, is_cut_off, mapping, number, text
from toolpin_collector.readers.otlp.catalogs import add_catalog
from toolpin_collector.readers.otlp.decoding import Span
from toolpin_collector.readers.otlp.messages import read_messages, restated_session_key
from toolpin_collector.readers.otlp.usage import OUTPUT, read_billing, request_parameters
from toolpin_collector.readers.values import decode, provider_of
from toolpin_collector.readers.wire.failure import classify
from toolpin_collector.readers.wire.shapes import Request, Response, present
from toolpin_collector.readers.wire.tool_choice import forced_tools
from toolpin_collector.records import Api, Record

_Body = TypeVar("_Body")
_OPERATIONS = ("chat", "text_completion", "generate_content", "completion")
_OTHER_OPERATIONS = re.compile("agent|workflow|tool|embed|retriev|rerank|memory")
_MODEL = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")
_PROVIDER = ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system")
_TOOL_CHOICE = ("ai.prompt.toolChoice", "gen_ai.request.tool_choice")
_PLATFORMS = {"aws": "bedrock", "aws.bedrock": "bedrock", "gcp.vertex_ai": "vertex", "azure": "azure"}
_PLATFORMS |= {"azure.ai.openai": "azure", "az.ai.openai": "azure"}
_APIS: dict[str, Api] = {"msg": "messages", "resp": "responses", "chatcmpl": "chat"}
_STATUS_IN_MESSAGE = re.compile(r"Error code: ([45]\d\d)\b")


def is_model_call(attributes: Json) -> bool:
    if kind := text(attributes, "openinference.span.kind"):
        return kind.upper() == "LLM"
    operation = (text(attributes, "gen_ai.operation.name", "llm.request.type") or "").lower()
    if operation in _OPERATIONS or _OTHER_OPERATIONS.search(operation):
        return operation in _OPERATIONS
    # Emitters make up operation names, and the attribute limit drops the oldest attributes, the kind among them.
    return text(attributes, *_MODEL) is not None and any(key in attributes for key in OUTPUT)


def read_model_call(span: Span, record: Record, options: ReadOptions, batch: Batch) -> bool:
    """Completes the record. False if the bodies show that the call only counted tokens or the like."""
    attributes = span.attributes
    request, response = _request(attributes), _response(attributes, record)
    if request and not response and not _failed(span):
        request = None  # the flattened messages then stand for both
    _read_failure(span, record)
    if (request or response) and not Bodies(request, response).fill(record, options, batch):
        return False
    if not (request and present(request.tools)) and not (response and present(response.tools)):
        add_catalog(span, record, batch)
    if response and not (request or record.session):
        record.session_key = restated_session_key(attributes)
    if not response:
        _read_restated_reply(attributes, record, options, batch)
    if _lost_attributes(span, whole=bool(request and response and record.session)):
        record.gaps = sorted({*record.gaps, "attributes_dropped"})
    _read_identity(attributes, record)
    if not record.error:
        read_billing(attributes, record)
    choices = (mapping(attributes.get(key)) for key in _TOOL_CHOICE)
    record.forced = record.forced or forced_tools(request_parameters(attributes).get("tool_choice"), *choices)
    record.ttft = number(attributes, "gen_ai.response.time_to_first_chunk")
    return True


def _read_restated_reply(attributes: Json, record: Record, options: ReadOptions, batch: Batch) -> None:
    entries = batch.catalogs[record.catalog].entries if record.catalog in batch.catalogs else []
    search_tools = [entry.name for entry in entries if entry.kind == "search"]
    bridges = Bridges(options, batch.catalogs.get(record.catalog or ""), batch.definitions)
    if not read_messages(attributes, record, options.keep_queries, search_tools, bridges):
        reasons = attributes.get("gen_ai.response.finish_reasons") or attributes.get("anthropic.message.stop_reason")
        record.gaps = [*record.gaps, "calls_unlogged"] if "tool" in str(reasons) else record.gaps
    if search_tools and record.host == "api" and not record.searches:
        deferred = {entry.name for entry in entries if entry.deferred}
        if any(call.name in deferred for call in record.calls):  # restating a reply may drop what the provider ran
            record.gaps = [*record.gaps, "searches_unlogged"]


def _body(value: object, decoder: msgspec.json.Decoder[_Body]) -> _Body | None:
    try:
        return decode(value.encode(errors="replace"), decoder) if isinstance(value, str) and value[:1] == "{" else None
    except BAD_INPUT:
        return None  # a framework's own objects, or cut short


def _request(attributes: Json) -> Request | None:
    request = _body(attributes.get("input.value"), REQUEST)
    return request if request and request.model and (request.messages or request.input) else None


def _response(attributes: Json, record: Record) -> Response | None:
    if record.framework == "langchain" and (result := _body(attributes.get("output.value"), langchain.RESULT)):
        return result.response()
    response = _body(attributes.get("output.value"), RESPONSE)
    if response is None or response.input_tokens is not None:
        return response
    return response if response.choices or response.type == "message" or response.object == "response" else None


def _failed(span: Span) -> bool:
    """A stream that the caller abandoned is marked as failed too, but it was answered and billed."""
    return (span.error is not None or "error.type" in span.attributes) and not count(span.attributes, *OUTPUT)


def _read_failure(span: Span, record: Record) -> None:
    if _failed(span):
        record.error, record.error_tool = classify(span.error)
        stated = _STATUS_IN_MESSAGE.search(span.error or "")
        record.status = int(stated[1]) if stated else count(span.attributes, "http.response.status_code")


def _lost_attributes(span: Span, whole: bool) -> bool:
    return not whole and (bool(span.dropped) or is_cut_off(span.attributes.get("gen_ai.output.messages")))


def _read_identity(attributes: Json, record: Record) -> None:
    record.id = record.id or text(attributes, "gen_ai.response.id") or ""
    record.request_id = record.request_id or text(attributes, "anthropic.request.id")
    record.model = record.model or text(attributes, *_MODEL)
    named = (text(attributes, *_PROVIDER) or "").lower()
    record.provider = record.provider or provider_of(record.model, named.partition(".")[0] or None)
    record.platform = record.platform or _PLATFORMS.get(named)
    if record.host == "api":
        record.api = record.api or _APIS.get(re.split("[-_]", record.id)[0])
