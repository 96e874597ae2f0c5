"""LiteLLM's standard logging payload, as its generic API callback sends it and its storage callbacks save it."""

import base64
import re
from functools import partial
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from toolpin_collector.batch import Batch
from toolpin_collector.readers.bodies import REQUEST, RESPONSE, Bodies
from toolpin_collector.readers.format import BAD_INPUT, Format, Json, StatelessReader, Unreadable
from toolpin_collector.readers.frameworks import framework_in
from toolpin_collector.readers.labels import read_labels, set_labels
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.otlp.attributes import structured
from toolpin_collector.readers.posted import read_all
from toolpin_collector.readers.token_counts import Stated, set_counts
from toolpin_collector.readers.values import decode, encode, instant, parse_raw
from toolpin_collector.readers.wire.failure import classify
from toolpin_collector.readers.wire.shapes import Item, Request, Response
from toolpin_collector.records import Api, Record

_REDACTED = "redacted-by-litellm"
_APIS: dict[str, Api] = {
    **dict.fromkeys(("completion", "acompletion"), "chat"),
    **dict.fromkeys(("responses", "aresponses"), "responses"),
    **dict.fromkeys(("anthropic_messages", "aanthropic_messages"), "messages"),
}
_PASS_THROUGH = ("pass_through_endpoint", "llm_passthrough_route", "allm_passthrough_route")
_PLATFORMS = {"bedrock": "bedrock", "vertex_ai": "vertex", "azure": "azure", "azure_ai": "azure"}
_SERVE_MESSAGES = ("anthropic", "vertex_ai", "azure_ai")
_BEDROCK_MESSAGES = re.compile(r"(^|/)(invoke|claude_platform|mantle)/")  # its other routes go to Converse
_LONGEST_PLAIN_ID = 200  # the proxy logs some ids encrypted
_WRAPPED_ID = re.compile(rb"litellm:.*;response_id:([\w\-]+)")


class _Metadata(Struct):
    user_api_key_alias: str | None = None
    user_api_key_team_alias: str | None = None
    user_agent: str | None = None


class _Failure(Struct):
    error_code: str | int | None = None
    error_message: Any = None


class _Payload(Struct):
    id: str
    call_type: str
    status: str | None = None
    model: str | None = None
    custom_llm_provider: str | None = None
    trace_id: str | None = None
    session_id: str | None = None
    start: float | str | None = field(default=None, name="startTime")
    first_token: float | str | None = field(default=None, name="completionStartTime")
    end: float | str | None = field(default=None, name="endTime")
    stream: bool | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    metadata: _Metadata | None = None
    request_tags: list[Any] | None = None
    model_parameters: Request | None = None
    messages: str | list[Item | str] | Item | None = None
    response: Raw = Raw()
    error_information: _Failure | None = None

    @property
    def tags(self) -> list[str]:
        return [tag for tag in self.request_tags or () if isinstance(tag, str)]


class _Head(Struct):
    """Read first, because other kinds of call have other shapes."""

    call_type: str | None = None
    cache_hit: bool | None = None


_CALL_TYPE = re.compile(r"[a-z0-9_/-]+")
_HEAD = msgspec.json.Decoder(_Head, strict=False)
_PAYLOAD = msgspec.json.Decoder(_Payload, strict=False)


def read_body(body: bytes, options: ReadOptions) -> Batch:
    """Reads any of the callback's formats: json_array, ndjson or single."""
    return read_all(body, partial(_read, options))


def _read(options: ReadOptions, document: bytes, where: str, batch: Batch) -> None:
    head = decode(document, _HEAD)
    if head.call_type is None:
        raise Unreadable("this is not LiteLLM's standard logging payload: it has no call_type")
    if not _CALL_TYPE.fullmatch(head.call_type):
        raise Unreadable("`call_type` is not one that LiteLLM writes")
    # An answer from LiteLLM's own cache never reached a model.
    if head.call_type not in (*_APIS, *_PASS_THROUGH) or head.cache_hit:
        batch.skipped += 1
        return
    payload = decode(document, _PAYLOAD)
    record, response = _envelope(payload, options), _response(payload)
    is_other_route = payload.call_type in _PASS_THROUGH and not (response.choices or response.usage)
    request = _request(payload)
    if is_other_route or not Bodies(request, response).fill(record, options, batch):
        batch.skipped += 1
        return
    _complete(record, payload)
    if record.api == "messages" and b'"mcp_toolset"' in bytes(request.tools):
        # LiteLLM logs the results of the MCP connector's calls, but not the calls.
        record.gaps = [*record.gaps, "calls_hidden"]
    set_labels(record, read_labels(_tagged(payload), where, batch))
    batch.add(record)


def _tagged(payload: _Payload) -> dict[str, str]:
    """The tags that are written KEY:VALUE. Of those with one key, the first counts."""
    pairs = (tag.partition(":") for tag in reversed(payload.tags))
    return {key.strip(): value.strip() for key, _, value in pairs}


def _envelope(payload: _Payload, options: ReadOptions) -> Record:
    metadata, tags = payload.metadata or _Metadata(), payload.tags
    sent = _tagged(payload).get("agent")
    aliases = {"key_alias": metadata.user_api_key_alias, "team_alias": metadata.user_api_key_team_alias}
    # A key's alias is often its owner's name, so it names an agent only through a rule.
    agent, naming = options.name_agent(sent, None, {"tag": tags, **{k: [v] for k, v in aliases.items() if v}})
    record = Record(id="", agent=agent, naming=naming, source="litellm", start=instant(payload.start))
    record.framework = framework_in(metadata.user_agent) or "litellm"
    # `trace_id` is the caller's session if there is one, and otherwise new for each request.
    record.session, record.trace = payload.session_id or None, payload.trace_id or None
    record.platform = _PLATFORMS.get(payload.custom_llm_provider or "")
    if payload.status == "failure":
        failure = payload.error_information or _Failure()
        record.error, record.error_tool = classify(failure.error_message)
        record.status = int(code) if re.fullmatch(r"[45]\d\d", code := str(failure.error_code)) else None
    return record


def _request(payload: _Payload) -> Request:
    if forwarded := _forwarded(payload):
        return forwarded
    request = payload.model_parameters or Request()
    request.model = payload.model
    messages = (
        [item for item in payload.messages if isinstance(item, Item)] if isinstance(payload.messages, list) else []
    )
    if not any(message.content == _REDACTED for message in messages):
        if _APIS.get(payload.call_type) == "responses":
            request.input = [*messages] or None
        else:
            request.messages = messages or None
    request.previous_response_id = _provider_id(request.previous_response_id)
    return request


def _forwarded(payload: _Payload) -> Request | None:
    """A pass-through route logs the provider's whole request as the text of one user message."""
    match payload.messages:
        case [Item(content=str(body))] if payload.call_type in _PASS_THROUGH and body.startswith("{"):
            try:
                request = decode(body.encode(), REQUEST)
            except BAD_INPUT:
                request = Request()  # cut short, so its tools and its session are unknown
            request.model = request.model or payload.model
            return request
    return None


def _response(payload: _Payload) -> Response:
    body = parse_raw(payload.response)
    if not isinstance(body, dict) or payload.status == "failure":
        return Response(choices=[]) if payload.call_type in _APIS else Response()
    for choice in (body.get("choices") or ())[:1]:
        _restore_server_tools(choice.get("message") or {})
    response = RESPONSE.decode(encode(body))
    response.previous_response_id = _provider_id(response.previous_response_id)
    if not (response.choices or response.output or response.content):
        response.choices = []  # redacted, but still a model's answer
    return response


def _restore_server_tools(message: Json) -> None:
    """LiteLLM logs Claude's reply as a chat completion, with server-side calls and their results set aside."""
    aside = message.get("provider_specific_fields") or {}
    calls = message.get("tool_calls") or []
    hosted = aside.get("server_tool_calls") or [call for call in calls if str(call.get("id")).startswith("srvtoolu_")]
    if not hosted:
        return
    set_aside = (result for key in ("tool_results", "web_search_results") for result in aside.get(key) or ())
    results = {result.get("tool_use_id"): result for result in set_aside}
    blocks: list[Json] = []
    for call in hosted:
        function = call["function"]
        arguments = structured(function.get("arguments"))
        blocks.append({"type": "server_tool_use", "id": call["id"], "name": function["name"], "input": arguments})
        blocks += [results[call["id"]]] if call["id"] in results else []
    message["content"], message["tool_calls"] = blocks, [call for call in calls if call not in hosted]


def _complete(record: Record, payload: _Payload) -> None:
    # A client behind the proxy sees the wrapped id, and the provider the plain one. Either joins a copy.
    logged = record.id or payload.id
    record.id = _provider_id(logged) or logged
    record.request_id = logged if logged != record.id else record.request_id
    if len(record.id) > _LONGEST_PLAIN_ID:
        record.previous = None  # it is logged decrypted, so it would name no record and pass for a session's start
    record.api = _api_behind(payload, record.provider) or _APIS.get(payload.call_type, record.api)
    if record.uncached is None and not record.error and payload.prompt_tokens:
        set_counts(record, Stated(payload.prompt_tokens, output=payload.completion_tokens, total=payload.total_tokens))
    start, first_token, end = (instant(moment) for moment in (payload.start, payload.first_token, payload.end))
    if start and end and end >= start:
        record.latency = round(end - start, 6)
        record.ttft = round(first_token - start, 6) if payload.stream and first_token and first_token >= start else None
    for search in record.searches:
        search.beside &= search.found is not None  # without results, every search seems to share one pass


def _api_behind(payload: _Payload, provider: str | None) -> Api | None:
    """LiteLLM turns a request for Claude into Anthropic's Messages, whichever API its caller used."""
    route = payload.custom_llm_provider
    on_bedrock = route == "bedrock" and _BEDROCK_MESSAGES.search(payload.model or "")
    return "messages" if provider == "anthropic" and (route in _SERVE_MESSAGES or on_bedrock) else None


def _provider_id(wrapped: str | None) -> str | None:
    """LiteLLM wraps the id of a Responses reply in base64, together with where it was routed."""
    try:
        inner = _WRAPPED_ID.match(base64.b64decode((wrapped or "").removeprefix("resp_") + "=="))
    except ValueError:
        return wrapped
    return inner[1].decode() if inner else wrapped


FORMAT = Format(
    "LiteLLM", lambda document: {"call_type", "startTime"} <= document.keys(), partial(StatelessReader, _read)
)
