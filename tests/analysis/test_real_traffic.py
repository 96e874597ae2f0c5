"""Public recordings against counts made by a separate script."""

import pytest

from toolpin.run import pipeline
from toolpin_analysis.model.document import documented
from toolpin_analysis.model.policy import Policy
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions


@pytest.fixture(scope="module")
def agents_in(real_traffic):
    def analyse(folder):
        with pipeline.temporary_store() as store:
            pipeline.write_batches(store.writer.write, read_paths([str(real_traffic / folder)], ReadOptions()))
            return documented(pipeline.analyze_whole(store, Policy())).agents

    return analyse


def totals(agents):
    prompt = sum((a.tokens.uncached or 0) + (a.tokens.cache_read or 0) + (a.tokens.cache_write or 0) for a in agents)
    return (
        sum(agent.requests for agent in agents),
        sum(agent.requests for agent in agents if "/" in agent.agent),
        prompt,
        sum(tool.calls for agent in agents for tool in agent.tools),
        sum(agent.search.count for agent in agents),
    )


def test_axi_with_search(agents_in):
    (agent,) = agents_in("claude-code/axi-github-search")
    search, now = agent.search, agent.strategies.current
    assert totals([agent]) == (491, 0, 13_057_815, 442, 153)
    # Of the 68 search turns that have times, the four longest are taken to have done other work too.
    assert (search.empty, search.fruitless, search.timed, search.seconds.basis) == (3, 65, 64, "measured")
    assert (round(search.seconds.value, 1), now.searches.value, now.first_prompt_tokens.value) == (3.4, 1.8, 16_426)
    assert 3 <= len(agent.verdict.pins) <= 5


def test_axi_up_front(agents_in):
    agents = agents_in("claude-code/axi-github-upfront")
    assert totals(agents) == (344, 30, 17_071_614, 445, 0)
    assert agents[0].strategies.current.first_prompt_tokens.value == 41_537


def test_git_sync_searches_only_for_built_in_tools_and_gets_no_pins(agents_in):
    (agent,) = agents_in("claude-code/git-sync")
    assert totals([agent]) == (5_736, 0, 1_226_113_123, 5_958, 26)
    assert (agent.verdict.pins, agent.verdict.change) == ([], False)


def test_spotter(agents_in):
    assert totals(agents_in("claude-code/spotter")) == (882, 74, 78_817_313, 1_112, 0)


def test_both_airline_agents_keep_loading_everything(agents_in):
    gpt, sonnet = agents_in("airline")
    assert (totals([gpt]), totals([sonnet])) == ((475, 0, 2_457_794, 432, 0), (467, 0, 3_838_336, 371, 0))
    assert [(a.verdict.strategy, a.verdict.change) for a in (gpt, sonnet)] == [("load_all", False)] * 2


def test_both_axi_arms_as_one_agent_show_no_pins_in_use(real_traffic):
    arms = [str(real_traffic / f"claude-code/axi-github-{arm}") for arm in ("upfront", "search")]
    with pipeline.temporary_store() as store:
        pipeline.write_batches(store.writer.write, read_paths(arms, ReadOptions(agent="axi")))
        (agent,) = [each for each in documented(pipeline.analyze_whole(store, Policy())).agents if each.agent == "axi"]
    assert (agent.search.fruitless, agent.verdict.current_pins) == (65, [])
