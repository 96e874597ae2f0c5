"""Generated traffic of an agent behind a bridge. A token is four characters of the request, and nothing is cached."""

import json
import random

from tests.support.exchanges import SECRET, assistant, result, use, user

STRING, OBJECT = {"type": "string"}, {"type": "object"}


def defined(name, description="", /, **arguments):
    return {"name": name, "description": description, "input_schema": {"type": "object", "properties": arguments}}


PAIR = [defined("tool_search", "Finds tools.", query=STRING), defined("tool_call", name=STRING, arguments=OBJECT)]
FASTMCP = [defined("search_tools", query=STRING), defined("call_tool", name=STRING, arguments=OBJECT)]
SHELL = defined("shell", "Runs a command.", command=STRING)
_FILTER = {"type": "string", "description": "Narrows the rows to those that hold this text, in any column."}
REAL = {
    name: defined(name, f"Will {name.replace('_', ' ')} in the ledger.", **{f"filter_{n}": _FILTER for n in range(6)})
    for name in (
        f"{verb}_{noun}" for verb in ("read", "list", "close") for noun in ("invoice", "order", "route", "bin")
    )
}


def as_json(names):
    return json.dumps([REAL[name] for name in names])


def tasks(count=30, seed=0):
    """The tools that each session needs. Most need read_invoice."""
    draw = random.Random(seed)
    return [(["read_invoice"] if number % 5 else []) + [draw.choice(list(REAL)[4:])] for number in range(count)]


def bridged_log(needs, pair=PAIR, pins=(), own=(), answer=as_json, key="name", first=0, model="claude-sonnet-4-6"):
    """Each session searches for every tool that is not pinned, and gets it with two others. With no pair, all load."""
    tools = [*own, *(REAL[name] for name in pins), *pair]
    entries = []
    for number, needed in enumerate(needs, first):
        steps = []
        for name in needed:
            if name in pins:
                steps.append((name, {"filter_0": SECRET}, SECRET))
                continue
            found = [name, *[other for other in list(REAL)[1:4] if other != name][:2]]
            steps.append((pair[0]["name"], {"query": name.replace("_", " ")}, answer(found)))
            steps.append((pair[-1]["name"], {key: name, "arguments": {"name": SECRET}}, SECRET))
        history = [user()]
        for place, step in enumerate([*steps, None]):
            content = [use(step[0], f"toolu_{number}_{place}") | {"input": step[1]}] if step else []
            request = {"model": model, "tools": tools, "messages": history}
            usage = {"input_tokens": 2000 + len(json.dumps(request)) // 4, "output_tokens": 40}
            response = {"id": f"msg_{number}_{place}", "type": "message", "content": content, "usage": usage}
            envelope = {"agent": "depot", "session": f"s{number}", "latency_ms": 2000}
            when = 1_790_000_000 + 600 * number + 3 * place
            entries.append(envelope | {"timestamp": when, "request": request, "response": response})
            if step:
                history = [*history, assistant(*content), user(result(content[0]["id"], step[2]))]
    return entries
