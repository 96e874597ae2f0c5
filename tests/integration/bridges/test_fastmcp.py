"""The closed loop: the real FastMCP and Anthropic's SDK against the mock, before and after toolpin's config."""

import asyncio
import os
import random
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

import toolpin_exporter
from tests.support.command import json_of, toolpin
from tests.support.exchanges import SECRET
from tests.support.provider_mock import Call, ProviderMock, Turn, tokens_billed

NO_PINS = "from fastmcp.server.transforms.search import BM25SearchTransform\nmcp.add_transform(BM25SearchTransform())"
SERVER = Path(__file__).with_name("ledger_server.py")
RARE = [f"{verb}_{noun}" for verb in ("close", "amend", "copy") for noun in ("route", "parcel", "contract", "refund")]
SESSIONS = 30


def needs(seed):
    """Every session reads an invoice, two in three read an order, and every other needs a rare tool."""
    draw = random.Random(seed)
    return [
        ["read_invoice", *["read_order"][: number % 3], *[draw.choice(RARE)][: number % 2]]
        for number in range(SESSIONS)
    ]


def model(request):
    """It calls a tool that it has, and searches for one that it has not. The user's message lists what it needs."""
    loaded, steps = {tool["name"] for tool in request["tools"]}, []
    for name in request["messages"][0]["content"].split():
        if name in loaded:
            steps.append(Call(name, {"customer": SECRET}))
        else:
            steps.append(Call("search_tools", {"query": name.replace("_", " ")}))
            steps.append(Call("call_tool", {"name": name, "arguments": {"customer": SECRET}}))
    done = len(request["messages"]) // 2
    return Turn(calls=[steps[done]]) if done < len(steps) else Turn("Done.")


async def run_agent(python, config, client, tasks):
    server = StdioServerParameters(
        command=python, args=[str(SERVER), str(config)], env={"FASTMCP_CHECK_FOR_UPDATES": "off"}
    )
    with Path(os.devnull).open("w") as quiet:
        async with Client(stdio_client(server, quiet)) as mcp:
            listed = (await mcp.list_tools()).tools
            tools = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in listed]
            for number, needed in enumerate(tasks):
                with toolpin_exporter.context(session=f"{config.stem}-{number}"):
                    await converse(mcp, client, tools, " ".join(needed))


async def converse(mcp, client, tools, task):
    messages = [{"role": "user", "content": task}]
    while True:
        with client.messages.stream(model="claude-sonnet-4-6", max_tokens=99, tools=tools, messages=messages) as stream:
            reply = stream.get_final_message()
        if (use := reply.content[-1]).type != "tool_use":
            return
        answer = await mcp.call_tool(use.name, use.input)
        assert not answer.is_error
        texts = [{"type": "text", "text": part.text} for part in answer.content]
        messages.append({"role": "assistant", "content": [use.to_dict(exclude_none=True)]})
        messages.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": use.id, "content": texts}]})


def test_applying_the_config_loads_the_pins_and_their_searches_go(program, tmp_path):
    python = program("fastmcp/bin/python")

    def run(name, code, seed):
        (config := tmp_path / f"{name}.py").write_text(code)
        provider.exchanges.clear()
        client = toolpin_exporter.instrument(provider.anthropic(), "depot", file=tmp_path / f"{name}.jsonl")
        asyncio.run(run_agent(python, config, client, needs(seed)))
        assert toolpin_exporter.flush(60)
        assert SECRET not in (tmp_path / f"{name}.jsonl").read_text()
        (agent,) = json_of(toolpin(tmp_path, "analyze", f"{name}.jsonl", "--json"))["agents"]
        prompt, output = tokens_billed(provider.exchanges)
        return agent, (3 * prompt + 15 * output) / 1e6 / SESSIONS

    with ProviderMock(model) as provider:
        before, _ = run("before", NO_PINS, seed=1)
        assert toolpin(tmp_path, "import", "before.jsonl").returncode == 0
        after, billed = run("after", toolpin(tmp_path, "config").stdout, seed=2)

    pins, forecast = before["verdict"]["pins"], before["strategies"]["pinned"]
    assert before["verdict"]["change"]
    assert pins[:2] == ["read_invoice", "read_order"]
    assert {tool["name"] for tool in provider.exchanges[0]["request"]["tools"]} == {*pins, "search_tools", "call_tool"}
    # Only the first run shows that these tools belong behind the bridge.
    (both,) = json_of(toolpin(tmp_path, "analyze", "before.jsonl", "after.jsonl", "--json"))["agents"]
    assert sorted(both["verdict"]["current_pins"]) == sorted(pins)
    assert {tool["name"] for tool in after["tools"] if tool["deferred"] is False} >= set(pins)
    assert after["search"]["count"] == sum(name not in pins for needed in needs(2) for name in needed)
    assert forecast["cost_usd"]["value"] == pytest.approx(billed, 0.1)
    assert forecast["searches"]["value"] == pytest.approx(after["search"]["count"] / SESSIONS, 0.1)
