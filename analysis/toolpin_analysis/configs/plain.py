"""The advice as data: for the exporter's `apply`, and for programs in other languages."""

from msgspec.structs import replace

from toolpin_analysis.configs import anthropic
from toolpin_analysis.configs.advice import Advice, Draft
from toolpin_analysis.configs.quoting import as_json


def write(advice: Advice) -> Draft:
    """A program follows this and reads no note, so advice that is on hold gives way to the setup in use."""
    result, verdict = advice.result, advice.result.verdict
    if verdict.change and verdict.hold:
        in_use = replace(
            verdict,
            change=False,
            strategy=verdict.current_strategy,
            pins=verdict.current_pins,
            servers=verdict.current_servers,
            reasons=[],
        )
        draft = write(Advice(replace(result, verdict=in_use)))
        return draft._replace(notes=["Until the hold ends, this describes the setup in use.", *draft.notes])
    data: dict[str, object] = {
        "agent": result.agent,
        "strategy": verdict.strategy,
        "change": advice.is_new,
        "pins": advice.choice[0],
        "servers": advice.choice[1],
        "api": result.api,
    }
    if advice.single_pins:
        data["single_pins"] = advice.single_pins
    if advice.task_pins:
        data["task_pins"] = advice.task_pins
    if advice.namespaces:
        data["namespaces"] = advice.namespaces
    if result.bridge:
        data["bridge"] = {"search": result.bridge.search, "call": result.bridge.call}
        return Draft("json", as_json(data), ["A tool behind the bridge is pinned there, and not by `apply`."])
    if advice.searches:
        notes = ["Keep the search tool and the pins loaded, and defer every other tool."]
    else:
        notes = ["Load every tool. The pins are the set to use if you turn search on anyway."]
    if result.host == "api":
        own = anthropic.own_search_tools(result) if anthropic.fits(result) else []
        search_tool = f", search_tool={own[0]!r}" if own else ""
        notes.append(f"In Python, toolpin_exporter.apply(tools, advice{search_tool}) does this to a tool list.")
    return Draft("json", as_json(data), notes)
