"""One real tool has one name, however calls, results, catalogs and tool lists spell it."""

from collections import Counter

import pytest

from toolpin_analysis.link.bridges.names import RealTools
from toolpin_collector.bridges.pairs import Bridge
from toolpin_collector.readers.listing import listing_batch

PAIR = [Bridge("find", "run")]


def names(real):
    return {spelling: tool.name for spelling, tool in real.by_name.items()}


def listings(**by_server):
    batches = {server: listing_batch(server, tools) for server, tools in by_server.items()}
    return {server: batch.catalogs[batch.listings[0].catalog] for server, batch in batches.items()}


def test_a_results_spelling_gives_way_to_that_of_the_calls():
    uses = Counter({"git__log": 3, "send": 2, "git/log": 0, "mail/send": 0, "a/read": 1, "b/read": 0})
    found = names(RealTools(uses, {}, PAIR))
    assert [found[name] for name in ("git/log", "mail/send", "a/read", "b/read")] == [
        "git__log",
        "send",
        "a/read",
        "b/read",
    ]


@pytest.mark.parametrize("pinned", ["files_write", "files__write", "write"])
def test_a_pin_is_the_tool_that_went_through_the_bridge(pinned):
    real = RealTools(Counter({"files/write": 9, "notes/write": 1}), {}, PAIR)
    real.take_listed_names(always=set(), ever={pinned}, coding=False)
    assert names(real) == {"files/write": pinned, "notes/write": "notes/write"}


def test_an_agents_own_tool_is_not_taken_for_a_servers():
    real = RealTools(Counter({"files/write": 9}), {}, PAIR)
    real.take_listed_names(always={"write"}, ever={"write"}, coding=False)
    assert names(real) == {"files/write": "files/write"}


def test_in_a_coding_client_a_pin_has_the_bridges_prefix_and_a_built_in_stays_apart():
    real = RealTools(Counter({"refund": 2, "bash": 1}), {}, [Bridge("gw-search_tools", "gw-call_tool")])
    real.take_listed_names(always=set(), ever={"gw-refund", "bash"}, coding=True)
    assert names(real) == {"refund": "gw-refund", "bash": "gw-bash"}


def test_only_the_catalogs_of_what_is_behind_the_bridge_are_added():
    def tools(*members):
        return [{"name": name, "description": "Does it."} for name in members]

    given = listings(ledger=tools("a", "b", "c", "d"), unrelated=tools("a", "x", "y", "z"))
    real = RealTools(Counter({"a": 1, "b": 1, "c": 0}), given, PAIR)
    assert (sorted(real.by_name), real.whole) == (["a", "b", "c", "d"], True)
