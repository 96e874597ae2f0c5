"""Checking a tool list before it ships: by itself, against the list before it, and against past traffic."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from toolpin_analysis import display
from toolpin_analysis.advice.guidance import ListShape, guidance_for
from toolpin_analysis.estimate.definitions import definition_tokens
from toolpin_analysis.model.check import Check, Demand, Lost
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.platforms import model_of, tokenizers
from toolpin_analysis.searches.impact import Definitions, Impact, impact_on
from toolpin_analysis.searches.list_findings import MAX_LISTED, findings_of_list
from toolpin_collector.readers.tools import Tool


class Budgets(NamedTuple):
    max_tokens: int | None = None
    max_increase: int | None = None


def check_list(
    new: Sequence[Tool], old: Sequence[Tool] | None, demands: Sequence[Demand] | None, model: str, budgets: Budgets
) -> Check:
    family = model_of(model).tokenizer
    now, earlier = _by_name(new), None if old is None else _by_name(old)
    tokens = _tokens(now, family)
    added_tokens = None if earlier is None else tokens - _tokens(earlier, family)
    impacts = [impact for demand in demands or () if (impact := impact_on(demand, now, earlier))]
    servers = [tool.entry.server for tool in new if tool.entry.server and tool.entry.name in now]
    was = now if earlier is None else earlier
    # The model chooses a namespace by its description, so an edit to that is a rewording too.
    worded, was_worded = {**now, **_namespaces(new)}, {**was, **_namespaces(new if old is None else old)}
    spent = {"max_tokens": tokens, "max_increase": added_tokens or 0}
    return Check(
        model=model,
        tools=len(now),
        tokens=_estimate(tokens, family),
        added_tokens=None if added_tokens is None else _estimate(added_tokens, family),
        added=sorted(now.keys() - was.keys()),
        removed=sorted(was.keys() - now.keys()),
        reworded=sorted(name for name in worded.keys() & was_worded.keys() if _differ(worded, was_worded, name)),
        lost=_lost(impacts),
        replayed_searches=sum(impact.replayed for impact in impacts) if impacts else None,
        costs=[impact.cost for impact in impacts],
        findings=[*_missing_pins(impacts), *findings_of_list(new, family)],
        guidance=guidance_for(ListShape(len(now), tokens, len(set(servers)), len(servers), len(was))),
        over_budget=[name for name, most in budgets._asdict().items() if most is not None and spent[name] > most],
    )


def _by_name(tools: Sequence[Tool]) -> Definitions:
    return {tool.entry.name: tool.definition for tool in tools if tool.entry.kind in ("function", "provider")}


def _namespaces(tools: Sequence[Tool]) -> Definitions:
    return {tool.entry.name: tool.definition for tool in tools if tool.entry.kind == "namespace"}


def _differ(now: Definitions, was: Definitions, name: str) -> bool:
    """A definition's id does not depend on the order of its schema's keys."""
    new, old = now[name], was[name]
    return (new and new.id) != (old and old.id)


def _tokens(tools: Definitions, family: str) -> int:
    return sum(round(definition_tokens(definition, family)) for definition in tools.values())


def _estimate(tokens: int, family: str) -> Figure:
    margin = round(abs(tokens) * tokenizers.relative_error(family))
    return Figure(tokens, tokens - margin, tokens + margin, "estimated")


def _lost(impacts: list[Impact]) -> list[Lost]:
    """Over all cohorts, the most searched first."""
    merged: dict[str, Lost] = {}
    for each in (lost for impact in impacts for lost in impact.lost):
        first = merged.get(each.tool, Lost(each.tool, 0, each.removed, 0, each.queries))
        merged[each.tool] = replace(first, searches=first.searches + each.searches, calls=first.calls + each.calls)
    return sorted(merged.values(), key=lambda each: (-each.searches, -each.calls, each.tool))


def _missing_pins(impacts: list[Impact]) -> Iterator[Finding]:
    pins = list(dict.fromkeys(pin for impact in impacts for pin in impact.missing_pins))
    if pins:
        agents = sorted({impact.cost.agent for impact in impacts if impact.missing_pins})
        yield Finding(
            "pin_missing",
            f"The new list lacks {display.names(pins, 3)}, pinned by {display.names(agents, 3)}.",
            pins[:MAX_LISTED],
            "Update the pins in the same change, or keep these names.",
            {"pins": len(pins)},
        )
