import json
import re
from datetime import date
from html import unescape

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.reports.made_up import KOREAN, SCRIPT, agent, agent_of, cohort, outlook, result, saving, worked
from toolpin.views.report import build_report, render, rendering, write_report
from toolpin.views.words.advice import action
from toolpin.views.words.effects import difference
from toolpin.views.words.setups import options
from toolpin.views.words.text import markdown, one_line, shortened, with_code
from toolpin_analysis import display
from toolpin_analysis.model.advice import Hold, SetupFigures, Strategies
from toolpin_analysis.model.comparison import Arm, Experiment
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.result import Result
from toolpin_collector.batch import Ingest, Rejection
from toolpin_collector.errors import UserError

KEEP = {"change": False, "strategy": "load_all"}
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
both_formats = pytest.mark.parametrize("kind", ["html", "md"])


def visible(html):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.S)).split())


def read(kind, *arguments, details=True):
    """The words that a reader sees."""
    text = render(build_report(*arguments), kind, details)
    return visible(MARKDOWN.render(text) if kind == "md" else text)


@pytest.fixture(scope="module")
def fleet():
    return result(
        agent("frozen", "ops", 9000, verdict={"hold": Hold(date(2027, 1, 15), "release freeze")}),
        agent("support", "care", 120, changes=[worked()], verification=worked()),
        agent("triage", "ops", 30),
        agent("steady", "care", verdict=KEEP),
    )


@both_formats
def test_it_opens_with_changes_in_order_of_gain_and_leaves_held_ones_out_of_the_totals(fleet, kind):
    text = read(kind, fleet)
    todo = text.partition("What to do this week")[2].partition("Advice left out of the totals")[0]
    assert "2 of 4 agents should change their tool setup" in text
    assert todo.index("support") < todo.index("triage") and "frozen" not in todo
    assert "Turn on tool search and pin" in todo and "get_ticket and reply" in todo
    assert re.search(r"about \$150 less billed \(?\$120 to \$180", text)
    assert "On hold until 15 Jan 2027: release freeze" in text


@both_formats
def test_a_loss_is_worded_as_one_and_the_score_is_never_shown(fleet, kind):
    text = read(kind, fleet)
    assert re.search(r"assumed 4 h (\(3.2 h to 4.8 h\) )?more waiting", text)
    assert not re.search(r"7,?7[78]|15,600", text)


@both_formats
def test_an_agent_has_every_part(fleet, kind):
    text = read(kind, fleet, fleet)
    parts = ["Search pays here.", "Share of sessions", "Search time against context", "Strategies side by side"]
    parts += ["Vendors suggest tool search.", "refund is large. Shorten it.", "DEFER = True"]
    parts += ["Since last week", "Timeline", "A session now costs a quarter less.", "No latency is logged."]
    assert [part for part in parts if part not in text] == []


@both_formats
def test_only_generated_traffic_is_labelled_as_generated(kind):
    assert "Generated traffic." in read(kind, result(agent(), generated=True))
    assert "enerated" not in read(kind, result(agent()))


@both_formats
def test_unknown_figures_are_not_shown_as_zero(kind):
    nothing = SetupFigures(None, None, None, None, None)
    unpriced = msgspec.structs.replace(saving(1), cost_usd=None)
    blind = agent("blind", strategies=Strategies(*[nothing] * 4), weekly_saving=unpriced, curve=[], findings=[])
    text = read(kind, result(agent(), blind))
    assert "less billed, for 1 of 2 changes" in text and "unknown billed" in text
    assert not re.search(r"\$0(?![.\d])", text)


@both_formats
def test_a_report_with_no_agents_says_so(kind):
    assert "No traffic in this period" in read(kind, result())


def test_a_teams_report_holds_nothing_of_other_teams(fleet):
    earlier = result(*fleet.agents, agent("retired", "ops"))
    for kind in ("html", "md", "json"):
        text = render(build_report(fleet, earlier, "care"), kind, details=True)
        assert "steady" in text and not re.search("frozen|triage|retired", text)
    with pytest.raises(UserError, match="the teams are care and ops"):
        build_report(fleet, team="sales")


@pytest.mark.parametrize(
    ("last_seen", "headline"), [("2026-12-20", "1 problem needs fixing"), ("2026-12-02", "No tool setup to change")]
)
def test_refused_requests_lead_the_report_only_while_they_are_recent(last_seen, headline):
    refused = Finding("all_deferred", "Requests were refused.", [], "Load one tool.", {"last_seen": last_seen})
    text = read("md", result(agent(verdict=KEEP, findings=[refused])))
    assert headline in text and "Requests were refused. Load one tool." in text


@both_formats
def test_a_finding_that_is_much_of_the_bill_is_named_at_the_top(kind):
    uncached = Finding("cache_unused", "Nothing is cached.", [], "Cache it.", cost=saving(0.2))
    top = read(kind, result(agent(verdict=KEEP, findings=[uncached, *agent().findings]))).partition("Search pays")[0]
    assert "Also worth fixing" in top and "Nothing is cached." in top and "refund is large" not in top


@both_formats
def test_an_experiments_status_is_said_once(kind):
    arm = Arm(sessions=9, outcomes=0, successes=0)
    tried = Experiment(name="try", status="harmful", summary="Harmful: success fell.", control=arm, treatment=arm)
    text = read(kind, result(agent(experiments=[tried])))
    assert re.search(r"Harmful\.? Success fell", text) and "Harmful:" not in text


def test_changes_since_last_week():
    switched = {"change": False, "current_strategy": "search", "current_pins": ["get_ticket", "reply"]}
    before = result(agent("switched"), agent("retired"), agent("idle"))
    later = before.analyzed_at
    now = result(agent("switched", verdict=switched, findings=[], last_seen=later), agent("fresh"), agent("idle"))
    changes = {change.agent: (change.status, change.events) for change in build_report(now, before).changes}
    assert changes == {
        "switched": (
            "changed",
            [
                "The setup went from load all tools to search with 2 pins.",
                "The advice is new. It was: Turn on tool search and pin get_ticket and reply.",
                "No longer true: refund is large.",
            ],
        ),
        "fresh": ("new", ["First seen this week."]),
        "idle": ("changed", ["No new traffic."]),
        "retired": ("gone", ["No traffic now; a week earlier it had 100 sessions."]),
    }
    assert build_report(now).changes is None


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ({"current_strategy": "search", "current_pins": ["reply", "old"]}, "Pin get_ticket; unpin old"),
        ({"current_strategy": "search", "strategy": "load_all"}, "Turn tool search off and load every tool"),
        ({"pins": []}, "Turn on tool search, with no pins"),
        ({"servers": ["desk"]}, "Turn on tool search and pin the server desk"),
        ({"current_strategy": "search", "servers": [], "current_servers": ["a", "b"]}, "Unpin the servers a and b"),
        (KEEP, "Keep loading every tool"),
    ],
)
def test_the_action_is_one_that_the_host_can_take(verdict, expected):
    assert action(cohort(verdict=verdict)) == expected


def test_where_only_servers_can_be_pinned_their_figures_are_the_advised_ones():
    by_server = outlook(9000, 0.35, 0.2)
    strategies = msgspec.structs.replace(agent().lead.strategies, servers=by_server)
    rows = options(cohort(verdict={"servers": ["desk"]}, strategies=strategies))
    assert [(row.label, row.figures) for row in rows if row.advised] == [("search with 1 pinned server", by_server)]


def test_functions_are_advised_beside_servers_where_an_agent_has_both():
    both = cohort(verdict={"servers": ["wiki"]}, tools=("ask", "log"))
    both = msgspec.structs.replace(both, tools=[msgspec.structs.replace(both.tools[0], pin_unit="tool"), both.tools[1]])
    assert action(both) == "Turn on tool search and pin ask, and the server wiki"
    assert action(both, brief=True) == "Turn on tool search and pin 1 tool and 1 server"
    assert "- Add: ask and wiki (server)" in render(build_report(result(agent_of(both))), "md", details=True)


@pytest.mark.parametrize(("last_seen", "shown"), [("2026-12-20", True), ("2026-12-01", False)])
def test_a_costly_finding_leaves_the_top_once_it_is_over(last_seen, shown):
    lost = Finding("cache_lost_to_order", "Shuffled.", [], "Sort.", {"last_seen": last_seen}, saving(0.2))
    assert ("Also worth fixing" in render(build_report(result(agent(findings=[lost]))), "html")) == shown


def test_a_saving_of_nothing_that_could_be_a_loss_is_worded_without_a_minus():
    effect = difference(Figure(0, -170, 0, "estimated"), display.hours)
    assert (effect.words, display.figure(effect.size, display.hours)) == ("more", "0 s (0 s to 2.8 min)")


def test_json_is_a_result_with_the_tasks_and_without_local_paths(fleet, tmp_path):
    with_paths = msgspec.structs.replace(fleet, ingest=Ingest(rejected=[Rejection("private/log.jsonl", "cut short")]))
    write_report(tmp_path / "r.JSON", with_paths)
    text = (tmp_path / "r.JSON").read_text()
    assert msgspec.json.decode(text, type=Result).agents == fleet.agents
    assert [task["agent"] for task in json.loads(text)["todo"]] == ["support", "triage"]


@pytest.mark.parametrize(("name", "cause"), [("r.pdf", "end it in .html"), ("absent/r.md", "No such file")])
def test_a_file_that_cannot_be_written_is_named(fleet, tmp_path, name, cause):
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        write_report(tmp_path / name, fleet)


def test_past_the_limit_agents_keep_their_section_and_lose_only_charts(fleet, monkeypatch):
    monkeypatch.setattr(rendering, "MOST_CHARTED_AGENTS", 1)
    html = render(build_report(fleet), "html")
    assert (html.count("<svg"), html.count("<section"), html.count("Strategies side by side")) == (2, 4, 4)
    assert "toolpin report --agent NAME" in html


def test_names_stay_text_in_markdown():
    names = (SCRIPT, "a|b```", KOREAN, "![x](y)", "__init__")
    html = MARKDOWN.render(render(build_report(result(agent("# *boss*\n- x", tools=names))), "md", details=True))
    assert [name for name in names if f"<td>{name}</td>" not in unescape(html)] == []
    assert "<script" not in html and "<img" not in html
    assert "<h2># *boss* - x: turn on search</h2>" in html
    assert "DEFER = True\n</code></pre>" in html


@example("1.")
@example("a__b__ _c_")
@given(st.text(st.sampled_from(list("\\`*_[]()<>|~&#!-+=.1a:/ \n한")), min_size=1))
def test_escaped_markdown_reads_back_as_the_same_text(text):
    html = MARKDOWN.render(markdown(text)).removeprefix("<p>").removesuffix("</p>\n")
    assert "<" not in html and unescape(html) == one_line(text).strip()


def test_a_command_in_a_note_is_code_and_the_rest_stays_text():
    assert with_code("Run `a <b>` (`c`), not <i>d`e`f") == (
        "Run <code>a &lt;b&gt;</code> (<code>c</code>), not &lt;i&gt;d`e`f"
    )


def test_usual_tool_names_need_no_escapes():
    assert markdown("mcp__helpdesk__get_ticket") == "mcp__helpdesk__get_ticket"


def test_long_names_keep_their_distinct_end():
    assert shortened("mcp__github_enterprise__list_pull_request_reviews", 25) == "mcp__git…_request_reviews"
    assert len(shortened("가" * 100, 40)) <= 20
