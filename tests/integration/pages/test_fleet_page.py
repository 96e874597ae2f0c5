import re

import pytest

from tests.reports.made_up import agent, result
from tests.support.fleet import AWKWARD_AGENT, AWKWARD_TEAM
from tests.support.server import Server
from toolpin.backend.history import History
from toolpin_collector.store import Store

RECENT = {AWKWARD_AGENT, "desk", "frozen", "retired", "newcomer"}


def rows(tab):
    return tab.page.locator("table.fleet tbody a.name").all_inner_texts()


@pytest.mark.parametrize("route", ["/", "/agent?name=desk", "/reports", "/report", "/docs", "/?q=nothing"])
def test_a_page_has_no_serious_accessibility_fault(tab, server, route):
    tab.open(server.url + route)
    assert tab.serious_violations() == []


def test_the_theme_follows_the_system(tab, server):
    tab.open(server.url)
    red, *_ = re.findall(r"\d+", tab.page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (int(red) < 60) == (tab.theme == "dark")


def test_search_finds_agents_by_name_or_team(tab, server):
    tab.open(server.url)
    assert set(rows(tab)) == RECENT
    for words, found in [("FROZ", ["frozen"]), ("<i>", [AWKWARD_AGENT]), ("no such", [])]:
        tab.page.get_by_label("Search").fill(words)
        assert f"found for “{words}”" in tab.press("Show")
        assert rows(tab) == found


def test_a_team_sees_its_own_agents_and_keeps_them_when_sorting(tab, server):
    tab.open(server.url)
    tab.page.get_by_label("Team").select_option(AWKWARD_TEAM)
    assert "desk" not in tab.press("Show") and rows(tab) == [AWKWARD_AGENT]
    tab.page.get_by_label("Team").select_option("care")
    tab.press("Show")
    tab.follow("Agent")
    assert rows(tab) == ["desk", "frozen"]


def test_a_heading_sorts_and_a_second_press_reverses(tab, server):
    tab.open(server.url)
    with tab.page.expect_navigation():
        tab.page.locator("thead").get_by_role("link", name="Sessions").press("Enter")
    order = rows(tab)
    assert (order[:2], order[-1]) == ([AWKWARD_AGENT, "frozen"], "newcomer")
    tab.follow("Sessions ↓")
    assert rows(tab) == order[::-1]


def test_the_period_can_be_chosen_and_carries_over_to_an_agent(tab, server):
    tab.open(server.url)
    tab.follow("7 days")
    assert set(rows(tab)) == RECENT - {"retired"}
    tab.page.get_by_label("Since").fill("2020-01-01")
    tab.press("Show")
    assert set(rows(tab)) == RECENT | {"last-winter"}
    assert "Traffic since 2020-01-01" in tab.follow("last-winter")


def test_an_agent_with_only_old_traffic_is_one_click_from_its_verdict(tab, server):
    assert "last-winter" in tab.open(server.url).partition("With no traffic in the last 28 days")[2]
    assert "22 sessions" in tab.follow("last-winter")


def test_the_total_is_the_sum_of_the_rows_shown_and_leaves_out_held_and_stopped_agents(tab, server):
    text = tab.open(server.url)
    total, *changes = (
        float(each.partition("$")[2]) for each in tab.page.locator(".effects > div:first-child .n").all_inner_texts()
    )
    assert len(changes) == 2 and total == pytest.approx(sum(changes), rel=0.03)
    assert "2 of 5 agents should change" in text and "1 agent has advice on hold, 1 has stopped and 1 has no" in text
    left_out = text.partition("Advice left out of the totals")[2]
    assert "frozen" in left_out and "release freeze" in left_out and "retired" in left_out


def test_analyse_now_makes_a_new_analysis_and_comes_back(tab, server):
    tab.open(f"{server.url}/?team=care")
    before = tab.page.locator("header time").get_attribute("datetime")
    assert "Analysed just now" in tab.press("Analyse now")
    assert tab.page.locator("header time").get_attribute("datetime") > before and set(rows(tab)) == {"desk", "frozen"}


@pytest.mark.parametrize(
    ("route", "status", "words"),
    [("/agent?name=<x>", 404, "no agent named “<x>”"), ("/?since=soon", 422, "since"), ("/a/b", 404, "Not found")],
)
def test_an_error_is_a_page_with_a_way_back(tab, server, route, status, words):
    assert words in tab.open(server.url + route, status)
    assert tab.serious_violations() == []
    assert "What to do this week" in tab.follow("Fleet")


def test_a_large_fleet_has_a_short_top_and_a_table_in_pages(tab, tmp_path):
    with Store(tmp_path / "toolpin.duckdb") as store:
        History(store.documents).save(result(*(agent(f"agent-{n}") for n in range(120))))
    with Server(tmp_path, collect_only=True) as server:
        assert "And 110 smaller changes" in tab.open(server.url) and len(rows(tab)) == 100
        assert "Page 2 of 2" in tab.follow("Next") and rows(tab)[-1] == "agent-119"
        tab.follow("Previous")
        assert rows(tab)[0] == "agent-0"
