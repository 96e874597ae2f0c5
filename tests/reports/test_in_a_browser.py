import json
import shutil
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from tests.reports.made_up import AWKWARD_AGENT, KOREAN, SCRIPT, agent, result, worked
from tests.support.server import Server, wait_for
from toolpin.backend.history import History
from toolpin.cli import app
from toolpin_analysis.reports import write_report
from toolpin_collector.store import Store

widths = pytest.mark.parametrize("width", [1280, 375], ids=["desktop", "phone"])
TOKEN = "reader-token"


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def server(filled_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    shutil.copy(filled_store, folder / "toolpin.duckdb")
    with Store(folder / "toolpin.duckdb") as store:
        long_ago = datetime.now(UTC) - timedelta(days=9)
        History(store.documents).save(replace(result(agent(AWKWARD_AGENT)), analyzed_at=long_ago))
    with Server(folder, read_token=TOKEN, agents={AWKWARD_AGENT: {"team": "R&D <i>"}}) as server:
        server.post("/v1/analyses").raise_for_status()
        wait_for(lambda: "Made the report" in server.log)
        yield server


@contextmanager
def watched(browser, width, own):
    """A page that fails the test on a console error, a dialog, or a request for anything outside `own`."""
    trouble = []
    credentials = {"username": "anyone", "password": TOKEN}
    with browser.new_context(viewport={"width": width, "height": 800}, http_credentials=credentials) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        yield page
    assert trouble == []


def text_of(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{page.url} scrolls sideways"
    assert page.locator("script").count() == 0
    return page.inner_text("body")


def assert_awkward_names_show(page):
    for words in (text_of(page), page.locator("svg text").all_text_contents()):
        assert SCRIPT in words and KOREAN in words


@widths
def test_the_report_file(browser, width, tmp_path):
    path = tmp_path / "report.html"
    tools = (SCRIPT, KOREAN, "$\\frac{1}{0$", "x" * 256)
    fleet = result(agent(AWKWARD_AGENT, "y" * 200, tools=tools, verification=worked()), agent("z" * 200))
    write_report(path, fleet, previous=fleet)
    with watched(browser, width, path.as_uri()) as page:
        page.goto(path.as_uri())
        assert_awkward_names_show(page)
        assert {"now", "advised", "0 pins", "20 pins", tools[2]} <= set(page.locator("svg text").all_text_contents())
        look = "e => { const s = getComputedStyle(e); return [s.color, s.fontStyle, s.textDecorationLine].join() }"
        looks = {page.locator(f"td .{basis}").first.evaluate(look) for basis in ("measured", "estimated", "assumed")}
        assert len(looks) == 3


@widths
def test_every_page_is_reached_by_its_links_with_the_token_as_password(browser, width, server):
    with watched(browser, width, server.url) as page:
        page.goto(server.url)
        assert "What to do this week" in text_of(page) and "incident-responder" in text_of(page)
        page.get_by_role("link", name="R&D <i>").click()
        page.wait_for_url("**team=*")
        assert "incident-responder" not in text_of(page)
        page.get_by_role("link", name=AWKWARD_AGENT).first.click()
        page.wait_for_url("**/agent?*")
        assert_awkward_names_show(page)
        assert "Search pays here." in text_of(page).partition("History")[2]
        assert page.locator(".charts svg").count() == 4
        page.get_by_role("link", name="Reports").click()
        page.wait_for_url("**/reports")
        assert "The next is due on Monday" in text_of(page)
        page.get_by_role("link", name="Week of").click()
        page.wait_for_url("**/report?*")
        assert_awkward_names_show(page)


def test_an_empty_store_shows_how_to_send_data(browser, tmp_path):
    with Server(tmp_path, ingest_token="sender-token") as server:
        for width in (1280, 375):
            with watched(browser, width, server.url) as page:
                page.goto(server.url)
                text = text_of(page)
                assert f"toolpin import path/to/logs --url {server.url}" in text
                assert "$TOOLPIN_INGEST_TOKEN" in text and "sender-token" not in text
                page.goto(f"{server.url}/reports")
                assert "The first is due" in text_of(page)


def test_pages_need_the_read_token(server):
    for route in ("/", "/agent", "/reports", "/report"):
        assert server.client.get(server.url + route).status_code == 401


@pytest.mark.parametrize("route", ["/?team=<x>", "/agent?name=<x>", "/report?week=2001-01-01", "/report?team=<x>"])
def test_what_does_not_exist_gets_a_page_that_says_so(server, route):
    answer = server.get(route)
    assert (answer.status_code, "Not found" in answer.text, "<x>" in answer.text) == (404, True, False)


def test_a_kept_report_comes_in_every_format(server):
    assert server.get("/report?format=md").text.startswith("# Tool report, week of")
    report = server.get("/report", params={"format": "json", "team": "R&D <i>"}).json()
    assert [task["agent"] for task in report["todo"]] == [AWKWARD_AGENT]


def test_the_command_reads_from_a_running_server(server):
    arguments = ["report", "--url", server.url, "--team", "R&D <i>", "--json"]
    done = CliRunner().invoke(app, arguments, env={"TOOLPIN_READ_TOKEN": TOKEN})
    report = json.loads(done.stdout)
    assert [change["agent"] for change in report["changes"]] == [AWKWARD_AGENT]
