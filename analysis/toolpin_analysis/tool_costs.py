"""What each tool's definition adds to the bill of a session, with the setup now in use."""

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.figure import Figure, weakest
from toolpin_analysis.model.usage import ToolUse
from toolpin_analysis.searches.demand import token_prices

_LEAST_ERROR = 0.1  # One price stands for every token, wherever it sits in the cache.


def with_costs(view: AgentView) -> list[ToolUse]:
    """A loaded tool is paid for in every request, and a deferred one from the search that returns it."""
    tools, sizes, found = view.result.tools, view.estimates.sizes, view.evidence.found
    if view.setup_now is None or not view.sessions_now.any():
        return tools
    per_loaded, per_found = token_prices(view.forecast)
    if per_loaded is None or per_found is None:
        return tools
    returned = found.tool[found.new & view.sessions_now[view.search_session[found.search]]]
    loads = np.bincount(returned, minlength=len(view.names)) / view.sessions_now.sum()
    as_deferred = zip((loads * per_found).tolist(), (sizes.visible * per_loaded).tolist(), strict=True)
    deferred_terms = dict(zip(view.names, as_deferred, strict=True))

    def cost(tool: ToolUse) -> Figure | None:
        size = tool.definition_tokens
        if size is None or tool.name not in deferred_terms or tool.deferred is None:
            return None
        rate, name = deferred_terms[tool.name] if tool.deferred else (per_loaded, 0)
        value, low, high = [max(tokens * rate + name, 0) for tokens in (size.value, size.low, size.high)]
        low, high = min(low, value * (1 - _LEAST_ERROR)), max(high, value * (1 + _LEAST_ERROR))
        return Figure(value, low, high, weakest("estimated", size.basis))

    return [replace(tool, cost_usd=cost(tool)) for tool in tools]
