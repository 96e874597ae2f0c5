import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import Tab
from tests.support.fleet import CALENDAR, SETTINGS, fleet_lines
from tests.support.server import Server, wait_for


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(params=[(1280, "light"), (375, "dark")], ids=["desktop-light", "phone-dark"])
def tab(request, browser, program):
    with Tab(browser, program("axe/node_modules/axe-core/axe.min.js"), *request.param) as tab:
        yield tab


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It has the fleet, its analysis and a weekly report."""
    server = Server(
        tmp_path_factory.mktemp("pages"), read_token="reader", admin_token=Tab.PASSWORD, **SETTINGS, **CALENDAR
    )
    (server.folder / "fleet.jsonl").write_text(fleet_lines())
    assert server.cli("import", "fleet.jsonl").returncode == 0
    with server:
        server.post("/v1/analyses").raise_for_status()
        wait_for(lambda: "Made the report" in server.log)
        yield server
