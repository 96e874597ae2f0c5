"""Predict each arm of a real A/B test from the other arm alone. It is a sanity check: the pair is too noisy for more.

Usage: python -m benchmarks.backtest DATA, where DATA holds claude-code/axi-github-* (see docs/accuracy.md).
"""

import argparse
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from toolpin.run.importing import read_listings
from toolpin.run.pipeline import analyze_whole, temporary_store, write_batches
from toolpin_analysis.model.policy import Policy
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions

# Mean model time a session with search, minus that with every tool loaded, from the recordings' own result lines.
OBSERVED_SECONDS_SAVED = 7.1


@cache
def analyse(data, arm, catalog):
    """The main agent's strategies, and its subagents' dollars a session, from that arm alone."""
    with temporary_store() as store:
        if catalog:
            store.writer.write(*read_listings([f"github={data / 'catalogs' / 'github-2026-03.json'}"]))
        logs = [str(data / "claude-code" / f"axi-github-{arm}")]
        write_batches(store.writer.write, read_paths(logs, ReadOptions(agent="github")))
        agents = {agent.agent: agent for agent in analyze_whole(store, Policy()).agents}
    main = agents.pop("github")
    cohorts = [cohort for subagent in agents.values() for cohort in subagent.cohorts]
    delegated = sum(cohort.strategies.current.cost_usd.value * cohort.sessions for cohort in cohorts)
    return main.lead.strategies, delegated / main.sessions


def with_subagents(figures, usd):
    """A prediction takes the subagents to cost what they did in the arm that it is made from."""
    cost = figures.cost_usd
    return replace(figures, cost_usd=replace(cost, value=cost.value + usd, low=cost.low + usd, high=cost.high + usd))


def comparisons(data, catalog=False):
    """By label: the predicted figure and the observed value."""
    (searching, under_search), (loading, up_front) = (analyse(data, arm, catalog) for arm in ("search", "upfront"))
    found = {}
    for arm, predicted, observed in (
        ("up front", with_subagents(searching.load_all, under_search), with_subagents(loading.current, up_front)),
        ("search", with_subagents(loading.search, up_front), with_subagents(searching.current, under_search)),
    ):
        for measure in ("first_prompt_tokens", "cost_usd", "searches", "search_seconds"):
            if value := getattr(observed, measure).value:
                found[f"{arm}: {measure}"] = getattr(predicted, measure), value
    found["up front: seconds saved"] = searching.current.search_seconds, OBSERVED_SECONDS_SAVED
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--catalog", action="store_true", help="give the GitHub server's definitions")
    options = parser.parse_args()
    print(f"{'':32}{'predicted':>10}{'low':>10}{'high':>10}{'observed':>10}{'error':>8}")
    for label, (figure, observed) in comparisons(options.data, options.catalog).items():
        numbers = "".join(f"{number:10.5g}" for number in (figure.value, figure.low, figure.high, observed))
        print(f"{label:32}{numbers}{figure.value / observed - 1:+8.1%}")


if __name__ == "__main__":
    main()
