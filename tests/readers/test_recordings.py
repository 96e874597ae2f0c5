"""Public recordings, through the store, against counts that were made without the readers."""

import gzip
import json
import statistics
from collections import Counter

import pytest

from tests.support.exchanges import read_files
from toolpin_collector.readers.listing import read_listing
from toolpin_collector.store import Store


def stored(tmp_path, source):
    """The first import's account and the rows. A second import must change nothing."""
    with Store(tmp_path / "store.duckdb") as store:
        first = store.writer.write(read_files(source))
        rows = [row for traffic in store.reader.traffic() for row in traffic.rows.to_pylist()]
        second = store.writer.write(read_files(source))
        assert sum(traffic.rows.num_rows for traffic in store.reader.traffic()) == len(rows)
    assert (first.rejected, second.accepted, second.duplicates) == ([], 0, first.accepted + first.duplicates)
    return first, rows


def prompt_tokens(rows):
    return sum(row[part] or 0 for row in rows for part in ("uncached", "cache_read", "cache_write"))


def count(rows, field):
    return sum(len(row[field]) for row in rows)


def logs_in(folder):
    for path in sorted(folder.rglob("*.jsonl*")):
        yield [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("claude-code/axi-github-search", (491, 0, 13_057_815, 442, 153)),
        ("claude-code/axi-github-upfront", (344, 30, 17_071_614, 445, 0)),
        ("claude-code/git-sync", (5736, 0, 1_226_113_123, 5958, 26)),
        ("claude-code/spotter", (882, 74, 78_817_313, 1112, 0)),
        ("airline/airline-sonnet.jsonl.gz", (467, 0, 3_838_336, 371, 0)),
        ("airline/airline-gpt.jsonl.gz", (475, 0, 2_457_794, 432, 0)),
    ],
)
def test_published_counts(tmp_path, real_traffic, name, expected):
    ingest, rows = stored(tmp_path, real_traffic / name)
    # A subagent's request may be in its own transcript and, less complete, in its parent's.
    fullest = {row["id"]: row for row in sorted(rows, key=lambda row: len(row["calls"])) if row["kind"] == "request"}
    rows = list(fullest.values())
    by_subagents = sum("/" in row["agent"] for row in rows)
    assert (
        ingest.accepted,
        by_subagents,
        prompt_tokens(rows),
        count(rows, "calls"),
        count(rows, "searches"),
    ) == expected


@pytest.mark.parametrize(("name", "first_prompt", "seconds"), [("search", 16_426, 37.4), ("upfront", 41_537, 30.3)])
def test_published_first_prompts_and_model_time(tmp_path, real_traffic, name, first_prompt, seconds):
    _, rows = stored(tmp_path, real_traffic / f"claude-code/axi-github-{name}")
    rows = [row for row in rows if "/" not in row["agent"]]
    assert statistics.median(prompt_tokens([row]) for row in rows if row["step"] == 0) == first_prompt
    assert round(statistics.mean(row["latency"] for row in rows if row["kind"] == "totals"), 1) == seconds


def test_published_search_times(real_traffic):
    searching = [
        record for record in read_files(real_traffic / "claude-code/axi-github-search").records if record.searches
    ]
    times = [record.latency for record in searching if record.latency is not None]
    assert (len(times), round(statistics.median(times), 1), round(statistics.mean(times), 1)) == (68, 3.5, 5.2)
    assert sum(record.searches[0].found == [] for record in searching) == 3


def test_every_exchange_is_read(tmp_path, real_traffic):
    ingest, _ = stored(tmp_path, real_traffic / "exchanges")
    # 1,069 entries, whose streams hold six more messages; eleven count tokens.
    assert (ingest.accepted + ingest.duplicates, ingest.skipped, ingest.skipped_files) == (1069 + 6 - 11, 11, 0)


def test_codex_against_a_plain_count(tmp_path, real_traffic):
    kinds, calls, prompt, billed = Counter(), set(), 0, 0
    for log in logs_in(real_traffic / "codex"):
        payloads = [line["payload"] for line in log]
        kinds.update(payload.get("type") for payload in payloads)
        calls |= {
            p["call_id"]
            for p in payloads
            if p.get("type") in ("function_call", "custom_tool_call", "mcp_tool_call_end")
        }
        usage = {json.dumps(p["info"]["total_token_usage"]): p["info"] for p in reversed(payloads) if p.get("info")}
        prompt += sum(info["last_token_usage"]["input_tokens"] for info in usage.values())
        billed += len(usage)
    _, rows = stored(tmp_path, real_traffic / "codex")
    assert (sum(row["uncached"] is not None for row in rows), prompt_tokens(rows)) == (billed, prompt)
    assert (count(rows, "calls"), count(rows, "searches")) == (len(calls) + kinds["web_search_call"], 11)
    assert len({row["session"] for row in rows}) == 26


def test_copilot_against_a_plain_count(tmp_path, real_traffic):
    events = [event for log in logs_in(real_traffic / "copilot-cli") for event in log]
    said = [event for event in events if event["type"] == "assistant.message"]
    metrics = [figures for event in events for figures in event["data"].get("modelMetrics", {}).values()]
    ingest, rows = stored(tmp_path, real_traffic / "copilot-cli")
    requests = [row for row in rows if row["kind"] == "request"]
    assert ingest.accepted == len({event["data"]["apiCallId"] for event in said})
    assert sum("/" in row["agent"] for row in requests) == sum("agentId" in event for event in said)
    assert count(rows, "calls") == sum(len(event["data"].get("toolRequests", ())) for event in said)
    assert sum(row["output"] or 0 for row in requests) == sum(event["data"].get("outputTokens", 0) for event in said)
    assert prompt_tokens(rows) == sum(figures["usage"]["inputTokens"] for figures in metrics)


def test_every_servers_listing_is_read(real_traffic):
    paths = sorted((real_traffic / "catalogs/servers").glob("*.json"))
    assert len(paths) == 30
    for path in paths:
        assert len(read_listing(path.stem, path).definitions) == len(json.loads(path.read_bytes())["tools"])
