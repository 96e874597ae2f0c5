"""A response's token counts, and all else in an exchange that decides its price."""

from toolpin_collector.readers.price_terms import region_in_id, region_of, tier_of
from toolpin_collector.readers.wire import anthropic, bedrock, openai
from toolpin_collector.readers.wire.shapes import Request, Response, Usage
from toolpin_collector.records import Record


def read_usage(record: Record, usage: Usage, first_pass: Usage | None = None) -> None:
    if usage.is_chat or usage.input_tokens_details or record.api == "responses":
        openai.read_usage(record, usage)
    elif usage.converse_input is not None:
        bedrock.read_usage(record, usage)
    else:
        anthropic.read_usage(record, usage, first_pass)
    record.tier, record.region = tier_of(usage.speed, usage.service_tier), region_of(usage.inference_geo)
    if usage.server_tool_use and usage.server_tool_use.web_search_requests is not None:
        record.web_searches = usage.server_tool_use.web_search_requests or None


def read_terms(record: Record, request: Request, response: Response, usage: Usage, cache_ttl: str | None) -> None:
    """What was asked for counts only where the response is silent, since a provider may serve another tier."""
    served = [tier for tier in (usage.service_tier, *response.tiers) if tier]
    record.tier = tier_of(usage.speed or request.speed, *(served or [request.service_tier]))
    record.region = region_of(region_in_id(request.model), usage.inference_geo, request.inference_geo)
    if record.cache_write and record.cache_write_long is None:
        options = request.prompt_cache_options if isinstance(request.prompt_cache_options, dict) else {}
        if (cache_ttl or options.get("ttl") or anthropic.cache_ttl(request)) in ("1h", "12h"):
            record.cache_write_long = record.cache_write
