"""From a verdict down to a tool and a session, with the state in the address."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import Tab
from tests.support.crawl import crawl, few_of_a_kind
from tests.support.fleet import lines, sessions
from tests.support.searching_desk import INVOICES, ORDERS, TICKETS, searching_desk
from tests.support.server import Server, wait_for

STAGING = "agent?name=desk&cohort=claude-sonnet-4-6+in+staging"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("desk"), keep_queries=True, analysis_minutes=1440) as server:
        traffic = searching_desk().entries + searching_desk("backdesk").entries
        server.post("/v1/exchanges", content=lines(traffic)).raise_for_status()
        server.post("/v1/analyses").raise_for_status()
        yield server


@pytest.mark.parametrize(
    "route",
    [
        *(f"agent?name=helpdesk&section={name}" for name in ("", "findings", "tools", "changes", "experiments")),
        "agent?name=helpdesk&strategy=search",
        "tools",
        "tools?server=shop",
        "tools?agent=helpdesk&q=orders",
        f"tool?name={ORDERS}",
        f"tool?name={ORDERS}&agent=helpdesk",
        "session",
        "session?id=s0",
    ],
)
def test_a_page_has_no_serious_accessibility_fault(tab, desk, route):
    tab.open(f"{desk.url}/{route}")
    assert tab.serious_violations() == []


def test_a_finding_leads_to_a_session_and_on_to_its_tool_and_server(tab, desk):
    tab.open(f"{desk.url}/agent?name=helpdesk")
    tab.follow(re.compile("^Findings"))
    with tab.page.expect_navigation():
        tab.page.locator("li", has_text="returned nothing").get_by_role("link", name="Session").first.press("Enter")
    assert re.search("“purchases” found nothing.*Failed call " + INVOICES, tab.text(), re.DOTALL)
    assert "8 searches missed it" in tab.follow(ORDERS)
    assert "Better than the current setup" in tab.follow("Replay the sessions with this tool pinned")
    assert [tab.page.get_by_role("checkbox", name=name).is_checked() for name in (ORDERS, TICKETS, INVOICES)] == [
        True,
        True,
        False,
    ]
    tab.follow("Tools")
    users = tab.follow("shop").partition("Most used")[0]
    assert "helpdesk" in users and "backdesk" in users and "about $" in users


def test_a_session_opens_by_the_senders_own_id(tab, desk):
    tab.open(desk.url)
    tab.follow("Sessions")
    tab.page.get_by_label("Session id").fill("no such")
    assert "No stored session has the id “no such”" in tab.press("Open", status=404)
    tab.page.get_by_label("Session id").fill("s0")
    assert "Request 7" in tab.press("Open")


def test_the_first_screen_has_the_verdict_and_the_next_step_and_folds_the_code(tab, server):
    tab.open(f"{server.url}/agent?name=desk")
    expect(tab.page.locator(".lead")).to_be_in_viewport()
    expect(tab.page.get_by_text("Next:")).to_be_in_viewport()
    expect(tab.page.locator("pre").first).to_be_hidden()


def test_the_fleet_explains_its_words_and_begins_its_table_on_the_first_screen(tab, server):
    assert "To pin a tool is" in tab.open(server.url)
    expect(tab.page.locator("table.fleet tbody tr").first).to_be_in_viewport()


def test_a_figure_says_its_basis_and_period_in_words(tab, server):
    text = tab.open(f"{server.url}/agent?name=desk")
    assert re.search(r"per week of \d+ sessions", text, re.IGNORECASE)
    assert re.search(r"about \$[\d.]+\s+less billed", text) and re.search(r"to [\d,]+ tokens per request", text)
    assert not re.search(r"≈|~|\d ?\w*\?", text)


def test_a_what_if_is_seen_as_it_is_ticked_and_outlives_reload_back_and_a_new_analysis(tab, server):
    tab.open(f"{server.url}/{STAGING}&section=what-if")
    box = tab.page.get_by_role("checkbox", name="list_tickets")
    box.set_checked(ticked := not box.is_checked())
    answer = tab.page.locator(".answer")
    expect(answer).to_be_in_viewport(ratio=0.99, timeout=60_000)
    expect(box).to_be_in_viewport()
    said, address = answer.inner_text(), tab.page.url

    def leave_and_go_back():
        tab.follow("Fleet")
        tab.page.go_back()

    for step in (tab.page.reload, leave_and_go_back, lambda: tab.press("Analyse now")):
        step()
        assert (tab.page.url, answer.inner_text(), box.is_checked()) == (address, said, ticked)
    assert "staging" in address


def test_a_new_analysis_keeps_the_fleets_search_and_order(tab, server):
    tab.open(address := f"{server.url}/?q=e&sort=sessions&reverse=True")
    tab.press("Analyse now")
    assert tab.page.url == address


def test_a_double_click_starts_and_stops_one_experiment(tab, server):
    tab.open(f"{server.url}/agent?name=desk")
    earlier = len(server.get("/v1/experiments?agent=desk").json()["experiments"])
    for button, then in (("Try the advice", "is running"), ("Stop", "Try the advice")):
        # Without the script both clicks reach the server, as they do from two tabs.
        order = tab.page.get_by_role("button", name=button).evaluate("b => Object.fromEntries(new FormData(b.form, b))")
        assert server.post("/experiment", data=order).status_code == 303
        with tab.page.expect_navigation():
            tab.page.get_by_role("button", name=button).dblclick()
        assert then in tab.text()
    assert len(server.get("/v1/experiments?agent=desk").json()["experiments"]) == earlier + 1


def test_a_refused_form_has_a_way_back(tab, server):
    tab.open(f"{server.url}/{STAGING}&strategy=search")
    tab.page.locator("input[name=agent]").evaluate("input => input.value = ''")
    tab.press("Try this setup", status=422)
    tab.follow("Go back")
    assert tab.page.url == f"{server.url}/{STAGING}&strategy=search"


def test_a_wrong_token_is_told_what_to_do(tab, tmp_path):
    with Server(tmp_path, read_token=f"not-{Tab.PASSWORD}") as server:
        assert "with the token as the password" in tab.open(server.url, 401)
        assert tab.serious_violations() == []
        tab.press("try again", "link", 401)


def test_old_logs_in_an_empty_server_have_their_verdict_on_the_first_page(tab, tmp_path):
    with Server(tmp_path, analysis_minutes=1440) as server:
        logs = [sessions("archive", 22, first_day=130, last_day=60), sessions("later", 22, first_day=50, last_day=40)]
        server.post("/v1/exchanges", content=lines(entry for log in logs for entry in log.entries))
        server.post("/v1/analyses").raise_for_status()
        for text in (tab.open(server.url), tab.follow("All")):
            assert "2 of 2 agents should change" in text and "44 sessions" in text and "Stopped" not in text
        assert "Turn on search" in tab.follow("archive")


def assert_no_broken_link(server):
    wait_for(lambda: "<table" in server.get("/").text, 600)
    skip = few_of_a_kind(2)
    seen, broken = crawl(lambda url: server.get(url, follow_redirects=True), lambda url: "since=" in url or skip(url))
    assert broken == [] and len(seen) > 30


def test_the_demo_has_no_broken_link(tmp_path):
    with Server(tmp_path, command=["demo", "--serve"]) as server:
        server.post("/v1/analyses", timeout=600).raise_for_status()
        assert_no_broken_link(server)


def test_real_logs_have_no_broken_link(tmp_path, real_traffic):
    server = Server(tmp_path, keep_queries=True)
    logs = [real_traffic / name for name in ("claude-code/spotter", "claude-code/axi-github-search", "codex/agentv")]
    assert server.cli("import", *logs).returncode == 0
    with server:
        assert_no_broken_link(server)
