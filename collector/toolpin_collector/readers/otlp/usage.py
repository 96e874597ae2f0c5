"""The token counts of a span, and the tier and region that price them, under each emitter's names."""

import msgspec

from toolpin_collector.readers.format import Json
from toolpin_collector.readers.otlp.attributes import count, mapping, text
from toolpin_collector.readers.price_terms import region_in_id, region_of, tier_of
from toolpin_collector.readers.token_counts import Stated, set_counts
from toolpin_collector.readers.wire.shapes import Usage
from toolpin_collector.readers.wire.usage import read_usage
from toolpin_collector.records import Record

OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_INPUT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_TOTAL = ("gen_ai.usage.total_tokens", "llm.token_count.total", "llm.usage.total_tokens", "ai.usage.totalTokens")
_REASONING = (
    "gen_ai.usage.reasoning.output_tokens",
    "gen_ai.usage.reasoning_tokens",
    "llm.token_count.completion_details.reasoning",
    "ai.usage.outputTokenDetails.reasoningTokens",
    "ai.usage.reasoningTokens",
)
_CACHE_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
    "gen_ai.usage.details.cache_read_tokens",
    "ai.usage.inputTokenDetails.cacheReadTokens",
    "ai.usage.cachedInputTokens",
)
_CACHE_WRITE = (
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write_input_tokens",
    "llm.token_count.prompt_details.cache_write",
    "gen_ai.usage.details.cache_write_tokens",
    "ai.usage.inputTokenDetails.cacheWriteTokens",
)
_LONG_WRITE = "anthropic.usage.cache_creation.ephemeral_1h_input_tokens"
_WEB_SEARCHES = "gen_ai.usage.details.web_search_requests"
# The tier that was served comes before the one that was asked for.
_TIER = tuple(
    f"{vendor}.{side}.service_tier"
    for side in ("response", "request")
    for vendor in ("openai", "gen_ai.openai", "anthropic", "gen_ai")
)


def request_parameters(attributes: Json) -> Json:
    """OpenInference keeps the request's settings as they were sent."""
    return mapping(attributes.get("llm.invocation_parameters"))


def read_billing(attributes: Json, record: Record) -> None:
    """Completes what the provider's own bodies, if the span had them, left unknown."""
    asked, metadata = request_parameters(attributes), mapping(attributes.get("ai.response.providerMetadata"))
    usage = _passed_on(metadata)
    if record.uncached is None:
        _read_counts(attributes, metadata, usage, record)
        served = usage.service_tier or mapping(metadata.get("openai")).get("serviceTier") or text(attributes, *_TIER)
        if served or not record.tier:
            record.tier = tier_of(usage.speed or asked.get("speed"), served or asked.get("service_tier"))
    requested = text(attributes, "gen_ai.request.model") or text(asked, "model")
    record.region = record.region or region_of(region_in_id(requested), usage.inference_geo, asked.get("inference_geo"))


def _read_counts(attributes: Json, metadata: Json, usage: Usage, record: Record) -> None:
    # A converter to OpenInference moves the attributes that it has no name for into `metadata`.
    moved = {key: value for key, value in mapping(attributes.get("metadata")).items() if type(value) is int}
    attributes = moved | attributes
    record.cache_write_long = count(attributes, _LONG_WRITE)
    record.web_searches = count(attributes, _WEB_SEARCHES) or record.web_searches
    output = count(attributes, *OUTPUT)
    if usage.input_tokens is not None and usage.cache_creation_input_tokens is not None:
        read_usage(record, usage)
        record.output = output  # a streamed reply's is not final in the provider's usage
        return
    anthropic, bedrock = mapping(metadata.get("anthropic")), mapping(mapping(metadata.get("bedrock")).get("usage"))
    written = count(anthropic, "cacheCreationInputTokens") or count(bedrock, "cacheWriteInputTokens")
    stated = Stated(
        prompt=count(attributes, *_INPUT),
        cache_read=count(attributes, *_CACHE_READ),
        cache_write=written or count(attributes, *_CACHE_WRITE),
        output=output,
        reasoning=count(attributes, *_REASONING),
        total=count(attributes, *_TOTAL),
    )
    set_counts(record, stated)


def _passed_on(metadata: Json) -> Usage:
    """The Vercel AI SDK passes on Anthropic's own usage."""
    try:
        return msgspec.convert(mapping(mapping(metadata.get("anthropic")).get("usage")), Usage, strict=False)
    except msgspec.ValidationError:
        return Usage()
