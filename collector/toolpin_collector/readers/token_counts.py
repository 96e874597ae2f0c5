"""The one place where a source's token counts become a record's, checked against the total that the source states."""

from typing import NamedTuple

from toolpin_collector.records import Record

DISAGREE = "counts_disagree"
# Some providers leave a few tokens of their own out of a total's parts. A hundredth of a long prompt is more than that.
_SLACK_SHARE, _MOST_SLACK = 0.01, 100


class Stated(NamedTuple):
    """Counts as a source gives them. Sources differ on whether `prompt` holds the cache, and `output` the reasoning."""

    prompt: int | None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None
    reasoning: int | None = None
    total: int | None = None
    cache_apart: bool = False  # the source's format leaves the cached tokens out of `prompt`


class _Reading(NamedTuple):
    uncached: int
    output: int
    total: int  # what the source would then state


def set_counts(record: Record, stated: Stated) -> None:
    """Takes the reading that gives the stated total. If none does, the usual one stands and the record says so."""
    stated = _completed(stated)
    readings, agrees = _readings(stated), True
    chosen = readings[0]
    if stated.total and stated.prompt is not None and stated.output is not None:
        total = stated.total
        nearest = min(readings, key=lambda reading: abs(reading.total - total))
        if agrees := abs(nearest.total - total) <= min(_SLACK_SHARE * total, _MOST_SLACK):
            chosen = nearest
    record.uncached = None if stated.prompt is None else chosen.uncached
    record.output = None if stated.output is None else chosen.output
    record.cache_read, record.cache_write = stated.cache_read, stated.cache_write
    record.gaps = [gap for gap in record.gaps if gap != DISAGREE]
    if not agrees:
        record.gaps.append(DISAGREE)


def _completed(stated: Stated) -> Stated:
    """A missing prompt count is what the total leaves."""
    if stated.prompt is None and stated.output is not None and (stated.total or 0) > stated.output:
        return stated._replace(prompt=(stated.total or 0) - stated.output, cache_apart=False)
    return stated


def _readings(stated: Stated) -> list[_Reading]:
    """The likeliest first. A count that is too small to hold a part must leave that part out."""
    prompt, output, reasoning = stated.prompt or 0, stated.output or 0, stated.reasoning or 0
    read, written = stated.cache_read or 0, stated.cache_write or 0
    inside = [0] if stated.cache_apart else [part for part in (read + written, 0, read) if part <= max(prompt, 0)]
    outputs = [output, output + reasoning] if reasoning <= output else [output + reasoning, output]
    # Some gateways add up their total without the cache.
    return [
        _Reading(prompt - part, whole, prompt - part + cached + whole)
        for cached in (read + written, 0)
        for whole in outputs
        for part in inside
    ]
