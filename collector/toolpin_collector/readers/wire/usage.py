"""Token counts. Anthropic and Converse count cached tokens apart from the input; OpenAI counts them within it."""

from toolpin_collector.readers.wire.shapes import InputDetails, Usage
from toolpin_collector.records import Record

_NO_DETAILS = InputDetails()


def read_usage(record: Record, usage: Usage, first_pass: Usage | None = None) -> None:
    if usage.prompt_tokens is not None:
        _read_openai(record, usage, usage.prompt_tokens, usage.prompt_tokens_details or _NO_DETAILS)
        record.output = usage.completion_tokens
    elif usage.input_tokens_details or record.api == "responses":
        _read_openai(record, usage, usage.input_tokens, usage.input_tokens_details or _NO_DETAILS)
        record.output = usage.output_tokens
    elif usage.converse_input is not None:
        record.uncached, record.output = usage.converse_input, usage.converse_output
        record.cache_read, record.cache_write = usage.converse_read, usage.converse_write
    else:
        _read_anthropic(record, usage, first_pass)


def read_inclusive(record: Record, total: int | None, read: int | None, written: int | None) -> None:
    """Splits an input count that holds the cached tokens. One that is too small to hold them must exclude them."""
    cached = (read or 0) + (written or 0)
    record.uncached = total - cached if total is not None and total >= cached else total
    record.cache_read, record.cache_write = read, written


def _read_openai(record: Record, usage: Usage, total: int | None, details: InputDetails) -> None:
    # A gateway that serves Claude in this shape adds Anthropic's own cache fields.
    read = usage.cache_read_input_tokens or details.cached_tokens
    read_inclusive(record, total, read, usage.cache_creation_input_tokens or details.cache_write_tokens)
    if split := details.cache_write_tokens_details or usage.cache_creation:
        record.cache_write_long = split.ttl_12h_tokens or split.ephemeral_1h_input_tokens or 0


def _read_anthropic(record: Record, usage: Usage, first_pass: Usage | None) -> None:
    record.uncached, record.output = usage.input_tokens, usage.output_tokens
    record.cache_read, record.cache_write = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    if usage.cache_creation:
        record.cache_write_long = usage.cache_creation.ephemeral_1h_input_tokens
    if usage.iterations and len(usage.iterations) > 1:
        first_pass = next((each for each in usage.iterations if each.type == "message"), first_pass)
        for iteration in usage.iterations:
            if iteration.type == "compaction":
                _add_compaction(record, iteration)
    if first_pass:
        first = _sum(
            first_pass.input_tokens, first_pass.cache_read_input_tokens, first_pass.cache_creation_input_tokens
        )
        if 0 < first < _sum(record.uncached, record.cache_read, record.cache_write):
            record.first_pass = first


def _add_compaction(record: Record, usage: Usage) -> None:
    """Compaction is billed, but is left out of the response's own totals."""
    record.uncached = _sum(record.uncached, usage.input_tokens)
    record.cache_read = _sum(record.cache_read, usage.cache_read_input_tokens)
    record.cache_write = _sum(record.cache_write, usage.cache_creation_input_tokens)
    record.output = _sum(record.output, usage.output_tokens)
    if usage.cache_creation:
        record.cache_write_long = _sum(record.cache_write_long, usage.cache_creation.ephemeral_1h_input_tokens)


def _sum(*counts: int | None) -> int:
    return sum(filter(None, counts))
