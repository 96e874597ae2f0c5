"""The Node SDKs and the Vercel AI SDK: a TypeScript function that hands the advice to the exporter's `apply`."""

import json

from toolpin_analysis.configs import anthropic
from toolpin_analysis.configs.advice import NEW_SESSIONS_ONLY, Advice, Draft

_NEEDS_PACKAGE = "This uses the npm package toolpin-exporter, whose apply() sends nothing and needs no collector."
_SNIPPET = """\
{imports}import {{ apply, type Tools }} from "toolpin-exporter";

const ADVICE = {advice};

/** {does} Send withAdvice(tools) in place of tools. */
export function withAdvice<Given extends Tools>(tools: Given{task}): Given {{
  return apply(tools, ADVICE{options});
}}
"""


def write_anthropic(advice: Advice) -> Draft:
    notes = ["Send the whole list with every request, deferred tools too, and keep the search blocks in the history."]
    return _draft(advice, _own_search(advice), notes if advice.searches else [])


def write_openai(advice: Advice) -> Draft:
    notes = [*advice.server_notes(), "Keep the search items, and each function_call's namespace, in the history."]
    return _draft(advice, None, notes if advice.searches else [])


def write_vercel(advice: Advice) -> Draft:
    on_anthropic = anthropic.fits(advice.result)
    own_search = _own_search(advice) if on_anthropic else None
    if own_search or not advice.searches:
        return _draft(advice, own_search, [])
    provider, search = ("anthropic", "toolSearchBm25_20251119") if on_anthropic else ("openai", "toolSearch")
    notes = [f"It sets providerOptions.{provider}.deferLoading, and adds the provider's search tool if you have none."]
    imports = f'import {{ {provider} }} from "@ai-sdk/{provider}";\n'
    return _draft(advice, f"{provider}.tools.{search}()", notes, imports)


def _own_search(advice: Advice) -> str | None:
    return next(map(json.dumps, anthropic.own_search_tools(advice.result)), None)


def _draft(advice: Advice, search_tool: str | None, notes: list[str], imports: str = "") -> Draft:
    """`search_tool` is an expression. Names enter as ASCII JSON, which is also a TypeScript literal."""
    pins, servers = advice.choice
    search = {"strategy": "search", "pins": pins, "servers": servers, "namespaces": advice.namespaces or None}
    options = [f"searchTool: {search_tool}"] if search_tool else []
    if advice.task_pins:
        search["task_pins"] = advice.task_pins
        options.append("task")
    data = search if advice.searches else {"strategy": "load_all"}
    snippet = _SNIPPET.format(
        imports=imports,
        advice=json.dumps({key: value for key, value in data.items() if value is not None}, indent=2),
        does="Keeps the pins loaded and defers the rest." if advice.searches else "Loads every tool, without search.",
        task=", task?: string" if advice.task_pins else "",
        options=f", {{ {', '.join(options)} }}" if options else "",
    )
    return Draft("typescript", snippet, [NEW_SESSIONS_ONLY, *notes, _NEEDS_PACKAGE])
