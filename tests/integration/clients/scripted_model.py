"""A model for the provider mock that calls the tools that it is told to, and searches first for any that it lacks."""

import json
import re
from collections import deque
from typing import NamedTuple

from tests.support.provider_mock import Call, Search, Turn

# Long enough that a search costs what it does on a real model, where the mock itself answers at once.
SECONDS_TO_SEARCH = 1.5
_SEARCH_TOOLS = {"ToolSearch": "query", "tool_search_tool": "pattern"}


class Offered(NamedTuple):
    namespace: str | None
    name: str
    definition: dict

    @property
    def full_name(self):
        return f"{self.namespace}__{self.name}" if self.namespace and self.namespace.startswith("mcp__") else self.name


def offered(request):
    """Every tool of a Messages or Responses request. Codex's default model gets them as an input item."""
    added = [tool for item in _items(request, "additional_tools") for tool in item["tools"]]
    return _flat([*(request.get("tools") or []), *added])


def loaded(request):
    """The names of the tools whose definitions the model sees before any search."""
    tools = [tool for tool in offered(request) if not tool.definition.get("defer_loading")]
    described = " ".join(tool.definition["description"] for tool in tools if tool.name == "exec")
    return {tool.full_name for tool in tools} | set(re.findall(r"### `(mcp__\w+)`", described))


class ScriptedModel:
    def __init__(self, tools):
        """Each is a name, or a name and its arguments."""
        self._left = deque((tool, {}) if isinstance(tool, str) else tool for tool in tools)
        self._searched = set()

    def __call__(self, request):
        tools = {tool.name: tool for tool in offered(request)}
        if not tools or not self._left:
            return Turn("Done.")
        wanted, arguments = self._left[0]
        first_try = wanted not in self._searched
        if first_try and not any(_is(name, wanted) for name in loaded(request)):
            self._searched.add(wanted)
            return _search(tools, wanted)
        self._left.popleft()
        if "exec" in tools:
            named = f"ALL_TOOLS.find(tool => tool.name.endsWith('__{_in_script(wanted)}')).name"
            script = f"text(await tools[{named}]({json.dumps(arguments)}))"
            return Turn(calls=[Call("exec", script=script, namespace=tools["exec"].namespace)])
        found = _flat([tool for item in _items(request, "tool_search_output") for tool in item["tools"]])
        tool = next((tool for tool in [*tools.values(), *found] if _is(tool.name, wanted)), None)
        if tool is None:
            return Turn(f"There is no {wanted}.")
        return Turn(calls=[Call(tool.name, arguments, namespace=tool.namespace)])


def _search(tools, wanted):
    if "exec" in tools:
        script = f"text(ALL_TOOLS.filter(tool => tool.name.endsWith({json.dumps(_in_script(wanted))})))"
        return Turn(calls=[Call("exec", script=script, namespace=tools["exec"].namespace)], seconds=SECONDS_TO_SEARCH)
    calls = [Call(name, {key: wanted}) for name, key in _SEARCH_TOOLS.items() if name in tools]
    return Turn(calls=calls, searches=[] if calls else [Search(wanted)], seconds=SECONDS_TO_SEARCH)


def _is(name, member):
    return re.search(rf"(^|__|-)({member}|{_in_script(member)})$", name) is not None


def _in_script(member):
    return member.replace("-", "_")


def _items(request, kind):
    return [item for item in request.get("input", []) if item.get("type") == kind]


def _flat(tools):
    members = [Offered(group["name"], tool["name"], tool) for group in tools for tool in group.get("tools", [])]
    return members + [Offered(None, tool["name"], tool) for tool in tools if "name" in tool and "tools" not in tool]
