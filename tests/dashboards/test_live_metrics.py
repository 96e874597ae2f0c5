import gzip
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.monitoring import IDLE, Scrape, lint
from toolpin_collector.records import Call, Record, Search
from toolpin_dashboards.metrics import Metrics


def request(ago=5, agent="a", **fields):
    return Record(id="r", agent=agent, source="test", start=None if ago is None else time.time() - ago, **fields)


def scrape_after(*records, max_agents=10):
    metrics = Metrics(max_agents)
    metrics.observe(records)
    return Scrape.of(metrics)


def test_live_requests_add_up_and_unreported_tokens_have_no_series():
    scrape = scrape_after(request(uncached=10, output=3), request(uncached=5, cache_read=0))
    assert scrape.value("requests_total", agent="a") == 2
    tokens = {sample.labels["kind"]: sample.value for sample in scrape.find("tokens_total")}
    assert tokens == {"uncached": 15, "output": 3, "cache_read": 0}
    assert not scrape.find("request_duration_seconds_count")


@pytest.mark.parametrize("ago", [700, 86_400 * 30, -3600, None])
def test_old_future_and_undated_requests_make_no_spike(ago):
    scrape = scrape_after(request(ago, uncached=10, latency=1, error="all_deferred"))
    assert not [sample for sample in scrape.samples if "agent" in sample.labels]


def test_a_long_request_is_live_when_it_ends():
    assert scrape_after(request(ago=900, latency=890)).value("requests_total") == 1


def test_errors_start_at_zero_and_stay_out_of_latency():
    failures = request(error="all_deferred", status=400, latency=0.1), request(status=529, latency=0.1)
    scrape = scrape_after(request(latency=2), *failures)
    errors = {sample.labels["kind"]: sample.value for sample in scrape.find("request_errors_total")}
    unseen = (
        "deferred_cache_control",
        "missing_reference",
        "missing_namespace",
        "deferred_without_search",
        "search_unsupported",
    )
    assert errors == {"all_deferred": 1, "other": 1, **dict.fromkeys(unseen, 0)}
    assert scrape.value("request_duration_seconds_sum") == 2


@pytest.mark.parametrize(
    ("fields", "count", "total"),
    [
        ({"searches": [Search(False)]}, 1, 7),
        ({"searches": [Search(False), Search(False)]}, 1, 7),
        ({"searches": [Search(False)], "calls": [Call("read")]}, None, None),
        ({"searches": [Search(False)], "output": 3000}, None, None),
        ({"searches": [Search(True)]}, None, None),
        ({"searches": [Search(True, seconds=0.5), Search(True, seconds=0.25)]}, 2, 0.75),
        ({"searches": [Search(True, seconds=0.5), Search(True, seconds=0.5, beside=True)]}, 1, 0.5),
        ({}, None, None),
    ],
)
def test_only_a_measured_round_trip_is_a_search_wait(fields, count, total):
    scrape = scrape_after(request(latency=7, **fields))
    assert scrape.value("search_duration_seconds_count") == count
    assert scrape.value("search_duration_seconds_sum") == total


@given(st.lists(st.floats(0, 200) | st.sampled_from([0.5, 1.0, 120.0]), min_size=1))
def test_each_bucket_counts_the_latencies_up_to_its_bound(latencies):
    scrape = scrape_after(*(request(ago=latency, latency=latency) for latency in latencies))
    buckets = scrape.find("request_duration_seconds_bucket")
    assert buckets[-1].labels["le"] == "+Inf"
    for bucket in buckets:
        assert bucket.value == sum(latency <= float(bucket.labels["le"]) for latency in latencies)
    assert scrape.value("request_duration_seconds_count") == len(latencies)
    assert scrape.value("request_duration_seconds_sum") == pytest.approx(sum(latencies))


@given(st.text(st.sampled_from('ab"\\\n{},= #n고'), min_size=1))
def test_an_agents_name_stays_text(name):
    assert [sample.labels for sample in scrape_after(request(agent=name)).find("requests_total")] == [{"agent": name}]


def test_promtool_accepts_awkward_names(program):
    names = ['x"} 1\nforged{a="', "고객 지원", "back\\slash\\", "tab\tand\rreturn"]
    scrape = scrape_after(*(request(agent=name, latency=1, output=1, searches=[Search(False)]) for name in names))
    assert lint(program("promtool"), scrape.text) is None
    assert lint(program("promtool"), scrape.text + "# TYPE bad counter\nbad 1\n")


def test_agents_past_the_limit_get_no_series():
    scrape = scrape_after(*(request(agent=name) for name in "abcab"), max_agents=2)
    assert {sample.labels["agent"]: sample.value for sample in scrape.find("requests_total")} == {"a": 2, "b": 2}


def test_the_service_reports_only_what_it_knows():
    metrics = Metrics()
    for name in ("last_analysis_timestamp_seconds", "last_report_timestamp_seconds", "analysis_duration_seconds"):
        assert Scrape.of(metrics).value(name) is None
    metrics.report_made(1234.5)
    scrape = Scrape.of(metrics, replace(IDLE, accepted=5, duplicates=2, rejected=1, queue_depth=3, store_bytes=99))
    outcomes = {sample.labels["outcome"]: sample.value for sample in scrape.find("ingest_records_total")}
    assert outcomes == {"accepted": 5, "duplicate": 2, "rejected": 1}
    assert scrape.value("last_report_timestamp_seconds") == 1234.5
    assert (scrape.value("ingest_queue_depth"), scrape.value("store_size_bytes")) == (3, 99)


def test_the_answer_is_compressed_only_on_request():
    body, headers = Metrics().scrape(IDLE, "gzip, br")
    assert headers["Content-Encoding"] == "gzip"
    assert Scrape(gzip.decompress(body).decode()).value("ingest_queue_depth") == 0
    assert "Content-Encoding" not in Metrics().scrape(IDLE)[1]
