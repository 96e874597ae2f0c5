"""The one place where a source's token counts become a record's, checked against the total that the source states."""

from itertools import product
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace

from toolpin_collector.records import Record

DISAGREE = "counts_disagree"
# Some providers leave a few tokens of their own out of a total's parts. A hundredth of a long prompt is more than that.
_SLACK_SHARE, _MOST_SLACK = 0.01, 100


class Stated(Struct, frozen=True, gc=False):
    """Counts as a source gives them. Sources differ on whether `prompt` holds the cache, and `output` the reasoning."""

    prompt: int | None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None
    reasoning: int | None = None
    total: int | None = None
    cache_apart: bool = False  # the source's format leaves the cached tokens out of `prompt`


def set_counts(record: Record, stated: Stated) -> None:
    """Takes the reading that gives the stated total. If none does, the usual one stands and the record says so."""
    stated = _completed(stated)
    prompts, outputs = _uncached_readings(stated), _output_readings(stated)
    uncached, output, agrees = prompts[0], outputs[0], True
    if stated.total and stated.prompt is not None and stated.output is not None:
        # Some gateways add up their total without the cache.
        rests = stated.total - (stated.cache_read or 0) - (stated.cache_write or 0), stated.total
        misses = [(abs(rest - out - own), own, out) for rest, out, own in product(rests, outputs, prompts)]
        miss, *nearest = min(misses, key=itemgetter(0))
        if agrees := miss <= min(_SLACK_SHARE * stated.total, _MOST_SLACK):
            uncached, output = nearest
    record.uncached = None if stated.prompt is None else uncached
    record.output = None if stated.output is None else output
    record.cache_read, record.cache_write = stated.cache_read, stated.cache_write
    if DISAGREE in record.gaps:
        record.gaps = [gap for gap in record.gaps if gap != DISAGREE]
    if not agrees:
        record.gaps = [*record.gaps, DISAGREE]


def _completed(stated: Stated) -> Stated:
    """A missing prompt count is what the total leaves."""
    if stated.prompt is None and stated.output is not None and (stated.total or 0) > stated.output:
        return replace(stated, prompt=(stated.total or 0) - stated.output, cache_apart=False)
    return stated


def _uncached_readings(stated: Stated) -> list[int]:
    """The likeliest first. A count that is too small to hold a part must leave that part out."""
    prompt, read, written = stated.prompt or 0, stated.cache_read or 0, stated.cache_write or 0
    if stated.cache_apart:
        return [prompt]
    return [prompt - part for part in (read + written, 0, read) if part <= max(prompt, 0)]


def _output_readings(stated: Stated) -> list[int]:
    """The likeliest first. An output that is smaller than its reasoning must leave that out."""
    output, reasoning = stated.output or 0, stated.reasoning or 0
    return [output, output + reasoning] if reasoning <= output else [output + reasoning, output]
