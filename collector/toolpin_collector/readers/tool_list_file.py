"""A file that holds a tool list: an MCP `tools/list` result, a provider's `tools`, or a request that has them."""

from pathlib import Path

from toolpin_collector.errors import UserError
from toolpin_collector.readers.compression import read_chunks
from toolpin_collector.readers.documents import split
from toolpin_collector.readers.format import BAD_INPUT, Json, Unreadable, reason_for
from toolpin_collector.readers.tools import objects
from toolpin_collector.readers.values import parse
from toolpin_collector.records import MAX_TOOLS

_DEFINING_KEYS = frozenset({"description", "inputSchema", "input_schema", "parameters", "defer_loading"})
_WRAPPING_KEYS = frozenset({"function", "toolSpec", "cachePoint", "systemTool"})
_PROVIDERS_TYPES = ("tool_search", "web_search", "mcp", "namespace", "code_", "file_search", "computer", "bash")
_PACKAGE_KEYS = frozenset({"version", "dependencies", "scripts"})  # a package.json has a name and a description too


def read_tool_objects(path: Path, wanted: str) -> list[Json]:
    """The tools as written, from one page or several. `wanted` tells the user what to give instead of a wrong file."""
    tools: list[Json] = []
    try:
        with path.open("rb") as file:
            for _, document in split(read_chunks(file), ""):
                tools += _tools_in(parse(document))
                if len(tools) > MAX_TOOLS:
                    raise Unreadable(f"it has over {MAX_TOOLS:,} tools, which is the limit")
        if not tools:
            raise Unreadable("it lists no tools")
    except (OSError, *BAD_INPUT) as error:
        cause = error.strerror if isinstance(error, OSError) else reason_for(error)
        raise UserError(f"Cannot read {path} ({cause}): give {wanted}.") from None
    return tools


def _tools_in(document: Json) -> list[Json]:
    page = document.get("result") or document.get("toolConfig") or document
    if "tools" in page and page.get("type") != "namespace":
        return objects(page["tools"])
    defines = "name" in page and page.keys() & _DEFINING_KEYS and not page.keys() & _PACKAGE_KEYS
    is_providers = page.keys() & _WRAPPING_KEYS or str(page.get("type")).startswith(_PROVIDERS_TYPES)
    return [page] if defines or is_providers else []
