"""Failed searches, grouped into needs."""

import json

import pytest

from tests.support.command import json_of, toolpin, write_log
from tests.support.planted_faults import FAULTS, agent_with, faults_named
from tests.support.scripted_traffic import SEARCH_SECONDS, Log, call, catalog, deferring, finding, search, tool
from toolpin_analysis.searches.local_search import LocalSearch, document_of
from toolpin_collector.records import Definition

TOOLS = catalog(12, 80)
WORK = [search("list invoices", "list_invoices"), call("list_invoices")]
FAXES = ["send a fax", "fax the document", "send fax to customer"]


def faxing(n):
    return [search(FAXES[n % 3], "list_contacts")] if n % 4 == 0 else WORK


def with_outcomes(log, fails):
    for number, name in enumerate(dict.fromkeys(entry["session"] for entry in list(log.entries))):
        log.entries.append({"agent": log.agent, "session": name, "outcome": {"success": not fails(number)}})
    return log


@pytest.mark.parametrize("fault", [*FAULTS, None])
def test_a_planted_fault_is_named_with_its_cause_and_nothing_else_is(fault):
    agent = agent_with(fault, seed=1)
    assert faults_named(agent.log.result()) == ([(fault, agent.tools)] if fault else [])


def test_a_need_has_its_words_its_cost_and_the_success_of_its_sessions():
    log = with_outcomes(Log().sessions(40, deferring(TOOLS), faxing), lambda n: n % 4 == 0)
    (need,) = log.result().needs
    assert (need.words[0], need.cause, need.tool, need.searches, need.sessions) == ("fax", "missing_tool", None, 10, 10)
    assert (need.seconds.value, need.seconds.basis) == (10 * SEARCH_SECONDS, "measured")
    assert need.cost_usd.value > 0
    assert (need.successes, need.outcomes, need.other_successes, need.other_outcomes) == (0, 10, 30, 30)
    assert need.hurts_success and need.outweighs_pins


def test_a_tool_that_failing_sessions_settle_for_is_not_called_the_answer():
    def steps(n):
        settles = [search(FAXES[n % 3]), search("contacts", "list_contacts"), call("list_contacts")]
        return settles if n % 4 == 0 else WORK

    def need(fails):
        (only,) = with_outcomes(Log().sessions(40, deferring(TOOLS), steps), fails).result().needs
        return only.cause, only.tool

    assert need(lambda n: False) == ("wording", "list_contacts")
    assert need(lambda n: n % 4 == 0) == ("missing_tool", None)


def test_a_tool_that_is_found_and_then_not_called_is_no_need():
    assert Log().sessions(20, deferring(TOOLS), [search("list orders", "list_orders"), *WORK]).result().needs == []


def test_each_cohort_has_its_own_needs():
    log = Log().sessions(30, deferring(TOOLS), WORK).sessions(24, deferring(TOOLS), faxing, model="claude-haiku-4-5")
    assert {each.model: len(each.needs) for each in log.result().cohorts} == {
        "claude-sonnet-4-6": 0,
        "claude-haiku-4-5": 1,
    }


def test_wording_is_suggested_with_held_out_figures():
    def steps(n):
        return [search(["overdue bills", "unpaid bills"][n % 2]), *WORK]

    wording = Log().sessions(10, deferring(TOOLS), steps).result().wording
    (edit,) = wording.edits
    assert (edit.tool, edit.searches, edit.found_before, edit.found_after) == ("list_invoices", 20, 10, 20)
    assert "bills" in edit.text
    assert (wording.searches, wording.agreeing) == (20, 20)


def test_wording_that_helps_only_the_session_it_came_from_is_not_suggested():
    def steps(n):
        return [search(["alpha", "bravo", "delta", "gamma"][n]), *WORK]

    assert Log().sessions(4, deferring(TOOLS), steps).result().wording.edits == []


def test_wording_that_would_bury_another_tool_is_not_suggested():
    rivals = [tool(f"rival_{name}", 80, "Bills, bills and bills.") for name in ("one", "two", "six", "ten")]
    victim = tool("ledger", 80, "Shows bills among many other kinds of thing that a customer of a shop may have had.")

    def steps(n):
        wanted = "list_invoices" if n % 2 else "ledger"
        return [search("bills", wanted), call(wanted)]

    assert Log().sessions(12, deferring([*TOOLS, *rivals, victim]), steps).result().wording.edits == []


def test_a_tool_that_only_waits_for_another_is_not_confused_with_it():
    found = search("invoices", "list_invoices", "archive_invoices")
    steps = [found, call("archive_invoices", failed=True), call("list_invoices"), call("archive_invoices")]
    assert finding(Log().sessions(10, deferring(TOOLS), steps).result(), "confusable_tools") is None
    confused = finding(Log().sessions(10, deferring(TOOLS), steps[:3]).result(), "confusable_tools")
    assert (confused.tools, confused.evidence["sessions"]) == (["archive_invoices", "list_invoices"], 10)


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("get_.*_report", ["get_sales_report"]),
        ("(?i)SALES|weather", ["get_sales_report", "forecast"]),
        ("(?=look).*weather", ["forecast"]),
        ("(a+)+.*$b", []),
        ("select:forecast, absent", ["forecast"]),
        ("Reports", ["get_sales_report"]),
        ("天气", ["forecast"]),
        ("", []),
    ],
)
def test_the_local_search_takes_keywords_patterns_and_names(query, names):
    described = {"get_sales_report": "a" * 500, "forecast": "The weather. 查询天气预报"}
    local = LocalSearch([document_of(name, Definition.of(name, text, None)) for name, text in described.items()])
    assert local.names(query) == names


def test_the_command_names_a_tool_from_a_catalog_and_shows_a_query_as_text(tmp_path):
    def steps(n):
        return [search("send fax \x1b[2J[bold]")] if n % 3 == 0 else WORK

    write_log(tmp_path / "log.jsonl", Log().sessions(21, deferring(TOOLS), steps).entries)
    listed = [tool("send_fax", 80, "Sends a fax."), tool("send_mail", 80, "Sends mail.")]
    (tmp_path / "office.json").write_text(json.dumps({"tools": listed}))
    shown = toolpin(tmp_path, "searches", "log.jsonl", "--catalog", "office=office.json").stdout
    assert "Offer the agent send_fax, which the server office has." in shown
    assert "\x1b" not in shown and "[bold]" in shown


def test_a_store_without_queries_still_shows_the_tool_that_needed_retries(tmp_path):
    write_log(tmp_path / "log.jsonl", Log().sessions(8, deferring(TOOLS), [search("overdue bills"), *WORK]).entries)
    toolpin(tmp_path, "import", "log.jsonl")
    (cohort,) = json_of(toolpin(tmp_path, "searches", "--json"))["agents"]
    assert [(need["words"], need["queries"], need["tool"]) for need in cohort["needs"]] == [([], [], "list_invoices")]
    assert "Set keep_queries" in toolpin(tmp_path, "searches").stdout


def test_the_real_run_lacks_a_tool_for_workflow_runs_and_one_for_labels(tmp_path, real_traffic):
    logs, listed = real_traffic / "claude-code/axi-github-search", real_traffic / "catalogs/github-2026-03.json"
    (cohort,) = json_of(toolpin(tmp_path, "searches", str(logs), "--catalog", f"github={listed}", "--json"))["agents"]
    missing = {need["tool"]: need for need in cohort["needs"] if need["cause"] == "missing_tool"}
    assert missing.keys() == {"actions_list", "list_label"}
    assert "workflow" in missing["actions_list"]["words"] and "labels" in missing["list_label"]["words"]
    assert min(need["searches"] for need in missing.values()) >= 10


@pytest.mark.parametrize("asked", [False, True])
def test_a_report_of_logs_quotes_queries_only_if_they_may_be_kept(tmp_path, asked):
    def steps(n):
        return [search("fax Zebulon" if n == 0 else "send a fax", "list_contacts")] if n % 4 == 0 else WORK

    log = write_log(tmp_path / "log.jsonl", Log().sessions(24, deferring(TOOLS), steps).entries)
    toolpin(tmp_path, "analyze", log, "--report", "report.json", TOOLPIN_KEEP_QUERIES="true" if asked else "")
    report = (tmp_path / "report.json").read_text().lower()
    assert '"fax"' in report and ("zebulon" in report) == ("send a fax" in report) == asked


@pytest.mark.parametrize(("fails", "causes"), [(False, []), (True, ["missing_tool"])])
def test_a_vague_word_before_a_search_that_works_is_no_missing_tool_unless_those_sessions_fail(fails, causes):
    def steps(n):
        name = ("list_invoices", "list_contacts", "list_orders")[n % 3]
        return [*([] if n % 4 else [search("info")]), search(name.replace("_", " "), name), call(name)]

    log = with_outcomes(Log().sessions(48, deferring(TOOLS), steps), lambda n: fails and n % 4 == 0)
    assert [need.cause for need in log.result().needs] == causes
