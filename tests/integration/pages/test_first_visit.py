"""From an empty server to a verdict, and what the pages say when something is wrong."""

import re

from tests.support.fleet import lines, sessions
from tests.support.server import Server, wait_for


def imported(server, agent, **days):
    (server.folder / "log.jsonl").write_text(lines(sessions(agent, 22, **days).entries))
    assert server.cli("import", "log.jsonl", "--url", server.url).returncode == 0


def test_old_logs_and_then_recent_ones_each_lead_to_a_verdict_without_a_request_to_analyse(tab, tmp_path):
    with Server(tmp_path, ingest_token="sender-token", analysis_minutes=1440) as server:
        text = tab.open(server.url)
        assert f"toolpin import path/to/logs --url {server.url}" in text
        assert "$TOOLPIN_INGEST_TOKEN" in text and "sender-token" not in text
        assert tab.serious_violations() == []
        assert "The first is due" in tab.follow("Reports")

        imported(server, "last-winter", first_day=70, last_day=60)
        wait_for(lambda: "last-winter" in tab.open(server.url))
        assert "Turn on tool search" in tab.follow("last-winter")

        imported(server, "this-week", first_day=3)
        wait_for(lambda: "This agent should change" in tab.open(server.url))


def test_a_failed_analysis_is_shown_with_its_cause(tab, tmp_path):
    (tmp_path / "exports").mkdir()
    (tmp_path / "exports/requests.parquet").write_text("not Parquet")
    with Server(tmp_path, parquet=[str(tmp_path / "exports")]) as server:
        wait_for(lambda: "failed" in tab.open(server.url))
        assert "exports" in tab.page.get_by_role("alert").inner_text()


def test_every_page_works_under_a_sub_path(tab, server):
    def proxy(route):
        inner = route.request.url.replace("/tools/pin/", "/", 1)
        route.fulfill(response=route.fetch(url=inner))

    tab.page.route("**/tools/pin/**", proxy)
    tab.page.on("request", lambda request: "/tools/pin/" in request.url or tab.trouble.append(request.url))
    assert "POST /v1/exchanges" in tab.open(f"{server.url}/tools/pin/docs")
    tab.follow("Fleet")
    tab.follow("desk")
    tab.follow("What if")
    tab.page.get_by_label("Load every tool").check()
    tab.page.locator(".answer").wait_for()
    tab.follow("Sessions")
    tab.follow(re.compile("^Session [0-9a-f]"))
    tab.follow("Tools")
    tab.follow("list_orders")
    tab.follow("Reports")
    assert "What to do this week" in tab.follow(re.compile("Week of"))
