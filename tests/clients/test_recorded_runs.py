"""Logs of the real clients, against the tables that the mock model wrote of the same runs."""

import re

import pytest

from toolpin.run.pipeline import analyze_whole, temporary_store, write_batches
from toolpin_analysis.advice.whatif import compare
from toolpin_analysis.link import link
from toolpin_analysis.model.document import documented
from toolpin_analysis.model.policy import Policy
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.listing import read_listing
from toolpin_collector.readers.options import ReadOptions

SERVERS = {"git": "git", "github": "github", "my-memory": "memory"}
# Loaded and deferred tools of the main agent. Claude Code and Codex keep deferred ones off the wire.
RUNS = {
    "claude-code/search": (11, 80),
    "claude-code/load-all": (90, 0),
    "claude-code/pin-two-servers": (32, 59),
    "claude-code/pin-one-tool": (12, 79),
    "claude-code/subagent": (11, 80),
    "codex/default-model": (12, 65),
    "codex/default-model-pin-git": (24, 53),
    "codex/gpt55-search": (None, 65),  # the rollout does not list the client's own tools
    "copilot/claude-search": (18, 65),
    "copilot/claude-search-otel-default": (18, 65),
    "copilot/gpt-search": (17, 65),
    "copilot/load-all": (82, 0),
    "copilot/subagent": (18, 65),
    "copilot/custom-agent": (None, None),  # the log does not say which tools the agent names
}


def own_log(folder):
    return [path for path in folder.iterdir() if path.name.startswith(("projects", "events", "rollout"))]


def fill(store, real_traffic, paths):
    listed = [read_listing(server, real_traffic / f"catalogs/servers/{name}.json") for server, name in SERVERS.items()]
    write_batches(store.writer.write, [*listed, *read_paths(list(map(str, paths)), ReadOptions())])


def wire(folder):
    """The first prompt, and the totals of requests, prompt, cache read, cache write, output and searches."""
    table = (folder.parent / "TRUTH.md").read_text().split(f"## {folder.name}\n")[1]
    first = re.search(r"\| 1 \|.*?\|.*?\| (\d+)", table)[1]
    return int(first), [int(count) for count in re.findall(r"\*\*(\d+)", table)[:6]]


@pytest.mark.parametrize("with_copies", [False, True])
@pytest.mark.parametrize("run", RUNS)
def test_counts_are_those_of_the_wire(real_traffic, run, with_copies):
    folder = real_traffic / "clients" / run
    with temporary_store() as store:
        fill(store, real_traffic, [folder] if with_copies else own_log(folder))
        agents = sorted(documented(analyze_whole(store, Policy())).agents, key=lambda agent: agent.agent)
    uncached, read, written, output = (
        sum(getattr(agent.tokens, part) or 0 for agent in agents)
        for part in ("uncached", "cache_read", "cache_write", "output")
    )
    requests, searches = sum(agent.requests for agent in agents), sum(agent.search.count for agent in agents)
    assert [requests, uncached + read + written, read, written, output, searches] == wire(folder)[1]
    assert [agent.agent for agent in agents] == ["shop", *["shop/general-purpose"] * run.endswith("subagent")]
    tools = (3, 46) if with_copies and run.endswith("custom-agent") else RUNS[run]
    assert (agents[0].tool_count.loaded, agents[0].tool_count.deferred) == tools


@pytest.mark.parametrize(
    ("seen", "pins", "ran"),
    [
        ("claude-code/search", None, "load-all"),
        ("claude-code/search", ["git", "my-memory"], "pin-two-servers"),
        ("claude-code/search", ["mcp__git__git_status"], "pin-one-tool"),
        ("copilot/claude-search", None, "load-all"),
        ("codex/default-model", ["git"], "default-model-pin-git"),
    ],
)
def test_the_first_prompt_of_another_setup_is_forecast(real_traffic, seen, pins, ran):
    folder = real_traffic / "clients" / seen
    with temporary_store() as store:
        fill(store, real_traffic, own_log(folder))
        (traffic,) = store.reader.traffic()
    forecast = compare(link(traffic), Policy(), (), pins is not None, pins or []).proposed.first_prompt_tokens
    assert forecast.value == pytest.approx(wire(folder.parent / ran)[0], rel=0.1)
    assert forecast.value > wire(folder)[0]


def test_copilots_spans_alone_count_the_search_tool_that_they_leave_out(real_traffic):
    with temporary_store() as store:
        fill(store, real_traffic, [real_traffic / "clients/copilot/claude-search/otel.jsonl.gz"])
        (agent,) = documented(analyze_whole(store, Policy())).agents
    assert (agent.tool_count.loaded, agent.tool_count.deferred) == RUNS["copilot/claude-search"]
