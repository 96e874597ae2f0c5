import random
from datetime import UTC, datetime
from itertools import islice, pairwise

import msgspec
import pytest

from tests.support.scripted import START
from toolpin.demo.fleet import fleet_exchanges
from toolpin.run import pipeline
from toolpin_analysis.link import link
from toolpin_analysis.model.document import documented
from toolpin_analysis.model.policy import Policy
from toolpin_collector.batch import Batch
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.records import Call, Catalog, Entry, Record, Search, ToolResult
from toolpin_collector.rows import Traffic, to_rows

IMPORTED = START + 10**6
CATALOG = Catalog.of([Entry("find", deferred=False), Entry("a", deferred=True), Entry("b", deferred=True)])


def record(id, at=0, **fields):
    return Record(**{"id": id, "agent": "agent", "source": "test", "start": START + at, **fields})


def linked(*records):
    evidence = link(Traffic("agent", to_rows(records, IMPORTED), {CATALOG.id: CATALOG}, {}, {}))
    backwards = link(Traffic("agent", to_rows(records[::-1], IMPORTED), {CATALOG.id: CATALOG}, {}, {}))
    assert repr(backwards) == repr(evidence)
    return evidence


def called(evidence):
    return [evidence.tools[tool].name for tool in evidence.calls.tool]


def test_copies_merge_field_by_field():
    evidence = linked(
        record("r", uncached=900, output=9, calls=[Call("a", "1")]),
        record(
            "r", uncached=5, cache_read=895, output=159, latency=2.0, calls=[Call("a", "1", failed=True), Call("b")]
        ),
    )
    requests = evidence.requests
    assert (list(requests.prompt), list(requests.output), list(requests.latency)) == ([900], [159], [2])
    assert (called(evidence), evidence.calls.failed[0]) == (["a", "b"], 1)


def test_a_copy_with_only_the_request_id_joins_the_one_with_both():
    evidence = linked(record("msg", request_id="req", uncached=7), record("req", request_id="req", latency=1.5))
    assert (list(evidence.requests.uncached), list(evidence.requests.latency)) == ([7], [1.5])


def test_a_chain_of_responses_is_one_session_that_inherits_its_tools():
    evidence = linked(
        record("1", start=None, catalog=CATALOG.id, uncached=30),
        record("2", start=None, previous="1", inherits=True, uncached=20),
        record("3", start=None, previous="2", inherits=True, uncached=10),
        record("other", session_key="key"),
    )
    assert len(evidence.sessions) == 2
    assert list(evidence.requests.uncached[1:]) == [30, 20, 10]
    assert list(evidence.requests.setup) == [-1, 0, 0, 0]


def test_a_chain_that_loops_still_ends():
    assert len(linked(record("1", previous="2"), record("2", previous="1")).sessions) == 1


def test_an_ordinary_tool_that_returns_references_is_a_search_even_when_it_finds_nothing():
    common = {"session": "s", "catalog": CATALOG.id}
    evidence = linked(
        record("1", 1, calls=[Call("find", "x")], latency=4.0, **common),
        record("2", 2, tool_results=[ToolResult("x", "find")], calls=[Call("find", "x")], latency=2.0, **common),
        record("3", 3, tool_results=[ToolResult("x", "find", found=["a"])], calls=[Call("a", "y")], **common),
    )
    searches = evidence.searches
    assert called(evidence) == ["a"]
    assert (list(searches.empty), list(searches.fruitless), list(searches.seconds)) == ([1, 0], [1, 0], [4, 2])


def test_a_search_beside_a_call_adds_no_round_trip():
    evidence = linked(record("1", latency=9.0, calls=[Call("b", "c")], searches=[Search(False, "s", ["a"])]))
    assert not evidence.searches.round_trip[0]


def test_a_search_whose_result_is_not_logged_is_neither_empty_nor_fruitless():
    searches = linked(record("1", searches=[Search(False, "s")])).searches
    assert (searches.empty[0], searches.fruitless[0]) == (False, False)


def test_a_tool_span_counts_as_a_call_only_where_the_request_lists_none():
    def span(id, at, name):
        return record(id, at, kind="context", session="s", tool_results=[ToolResult(name=name)])

    evidence = linked(
        record("1", 1, session="s"),
        span("t1", 2, "a"),
        record("2", 3, session="s", calls=[Call("b")]),
        span("t2", 4, "b"),
    )
    assert (called(evidence), list(evidence.calls.request)) == (["a", "b"], [0, 1])


def analysed(batches):
    with pipeline.temporary_store() as store:
        pipeline.write_batches(store.writer.write, batches)
        return msgspec.to_builtins(documented(pipeline.analyze_whole(store, Policy())).agents)


@pytest.fixture(scope="module")
def traffic():
    entries = list(fleet_exchanges(datetime(2026, 1, 1, tzinfo=UTC)))
    agents = {entry["agent"] for entry in entries}
    some = [e for agent in sorted(agents) for e in islice((e for e in entries if e["agent"] == agent), 250)]
    batches = list(read_entries(some, ReadOptions(keep_queries=True)))
    return batches, analysed(batches)


@pytest.mark.parametrize("seed", range(3))
def test_order_batching_and_repetition_change_nothing(traffic, seed):
    batches, expected = traffic
    rng = random.Random(seed)
    records = [record for batch in batches for record in batch.records]
    records += rng.sample(records, len(records) // 3)
    rng.shuffle(records)
    cuts = [0, *sorted(rng.sample(range(len(records)), 6)), len(records)]
    pieces = [Batch(records[start:end]) for start, end in pairwise(cuts)]
    pieces += [Batch(catalogs=batch.catalogs, definitions=batch.definitions) for batch in batches]
    rng.shuffle(pieces)
    assert analysed(pieces) == expected


def test_requests_that_a_relay_gave_one_id_stay_apart_and_their_copies_still_merge():
    sent = [
        record("relay", 100 * session + 5 * step, session=f"s{session}", uncached=1000 + step, output=1)
        for session in range(3)
        for step in range(2)
    ]
    seen_again = [msgspec.structs.replace(each, source="other", start=each.start + 0.1, output=9) for each in sent]
    evidence = linked(*sent, *seen_again)
    assert (len(evidence.sessions), list(evidence.requests.output)) == (3, [9] * 6)


@pytest.mark.parametrize(
    ("host", "change", "requests"),
    [
        ("api", {"session": "b", "start": START + 900}, 2),
        ("api", {"session": "b", "uncached": 800}, 2),
        ("api", {"start": START + 900}, 1),
        ("api", {"uncached": 800}, 1),
        ("codex", {"session": "b", "start": START + 900}, 1),
    ],
)
def test_a_short_id_that_collides_is_told_from_a_copy(host, change, requests):
    first = record("chatcmpl-7", session="a", uncached=500, host=host)
    assert len(linked(first, msgspec.structs.replace(first, **change)).requests.session) == requests
