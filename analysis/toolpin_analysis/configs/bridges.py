"""Pins for an agent behind a bridge: FastMCP's setting, and plain names for any other."""

from toolpin_analysis.configs.advice import NEW_SESSIONS_ONLY, Advice, Draft
from toolpin_analysis.configs.quoting import as_json
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.usage import ToolUse
from toolpin_analysis.platforms import client_of
from toolpin_analysis.platforms.bridges import product_of


def is_behind_bridge(result: CohortResult) -> bool:
    return result.bridge is not None


def is_only_at_bridge(result: CohortResult) -> bool:
    """No tool list holds the real tools, to defer them in. A coding client may still have other servers to pin."""
    pins_servers = client_of(result.host).coding and result.verdict.servers is not None
    return result.bridge is not None and not (pins_servers and result.verdict.strategy == "search")


def fits_fastmcp(result: CohortResult) -> bool:
    """A pair that no row knows may be FastMCP's under other names."""
    if result.bridge:
        return result.bridge.product in ("fastmcp", None)
    return bool(result.other_search and result.other_search.through == "bridge" and result.other_search.better)


def write_fastmcp(advice: Advice) -> Draft:
    result = advice.result
    if result.bridge and not advice.searches:
        return Draft("text", "", ["Remove the search transform from the FastMCP server, so that it lists every tool."])
    if result.bridge:
        names = [tool.member or tool.name for tool in _pins(advice)]
        notes = ["Set `always_visible` on the search transform that the server has. RegexSearchTransform takes it too."]
    else:
        names = sorted(result.other_search.pins if result.other_search else ())
        notes = ["This is an option and not the verdict. It needs the tools in a FastMCP server, which is `mcp` here."]
    snippet = f"from fastmcp.server.transforms.search import BM25SearchTransform\n\nPINS = {_listed(names)}\n"
    visible = "PINS"
    if loaded := _beside(advice):
        why = "# These are loaded now, and may be pins already. FastMCP ignores a name that it does not serve."
        snippet, visible = f"{snippet}{why}\nLOADED = {_listed(loaded)}\n", "PINS + LOADED"
    snippet += f"\nmcp.add_transform(BM25SearchTransform(always_visible={visible}))\n"
    return Draft("python", snippet, [*notes, *_client_notes(advice), NEW_SESSIONS_ONLY])


def _listed(names: list[str]) -> str:
    return "[\n" + "".join(f"    {name!r},\n" for name in names) + "]"


def write_names(advice: Advice) -> Draft:
    if not (advice.result.bridge and advice.searches):
        return Draft("text", "", ["Take the bridge away, and list every tool in the request."])
    product = product_of(advice.result.bridge.product)
    if product.pin_setting:
        how = f"Put these names in {product.title}'s `{product.pin_setting}` setting."
    else:
        lacks = f"{product.title} has no known setting for pins. " if product.name else ""
        how = f"{lacks}List these tools beside the bridge, with their own definitions, and pass their calls on to it."
    names = [tool.name for tool in _pins(advice)]
    return Draft("json", as_json(names), [how, *_client_notes(advice), NEW_SESSIONS_ONLY])


def _pins(advice: Advice) -> list[ToolUse]:
    """A coding client's other pins go in its own settings."""
    return [tool for tool in advice.pins if tool.bridged]


def _beside(advice: Advice) -> list[str]:
    """The traffic cannot tell an agent's own tools from pins that are older than it."""
    if not advice.result.bridge or client_of(advice.result.host).coding:
        return []
    tools = advice.result.tools
    return sorted(
        each.name for each in tools if each.deferred is False and each.kind == "function" and not each.bridged
    )


def _client_notes(advice: Advice) -> list[str]:
    client = client_of(advice.result.host)
    text = f"Keep the bridge's MCP server loaded in {client.title} too, or the client may defer these pins itself."
    return [text] if client.coding else []
