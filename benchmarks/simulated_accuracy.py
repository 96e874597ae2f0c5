"""Check toolpin's choices, ranges and steadiness against a simulator that knows the truth. All traffic is generated.

Usage: python -m benchmarks.simulated_accuracy [--workloads 200] [--first-seed 10000] [--slow-checks 30] [--jobs 2]
"""

import argparse
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise
from statistics import fmean, median

import numpy as np

from benchmarks.simulated_workloads import END, KINDS, LOAD_ALL, MAX_PINS, WINDOW, Case, Search, draw_agent, most_called
from toolpin.demo.simulator import simulate
from toolpin.demo.toolset import CONNECTOR, with_search
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.model.document import documented
from toolpin_analysis.model.policy import Policy

MEASURES = ("first_prompt_tokens", "definition_tokens", "cost_usd", "searches", "search_seconds")
CHOOSERS = ("advice or the experiment offered", "advice alone", "always keep", "always search, top five by calls")
NEAR_BEST = 0.1
INJECTED_DELAYS = (1.0, 2.0, 4.0)


@dataclass(frozen=True)
class Prediction:
    setup: str
    measure: str
    figure: object
    truth: float

    @property
    def covered(self):
        return self.figure is not None and self.figure.low <= self.truth <= self.figure.high


@dataclass(frozen=True)
class Trial:
    kind: str
    searched: bool
    load_all_is_best: bool
    changes: list  # for each cohort that was advised to change: whether that was worse than keeping
    experiments: list  # for each cohort that was offered one: whether it truly beats the advice
    regrets: dict  # by chooser: the distance from the best setup, as a share of the gap from best to worst
    predictions: list


def advised(case, verdict):
    return setup_of(verdict) if verdict.change else case.current


def offered(case, verdict):
    """The treatment of the experiment, or the advice where none is offered."""
    return setup_of(verdict.worth_trying) if verdict.worth_trying else advised(case, verdict)


def setup_of(verdict):
    return Search(pins_of(verdict), bool(verdict.namespaces)) if verdict.strategy == "search" else LOAD_ALL


def pins_of(verdict):
    return frozenset(name.removeprefix(f"{CONNECTOR}_") for name in verdict.pins)


def predictions(case, agent):
    """Every range with something to predict: that a loaded catalog needs no search would be a free hit."""
    setups = {"current": case.current, "load_all": LOAD_ALL, "search": Search()}
    setups["pinned"] = Search(pins_of(agent.verdict))
    if agent.verdict.namespaces:
        setups["namespaces"] = advised(case, agent.verdict)
    for name, setup in setups.items():
        repeats_current = name != "current" and setup == case.current
        if repeats_current or (setup and len(setup.pins) == len(case.tools)):
            continue
        for measure in MEASURES:
            if truth := getattr(case.truth(setup), measure):
                yield Prediction(name, measure, getattr(getattr(agent.strategies, name), measure), truth)
    if agent.saving:
        before, after = case.truth(case.current), case.truth(advised(case, agent.verdict))
        for measure in ("cost_usd", "search_seconds"):
            if truth := getattr(before, measure) - getattr(after, measure):
                yield Prediction("saving", f"saving of {measure}", getattr(agent.saving, measure), truth)


def scores(case, cohort):
    """True scores of each chooser's setup, and of the best and the worst, over four weeks of sessions."""
    top_five = case.searching(most_called(case.logged_sessions, MAX_PINS))
    advice = advised(case, cohort.verdict)
    # The experiment is taken to tell the better of its two setups. Whether it would finish is not simulated.
    either = min(advice, offered(case, cohort.verdict), key=lambda setup: case.truth(setup).score)
    choices = dict(zip(CHOOSERS, (either, advice, case.current, top_five), strict=True))
    strategies = [case.truth(setup).score for setup in (LOAD_ALL, case.searching(), case.best_search)]
    found = {chooser: case.truth(setup).score for chooser, setup in choices.items()}
    found |= {"load all": strategies[0], "best": min(*strategies, *found.values()), "worst": max(strategies)}
    return Counter({name: score * case.session_count for name, score in found.items()})


def judge(cases, agent):
    """A router counts once, on the sum over its cohorts."""
    cohorts = {cohort.model: cohort for cohort in agent.cohorts}
    pairs = [(case, cohorts[case.workload.model.name]) for case in cases]
    each = [scores(*pair) for pair in pairs]
    total = sum(each, Counter())
    verdicts = [(own, cohort.verdict) for own, (_, cohort) in zip(each, pairs, strict=True)]
    return Trial(
        kind=cases[0].kind,
        searched=any(case.current is not LOAD_ALL for case in cases),
        load_all_is_best=total["load all"] == total["best"],
        changes=[own["advice alone"] > own["always keep"] for own, said in verdicts if said.change],
        experiments=[own[CHOOSERS[0]] < own["advice alone"] for own, said in verdicts if said.worth_trying],
        regrets={name: (total[name] - total["best"]) / (total["worst"] - total["best"]) for name in CHOOSERS},
        predictions=[found for pair in pairs for found in predictions(*pair)],
    )


def trial(seed, truth_sessions=800):
    cases = draw_agent(seed, truth_sessions)
    log = [entry for case in cases for entry in case.log()]
    return judge(cases, documented(analyze_exchanges(log, Policy(optimize=cases[0].preset))).agents[0])


def delay_error(seed, sessions=300):
    """The relative error in the time of one server-side search, from traffic that has only whole-request times."""
    case = Case(seed)
    case.session_count = sessions
    workload = replace(case.workload, streamed=False, search_delay=INJECTED_DELAYS[seed % len(INJECTED_DELAYS)])
    run = simulate(workload, case.logged_sessions, with_search(case.tools))
    truth = median(seconds for session in run.sessions for seconds in session.search_seconds)
    return documented(analyze_exchanges(run.exchanges)).agents[0].search.seconds.value / truth - 1


def weekly_flips(seed, weeks=8):
    """For each week of unchanged traffic, whether the advice on its last four weeks differs from the week before."""
    case = Case(seed)
    log = case.run(case.sessions(WINDOW + timedelta(weeks=weeks), "steady"), case.current, log=True).exchanges
    starts = {}
    for entry in log:
        starts.setdefault(entry["session"], entry["timestamp"])
    result, advice = None, []
    for weeks_ago in range(weeks, -1, -1):
        until = END - timedelta(weeks=weeks_ago)
        first, last = (until - WINDOW).isoformat(), until.isoformat()
        window = [entry for entry in log if first <= starts[entry["session"]] < last]
        result = documented(analyze_exchanges(window, Policy(optimize=case.preset), result))
        advice.append(advised(case, result.agents[0].verdict))
    return [before != after for before, after in pairwise(advice)]


def near_best(trials, chooser):
    return fmean(t.regrets[chooser] <= NEAR_BEST for t in trials)


def coverage(trials):
    return fmean(prediction.covered for t in trials for prediction in t.predictions)


def print_trials(trials):
    groups = {"all": trials, "has searched": [t for t in trials if t.searched]}
    groups["never searched"] = [t for t in trials if not t.searched]
    groups |= {kind: [t for t in trials if t.kind == kind] for kind in KINDS}
    groups = {name: group for name, group in groups.items() if group}
    print(f"{len(trials)} workloads; load-all is truly best in {fmean(t.load_all_is_best for t in trials):.1%}")
    print(f"{'':52}" + "".join(f"{f'{name} ({len(group)})':>21}" for name, group in groups.items()))

    def row(label, measure):
        print(f"{label:52}" + "".join(f"{measure(group):>21.1%}" for group in groups.values()))

    for chooser in CHOOSERS:
        row(f"near the best: {chooser}", lambda group, chooser=chooser: near_best(group, chooser))
    for chooser in CHOOSERS:
        row(f"mean regret: {chooser}", lambda group, chooser=chooser: fmean(t.regrets[chooser] for t in group))
    row("a change was advised", lambda group: fmean(bool(t.changes) for t in group))
    row("an experiment was offered", lambda group: fmean(bool(t.experiments) for t in group))
    row("90% ranges that cover the truth", coverage)
    worse, wins = [each for t in trials for each in t.changes], [each for t in trials for each in t.experiments]
    print(f"{sum(worse)} of {len(worse)} advised changes are worse than keeping")
    print(f"{sum(wins)} of {len(wins)} experiments offered would win")
    by_measure = defaultdict(list)
    for t in trials:
        for prediction in t.predictions:
            by_measure[prediction.measure].append(prediction)
    for measure, found in by_measure.items():
        error = median(abs(p.figure.value / p.truth - 1) for p in found if p.figure)
        print(f"  {measure:28} covered {fmean(p.covered for p in found):.1%} of {len(found)}, median error {error:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=10_000, help="the method was developed on the seeds below")
    parser.add_argument("--slow-checks", type=int, default=30, help="workloads for search delay and steadiness")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.workloads)
    with ProcessPoolExecutor(options.jobs) as pool:
        print_trials(list(pool.map(trial, seeds)))
        errors = np.abs(list(pool.map(delay_error, seeds[: options.slow_checks])))
        print(f"Search delay, {len(errors)} unstreamed workloads: mean error {errors.mean():.1%},", end=" ")
        print(f"largest {errors.max():.1%}, within 15% in {np.mean(errors <= 0.15):.0%}")
        flips = np.concatenate(list(pool.map(weekly_flips, seeds[: options.slow_checks])))
        print(f"Steady traffic: the advice flipped in {flips.sum()} of {len(flips)} weeks ({flips.mean():.1%})")


if __name__ == "__main__":
    main()
