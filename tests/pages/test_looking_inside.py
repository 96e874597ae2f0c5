"""A tool's page, a session's page and the links between pages, as far as no browser is needed."""

import re

import pytest

from tests.reports.test_report_content import visible
from tests.support.crawl import crawl, few_of_a_kind
from tests.support.fleet import lines, sessions
from tests.support.scripted_traffic import Log, catalog, deferring, search
from tests.support.searching_desk import ORDERS, SESSIONS, searching_desk
from tests.support.server import Server
from toolpin.run import pipeline
from toolpin.run.one_session import keys_for, sessions_with
from toolpin.views.pages.html import own_address
from toolpin_analysis.link import link
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.plain_tables import Estimated, traffic_tables
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.rows import id_hash, shown_id


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("inside"), keep_queries=True, collect_only=True) as server:
        old = sessions("shop/Explore", 2, first_day=61, last_day=60)
        server.post("/v1/exchanges", content=lines(searching_desk().entries + old.entries)).raise_for_status()
        server.post("/v1/analyses").raise_for_status()
        yield server


def test_no_page_links_to_one_that_is_not_there(server):
    one_of_a_kind = few_of_a_kind(1)
    seen, broken = crawl(
        lambda url: server.get(url, follow_redirects=True), lambda url: url.startswith("/?") or one_of_a_kind(url)
    )
    assert broken == []
    assert {"/tools", "/tool", "/session", "/agent"} <= {url.partition("?")[0] for url in seen}


def test_a_tools_page_has_the_searches_that_found_and_missed_it(server):
    text = visible(server.get("/tool", params={"name": ORDERS, "agent": "helpdesk"}).text)
    assert f"{SESSIONS} searches found it" in text and "8 searches missed it" in text
    assert re.search("missed it Searches purchases 8 .* found it Searches list orders 24", text)
    assert "list orders of a customer." in text


def test_a_findings_examples_show_what_it_says(server):
    agent = server.get("/v1/recommendations").json()["agents"][0]
    (empty,) = (each for each in agent["findings"] if each["code"] == "empty_searches")
    assert len(empty["examples"]) == 3
    for example in empty["examples"]:
        assert "“purchases” found nothing" in visible(server.get("/session", params={"id": example}).text)


def test_a_needs_examples_are_the_latest_sessions_that_had_it():
    log = Log().sessions(30, deferring(catalog(12)), lambda n: [search("weather forecast")] if n % 2 else [])
    having = [entry["session"] for entry in log.entries if entry["response"]["stop_reason"] == "tool_use"]
    assert log.result().needs[0].examples == [shown_id(id_hash(name)) for name in having[::-1][:3]]


def test_a_senders_own_id_opens_the_session_and_stays_out_of_the_address(server):
    answer = server.get("/session", params={"id": " s0 ", "agent": "helpdesk"}, follow_redirects=True)
    assert re.fullmatch(r"id=[0-9a-f]{16}&agent=helpdesk", answer.url.query.decode())
    assert "Requests 7" in visible(answer.text) and "Generated." not in answer.text
    assert server.get("/session?id=<s>").status_code == 404


@pytest.mark.parametrize("given", ["//other.example/x", "https://other.example", "\\\\other.example", "http://[", ""])
def test_the_way_back_never_leaves_the_site(given):
    assert own_address(given) == "./"


def assert_each_session_alone_is_as_in_the_whole(batches, most):
    with pipeline.temporary_store() as store:
        pipeline.write_batches(store.writer.write, batches)
        whole = [
            row
            for own in store.reader.traffic()
            for row in traffic_tables(Estimated.of(link(own), Policy()))["sessions"].to_pylist()
        ]
        for row in whole[:: max(len(whole) // most, 1)]:
            found = [each.totals for each in sessions_with(store.reader, Policy(), keys_for(row["session"])[0])]
            (alone,) = (each for each in found if (each["agent"], each["session"]) == (row["agent"], row["session"]))
            keys = ("requests", "calls", "searches", "prompt_tokens", "success")
            assert [alone[key] for key in keys] == [row[key] for key in keys]
            assert alone["cost_usd"] == pytest.approx(row["cost_usd"], rel=0.01)


@pytest.mark.parametrize("named", [True, False])
def test_a_session_that_is_read_alone_has_the_figures_of_the_tables(named):
    entries = searching_desk().entries[:16]
    for entry in entries if not named else []:
        entry["request"]["messages"][0] = {"role": "user", "content": entry.pop("session")}
    assert_each_session_alone_is_as_in_the_whole(read_entries(entries, ReadOptions()), 3)


@pytest.mark.parametrize("logs", ["claude-code/spotter", "codex/agentv"])
def test_so_has_a_real_one(real_traffic, logs):
    assert_each_session_alone_is_as_in_the_whole(read_paths([str(real_traffic / logs)], ReadOptions()), 3)
