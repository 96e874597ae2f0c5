"""On public recordings, figures that look alike agree or say what each one counts."""

import re
from functools import cache

import pytest

from tests.cli.test_short_answer import follow
from tests.reports.test_report_content import both_formats, read
from tests.support.command import toolpin
from toolpin.run import pipeline
from toolpin.views.words import setups
from toolpin_analysis.model.policy import Policy
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions

MIXED = ("claude-code/git-sync", "claude-code/axi-github-upfront")


@pytest.fixture(scope="module")
def analysed(real_traffic):
    @cache
    def analyse(*folders):
        paths = [str(real_traffic / folder) for folder in folders]
        with pipeline.temporary_store() as store:
            pipeline.write_batches(store.writer.write, read_paths(paths, ReadOptions(keep_queries=True)))
            return pipeline.analyze_whole(store, Policy())

    return analyse


def test_a_cohort_has_one_count_of_tools_one_size_of_them_and_its_own_sessions(analysed):
    found = analysed("claude-code/git-sync")
    text, lead = read("html", found), found.agents[0].lead
    assert set(re.findall(r"(?:· |current list has )(\d+) tools", text)) == {"111"}
    assert "definitions take about" not in text
    assert f"111 {lead.sessions} of 48 in all" in text.partition("Agents, as they run")[2]


def test_no_setup_has_two_rows_and_no_range_has_a_minus(analysed):
    found = analysed(*MIXED)
    for cohort in (each for agent in found.agents for each in agent.cohorts):
        titles = [option.title for option in setups.options(cohort)]
        assert len(titles) == len(set(titles))
    text = read("md", found)
    assert "Strategies side by side" in text and not re.search(r"\(-\$?\d", text)


@both_formats
def test_both_counts_of_fruitless_searches_are_in_one_finding(analysed, kind):
    text = read(kind, analysed("claude-code/axi-github-search"))
    assert re.search(r"46 of 153 searches, [^.]*loaded none.{,80}\. With empty searches[^.]* 65 were fruitless", text)


def test_an_agent_that_shares_settings_leads_to_the_one_with_the_advice(real_traffic, tmp_path):
    logs = str(real_traffic / "claude-code/axi-github-upfront")
    helper = toolpin(tmp_path, "analyze", logs, "--only", "project/general-purpose")
    assert follow(tmp_path, helper).stdout.startswith("project: Turn on tool search")


def test_a_chat_completions_agent_gets_one_statement(analysed):
    text = read("md", analysed("airline/airline-gpt.jsonl.gz"))
    assert "Chat Completions has no tool search" in text and "cannot be applied" not in text


def test_where_the_rules_cannot_be_applied_no_strategy_is_put_in_the_vendors_mouths(analysed):
    text = read("md", analysed("copilot-cli/irrlicht"))
    assert "cannot be applied" in text and "Vendors suggest" not in text


def test_a_size_beside_an_unknown_one_says_what_it_covers(analysed):
    text = read("md", analysed("codex"))
    assert "cannot be priced" in text and "The tools that the log names take about" in text
    assert "list's definitions take" not in text


def test_with_unknown_sizes_no_figure_or_chart_gives_a_size(analysed):
    found = analysed("copilot-cli/irrlicht")
    assert not any(agent.lead.strategies.current.definition_tokens for agent in found.agents)
    agents = read("html", found).partition("Agents, as they run")[2]
    assert "Search time against context" not in agents and not re.search(r"take about|\d tokens", agents)
