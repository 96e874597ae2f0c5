"""Token counts, and the tier that prices them."""

from toolpin_collector.readers.values import uncached_within
from toolpin_collector.readers.wire import anthropic, bedrock, openai
from toolpin_collector.readers.wire.shapes import Usage
from toolpin_collector.records import Record

_STANDARD_TIERS = (None, "", "standard", "default", "auto", "on_demand", "standard_only")


def read_usage(record: Record, usage: Usage, first_pass: Usage | None = None) -> None:
    if usage.prompt_tokens is not None or usage.input_tokens_details or record.api == "responses":
        openai.read_usage(record, usage)
    elif usage.converse_input is not None:
        bedrock.read_usage(record, usage)
    else:
        anthropic.read_usage(record, usage, first_pass)
    record.tier = tier_of(usage.speed, usage.service_tier)


def read_inclusive(record: Record, total: int | None, read: int | None, written: int | None) -> None:
    """For an input count that holds the cached tokens."""
    record.uncached, record.cache_read, record.cache_write = uncached_within(total, read, written), read, written


def tier_of(*stated: str | None) -> str | None:
    return next((tier for tier in stated if tier not in _STANDARD_TIERS), None)
