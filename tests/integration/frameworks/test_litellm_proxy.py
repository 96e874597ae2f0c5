"""The real SDKs through a real LiteLLM proxy."""

import json
import os

import pytest

import toolpin_exporter
from tests.integration.frameworks.harness import OFFLINE
from tests.support.provider_mock import ProviderMock, Turn
from tests.support.sdk_agents import AGENTS, MARKER
from tests.support.server import Server, wait_for
from tests.support.spans import counts_at, counts_of, listening, marker_places

KEY = f"sk-{MARKER}-master-key-0123456789"
# LiteLLM leaves out the MCP connector's calls, and encrypts the ids that would tie a chain of whole replies together.
LOSSES = {
    ("messages", False): {"calls_hidden"},
    ("messages", True): {"calls_hidden"},
    ("responses-chained", False): {"sessions"},
}
CACHED = {"input_tokens": 70, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 30, "output_tokens": 9}


@pytest.fixture(scope="module")
def stack(program, tmp_path_factory):
    litellm, folder = program("litellm/bin/litellm"), tmp_path_factory.mktemp("litellm")
    with ProviderMock() as provider, Server(folder / "toolpin", ingest_token="i", admin_token="a") as server:
        routes = {"anthropic/claude-sonnet-4-6": provider.url, "openai/gpt-5.4": f"{provider.url}/v1"}
        callback = {"endpoint": f"{server.url}/v1/litellm", "headers": {"Authorization": "Bearer i"}, "max_retries": 5}
        config = {
            "model_list": [
                {
                    "model_name": model.partition("/")[2],
                    "litellm_params": {"model": model, "api_base": url, "api_key": MARKER},
                }
                for model, url in routes.items()
            ],
            "general_settings": {"master_key": KEY},
            "litellm_settings": {"callbacks": ["toolpin"]},
            "callback_settings": {"toolpin": {"callback_type": "generic_api", **callback}},
        }
        (folder / "config.yaml").write_text(json.dumps(config))
        command = [litellm, "--config", "config.yaml", "--host", "127.0.0.1", "--port"]
        env = os.environ | OFFLINE
        env |= {"ANTHROPIC_API_BASE": provider.url, "ANTHROPIC_API_KEY": MARKER}  # for the pass-through route
        with listening(command, cwd=folder, env=env) as proxy:
            yield provider, server, proxy


def agents_at(server, name):
    return server.get("/v1/recommendations", params={"agent": name, "fresh": True}).json()["agents"]


def gaps_at(server, name):
    return {gap["code"] for agent in agents_at(server, name) for gap in agent["gaps"]}


def as_logged(counts, agent, stream):
    """What is left of the truth in LiteLLM's log. Each loss must show as a gap."""
    lost = LOSSES.get((agent, stream), ())
    calls = {name: n for name, n in counts["calls"].items() if "calls_hidden" not in lost or name != "wiki_lookup"}
    return counts | {"calls": calls} | ({"sessions": counts["requests"]} if "sessions" in lost else {})


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("agent", AGENTS)
def test_litellm_and_the_exporter_agree_and_count_once(stack, tmp_path, agent, stream):
    (provider, server, proxy), name, exported = stack, f"{agent}-{stream}", tmp_path / "exported.jsonl"
    sdk, loop, options, script = AGENTS[agent]
    address = {"base_url": proxy if sdk == "anthropic" else f"{proxy}/v1", "api_key": KEY}
    client = getattr(provider, sdk)(**address, default_headers={"x-litellm-tags": f"agent:{name}"})
    client = toolpin_exporter.instrument(client, name, file=exported)
    provider.exchanges.clear()
    for number in range(2):
        *turns, last = script(number)
        provider.script(*turns, Turn(last.text, searches=last.searches, usage=CACHED if sdk == "anthropic" else None))
        loop(client, number, stream=stream, **options)
    assert toolpin_exporter.flush(120)
    wait_for(lambda: sum(each["requests"] for each in agents_at(server, name)) >= 6)
    on_the_wire = counts_of(provider.exchanges)
    assert gaps_at(server, name) & {"calls_hidden", "sessions"} == LOSSES.get((agent, stream), set())
    assert counts_at(server, name) == as_logged(on_the_wire, agent, stream)
    assert counts_of(map(json.loads, exported.read_text().splitlines())) == on_the_wire
    server.post("/v1/exchanges", content=exported.read_bytes()).raise_for_status()
    assert counts_at(server, name) == on_the_wire
    assert not marker_places(server, MARKER)


@pytest.mark.parametrize("stream", [False, True])
def test_the_pass_through_route_gives_the_same_counts(stack, stream):
    (provider, server, proxy), name = stack, f"passed-through-{stream}"
    _, loop, options, script = AGENTS["custom-search"]
    headers = {"x-litellm-tags": f"agent:{name}"}
    client = provider.anthropic(base_url=f"{proxy}/anthropic", api_key=KEY, default_headers=headers)
    provider.exchanges.clear()
    for number in range(2):
        provider.script(*script(number))
        loop(client, number, stream=stream, **options)
    wait_for(lambda: sum(each["requests"] for each in agents_at(server, name)) >= 6, 30)
    assert counts_at(server, name) == counts_of(provider.exchanges)
    assert not marker_places(server, MARKER)
