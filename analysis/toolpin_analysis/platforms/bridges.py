"""The products that put a search tool and a call tool before an agent's real tools."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Product:
    name: str | None  # a `Bridge.product`
    title: str
    pin_setting: str | None = None  # where it has one
    lists_tools: bool = False  # by default it lists the real tools too, so it need not hide any
    result_extra_tokens: float = 0  # what a search result holds of each tool beyond the definition that a model loads
    source: str = ""


PRODUCTS = (
    Product(
        "fastmcp",
        "FastMCP",
        "always_visible",
        result_extra_tokens=45,
        source="fastmcp 4.2.12, whose results add a title, an output schema and `_meta`",
    ),
    Product("qwen-code", "Qwen Code", "tools.visible", source="https://github.com/QwenLM/qwen-code, pull request 6372"),
    Product("hermes", "Hermes", source="https://hermes-agent.nousresearch.com, Tool Search"),
    Product("litellm", "LiteLLM", source="litellm, proxy/_experimental/mcp_server/tool_search.py"),
    Product("toolhive", "ToolHive", source="https://github.com/stacklok/toolhive"),
    Product("docker", "Docker's MCP gateway", lists_tools=True, source="https://github.com/docker/mcp-gateway"),
)
SUGGESTED_PRODUCT = PRODUCTS[0]  # the one that is priced for a model with no search of its own
UNKNOWN_PRODUCT = Product(None, "your bridge")


def product_of(name: str | None) -> Product:
    return next((product for product in PRODUCTS if product.name == name), UNKNOWN_PRODUCT)
