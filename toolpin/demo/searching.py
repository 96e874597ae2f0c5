"""How a simulated agent goes looking for the tools that it cannot see."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from toolpin.demo.toolset import Toolset, words_of
from toolpin.demo.workload import Step


class Search(NamedTuple):
    query: str
    hits: tuple[str, ...]


def searches_before(steps: Sequence[Step], toolset: Toolset, found: Collection[str], limit: int) -> Iterator[Search]:
    """The searches made for the first of `steps`. The caller adds each one's hits to `found` before taking the next."""
    if not toolset.search:
        return
    step = steps[0]
    for query in step.dead_ends:
        yield Search(query, tuple(toolset.neighbours(query.replace(" ", "_"))[: limit - 1]))
    miss = step.miss
    for tool in step.calls:
        if tool not in toolset.deferred or tool in found:
            continue
        words = words_of(tool)
        if miss:
            wrong = toolset.neighbours(tool)[limit : 2 * limit] if miss == "wrong" else []
            yield Search(" ".join(words[-2:]), tuple(wrong))
            miss = None
        wanted = _wanted(tool, steps if step.looks_ahead else steps[:1], toolset, found)
        similar = [other for other in toolset.neighbours(tool)[:limit] if other not in wanted]
        yield Search(" ".join(words), (*wanted, *similar[: max(0, limit - len(wanted))]))


def _wanted(tool: str, steps: Sequence[Step], toolset: Toolset, found: Collection[str]) -> list[str]:
    """One query can cover several tools, if they are about the same thing."""
    related = toolset.neighbours(tool)
    needed = [other for step in steps for other in step.calls if other not in found and other in related]
    return list(dict.fromkeys([tool, *needed]))[:5]
