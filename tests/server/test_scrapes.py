import json
from datetime import UTC, datetime, timedelta

from tests.support.monitoring import Scrape
from toolpin.demo.fleet import fleet_exchanges, live_exchanges


def send(client, entries):
    body = "\n".join(map(json.dumps, entries))
    return client.post("/v1/exchanges", content=body).raise_for_status().json()["accepted"]


def scrape(client):
    return Scrape(client.get("/metrics").raise_for_status().text)


def test_importing_old_logs_makes_no_spike(client):
    imported = send(client, fleet_exchanges(datetime.now(UTC) - timedelta(minutes=20), only=["code-reviewer"]))
    assert scrape(client).value("ingest_records_total", outcome="accepted") == imported > 1000
    assert not scrape(client).find("requests_total")


def test_a_scrape_runs_no_analysis_and_a_repeat_counts_once(client):
    send(client, live_exchanges(datetime.now(UTC), 100))
    client.service.analyze()
    standing = client.service.latest
    entries = live_exchanges(datetime.now(UTC), 101)
    send(client, entries)
    before = scrape(client)
    send(client, entries)
    after = scrape(client)
    assert after.find("requests_total") == before.find("requests_total") != []
    assert after.value("last_analysis_timestamp_seconds") == before.value("last_analysis_timestamp_seconds") > 0
    assert client.service.latest is standing
