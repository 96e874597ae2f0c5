"""What the vendors' rules of thumb say, which looks at the catalog and not at what searching costs."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from toolpin_analysis import display
from toolpin_analysis.model.advice import Guidance, Reason
from toolpin_analysis.model.evidence import Evidence, Floats
from toolpin_analysis.model.plans import Plans

_MANY_TOOLS, _MANY_MCP_TOOLS = 10, 200
_LARGE_TOKENS, _TINY_TOKENS = 10_000, 100
_NEARLY_EVERY_TOOL, _NEARLY_EVERY_SESSION = 0.9, 0.8
_GROWTH, _FEWEST_ADDED = 1.2, 3


@dataclass(frozen=True)
class ListShape:
    tools: int
    tokens: float
    servers: int
    server_tools: int
    earlier_tools: int | None
    all_used: bool = False
    names_every_tool: bool = True

    @property
    def grew(self) -> bool:
        earlier = self.earlier_tools
        return bool(earlier and self.tools >= max(earlier * _GROWTH, earlier + _FEWEST_ADDED))


def vendor_guidance(evidence: Evidence, plans: Plans, tokens: Floats, accuracy_falling: bool) -> Guidance:
    catalog = _describe(evidence, plans, tokens)
    return replace(guidance_for(catalog, accuracy_falling), tools=catalog.tools or None)


def guidance_for(catalog: ListShape, accuracy_falling: bool = False) -> Guidance:
    tools = ("" if catalog.names_every_tool else "at least ") + display.plural(catalog.tools, "tool")
    which = "The current list's definitions" if catalog.names_every_tool else "The tools that the log names"
    size = f"{which} take about {display.tokens(catalog.tokens)} tokens"
    many_servers = catalog.servers > 1 and catalog.server_tools >= _MANY_MCP_TOOLS
    for_search = {
        "over_10000_tokens": catalog.tokens > _LARGE_TOKENS and f"{size}, over 10,000.",
        "ten_or_more_tools": catalog.tools >= _MANY_TOOLS
        and f"The current list has {tools}, and search is suggested from 10.",
        "many_mcp_tools": many_servers and f"{catalog.servers} servers supply {catalog.server_tools:,} tools.",
        "growing_catalog": catalog.grew and f"The catalog grew from {catalog.earlier_tools} to {tools}.",
        "falling_accuracy": accuracy_falling and "The settings say selection accuracy is falling.",
    }
    for_load_all = {
        "all_used": catalog.all_used and "Nearly every tool is used in nearly every session.",
        "under_ten_tools": catalog.tools < _MANY_TOOLS and f"The current list has {tools}, fewer than 10.",
        "under_100_tokens": catalog.tokens < _TINY_TOKENS and f"{size}, under 100.",
    }
    if not catalog.names_every_tool:
        # Every count is then a lower bound, which can speak only for search.
        reasons = [Reason(code, text) for code, text in for_search.items() if isinstance(text, str)]
        unknown = Reason("catalog_unknown", "The rules cannot be applied, since the log does not name every tool.")
        return Guidance("search", reasons) if reasons else Guidance("load_all", [unknown])
    search = not catalog.all_used and (catalog.tokens > _LARGE_TOKENS or not any(for_load_all.values()))
    reasons = [
        Reason(code, text) for code, text in (for_search if search else for_load_all).items() if isinstance(text, str)
    ]
    return Guidance("search" if search else "load_all", reasons)


def _describe(evidence: Evidence, plans: Plans, tokens: Floats) -> ListShape:
    is_tool = np.array([tool.kind in ("function", "builtin", "provider") for tool in evidence.tools], dtype=np.bool_)
    in_use = evidence.setups[plans.setup].tools if plans.setup is not None else np.empty(0, np.int64)
    tools = in_use[is_tool[in_use]]
    servers = [server for index in tools if (server := evidence.tools[index].server)]
    well_used = plans.sessions_using[tools] >= _NEARLY_EVERY_SESSION * len(evidence.sessions)
    sizes = np.array([is_tool[setup.tools].sum() for setup in evidence.setups])[
        plans.session_setup[plans.session_setup >= 0]
    ]
    at_first = int(np.median(sizes[: max(len(sizes) // 10, 1)])) if len(sizes) else 0
    return ListShape(
        tools=len(tools),
        tokens=float(tokens[tools].sum()),
        servers=len(set(servers)),
        server_tools=len(servers),
        all_used=len(tools) > 0 and bool(well_used.mean() >= _NEARLY_EVERY_TOOL),
        earlier_tools=at_first,
        names_every_tool=plans.names_every_tool,
    )
