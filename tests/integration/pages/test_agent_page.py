import json
import re
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import expect

from tests.support.fleet import AWKWARD_AGENT, AWKWARD_TOOLS, lines, sessions
from tests.support.scripted_traffic import ClaudeCodeLog, catalog, deferring
from tests.support.server import Server, wait_for


def searches_in_the_what_if(tab):
    answer = tab.page.locator("#what-if-answer")
    expect(answer).not_to_have_attribute("aria-busy", "true", timeout=60_000)
    cell = answer.locator("tr", has_text="What if").locator("[data-label='Searches per session']")
    return [float(each) for each in re.findall(r"[\d.]+", cell.inner_text())]


def test_awkward_names_stay_text(tab, server):
    tab.open(server.url)
    text = tab.follow(AWKWARD_AGENT)
    assert text.count(AWKWARD_AGENT) >= 1 and all(name in text for name in AWKWARD_TOOLS)
    assert tab.page.locator("main img, main script, h1 b").count() == 0


def test_ticking_a_tool_shows_the_what_if_with_its_range(tab, server):
    tab.open(f"{server.url}/agent?name={quote(AWKWARD_AGENT)}&section=what-if")
    boxes = [tab.page.get_by_role("checkbox", name=name) for name in AWKWARD_TOOLS]
    assert all(box.is_checked() for box in boxes)
    boxes[0].press("Space")
    one_left_out, low, high = searches_in_the_what_if(tab)
    assert low <= one_left_out <= high
    for box in boxes[1:]:
        box.press("Space")
    assert searches_in_the_what_if(tab)[0] > one_left_out > 0
    assert tab.serious_violations() == []
    tab.page.get_by_label("Load every tool").check()
    assert searches_in_the_what_if(tab) == [0]


def test_the_what_if_works_without_the_script(tab, server):
    tab.page.route("**/page.js", lambda route: route.fulfill(body="", content_type="text/javascript"))
    tab.open(f"{server.url}/agent?name=desk&section=what-if")
    tab.page.get_by_role("checkbox").first.uncheck()
    tab.press("Show what it would do")
    assert searches_in_the_what_if(tab)[0] > 0 and not tab.page.get_by_role("checkbox").first.is_checked()


def test_each_cohort_has_its_own_verdict(tab, server):
    assert "Turn on search" in tab.open(f"{server.url}/agent?name=desk").partition("Verdict")[0]
    with tab.page.expect_navigation():
        tab.page.get_by_role("link", name="staging").press("Enter")
    assert "Keep as is" in tab.page.inner_text("h1") and "4 tools · 22 sessions" in tab.text()


def copied_and_downloaded(tab, figure):
    figure.get_by_role("button", name="Copy").press("Enter")
    with tab.page.expect_download() as download:
        figure.get_by_role("link", name="Download").press("Enter")
    text = tab.page.evaluate("navigator.clipboard.readText()")
    assert Path(download.value.path()).read_text() == text
    return download.value.suggested_filename, text


def test_a_config_is_copied_and_downloaded_whole(tab, server):
    tab.open(f"{server.url}/agent?name={quote(AWKWARD_AGENT)}")
    tab.page.locator("details:has(figure) summary").first.press("Enter")
    name, text = copied_and_downloaded(tab, tab.page.locator("figure").first)
    config = {}
    exec(text, config)
    assert (name, config["PINS"]) == ("toolpin_config.py", set(AWKWARD_TOOLS))


def test_a_claude_code_config_is_one_valid_block_a_file_and_a_pinned_server_counts_as_one(tab, tmp_path):
    small, large = catalog(3, server="notes"), catalog(44, server="github")
    tools = deferring([*small, *large], pins=[each["name"] for each in large])
    log = sessions("shop", 25, tools=tools, used=[each["name"] for each in large[:2]], log=ClaudeCodeLog)
    (tmp_path / "shop.jsonl").write_text(lines(log.lines()).replace('"find_tools"', '"ToolSearch"'))
    with Server(tmp_path) as server:
        server.cli("import", "shop.jsonl", "--url", server.url)
        wait_for(lambda: server.get("/agent?name=shop").is_success)
        assert "Now: search with 1 pinned server" in tab.open(f"{server.url}/agent?name=shop")
        for summary in tab.page.locator("details:has(figure) summary").all():
            summary.press("Enter")
        files = dict(copied_and_downloaded(tab, figure) for figure in tab.page.locator("figure").all())
    blocks = [json.loads(text) for name, text in files.items() if name.endswith(".json")]
    assert len(blocks) >= 2


def assigned(server, agent):
    return server.get("/v1/assignments", params={"agent": agent}).json()["experiment"]


def test_the_advice_is_tried_promoted_and_stopped(tab, server):
    tab.open(f"{server.url}/agent?name={quote(AWKWARD_AGENT)}")
    tab.page.get_by_label("% of new sessions").fill("25")
    assert "25% of new sessions on" in tab.press("Try the advice")
    running = assigned(server, AWKWARD_AGENT)
    assert (running["share"], set(running["treatment"]["pins"])) == (0.25, set(AWKWARD_TOOLS))
    assert tab.serious_violations() == []
    assert "50% of new sessions on" in tab.press("Raise the share")
    tab.page.get_by_label("although it has not been shown to be better").check()
    assert "is promoted" in tab.press("Promote to all sessions")
    assert assigned(server, AWKWARD_AGENT)["state"] == "promoted"
    assert "Try the advice" in tab.press("Stop")
    assert assigned(server, AWKWARD_AGENT) is None


def test_the_ticked_pins_can_be_tried_in_place_of_the_advice(tab, server):
    tab.open(f"{server.url}/agent?name=frozen&section=what-if")
    tab.page.get_by_role("checkbox", name="list_orders").uncheck()
    searches_in_the_what_if(tab)
    tab.press("Try this setup")
    assert set(assigned(server, "frozen")["treatment"]["pins"]) == {"list_invoices", "list_tickets"}
    tab.press("Stop")
