"""How often an experiment's status is wrong, and how soon it is right, on generated sessions whose truth is known.

Usage: python -m benchmarks.experiment_decisions [--runs 200] [--only WORD]

Costs are log-normal. Cost, success and the amount of traffic differ from day to day. Costly sessions stay open longer.
Every look, one each 15 minutes, is decided by the product's own code. Sessions are generated as figures, so
reading logs, scoring them and verification's choice of a control are left to tests/experiments.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.decision import Decision
from toolpin_analysis.comparison.eligibility import split_by_cohort
from toolpin_analysis.comparison.judging import judge
from toolpin_analysis.comparison.layouts import in_turn, side_by_side
from toolpin_analysis.comparison.live import periods_of
from toolpin_analysis.comparison.observed import Observations
from toolpin_analysis.comparison.samples import Rules, Samples, Split
from toolpin_analysis.model.comparison import STATUS_OF, Event
from toolpin_analysis.model.evidence import IDLE_SECONDS
from toolpin_analysis.model.policy import ExperimentDesign
from toolpin_analysis.stats.arrays import Flags, Floats, Ints
from toolpin_analysis.stats.contrast import Layout
from toolpin_analysis.stats.periods import settled, steady_periods

DAY, LOOK_SECONDS = 86_400, 900
DAY_EFFECT = 0.2  # the standard deviation of a day's log cost, log traffic and log odds of success
TOOL_SHARES = (0.6, 0.3, 0.1)
CALLS = ("better", "worse", "harmful")
RULES = Rules(min_sessions=20, max_success_drop=0.05)
_COLUMNS = ("score", "outcome", "calls", "empty", "errors", "failed_calls")


@dataclass(frozen=True)
class Truth:
    """The treatment against a control that succeeds in 90% of sessions."""

    share: float = 0.1
    days: int = 14
    daily_sessions: int = 300
    sigma: float = 1.0
    outcomes: bool = True
    cost: float = 1.0
    success: float = 0.9
    gives_up: float = 0.0  # the share of sessions that stop early, and fail
    most_done: float = 0.5  # of the work, in those
    silent_failures: float = 0.0  # the share of failed sessions, in both arms, that report no outcome
    hides_failures: bool = False  # the treatment's failed sessions report none at all
    breaks_a_task: bool = False


class Sessions(NamedTuple):
    began: Floats
    ended: Floats
    treated: Flags
    samples: Samples


class Looks(NamedTuple):
    status: np.ndarray
    treated: Ints  # the treated sessions begun by then, ended or not


def draw(truth: Truth, seed: int, assign: Callable[[Floats], Flags] | None = None) -> Sessions:
    """`assign` says who is treated from when they began, in place of chance."""
    random = np.random.default_rng(seed)
    traffic, dearness, odds = np.exp(random.normal(0, DAY_EFFECT, (3, truth.days)))
    day = np.repeat(np.arange(truth.days), random.poisson(truth.daily_sessions * traffic))
    count = len(day)
    began = np.sort(day + random.beta(2, 2, count)) * DAY
    treated = assign(began) if assign else random.random(count) < truth.share
    work = random.lognormal(0, truth.sigma, count)
    quits = treated & (random.random(count) < truth.gives_up)
    done = np.where(quits, random.uniform(0, truth.most_done, count), 1)
    calls = random.binomial(1 + random.poisson(4 * np.sqrt(work)), done)
    empty = (done == 0) | (random.random(count) < 0.005)
    calls[empty] = 0
    chance = np.where(treated, truth.success, Truth.success)
    succeeds = (random.random(count) < chance * odds[day] / (chance * odds[day] + 1 - chance)) & ~quits
    reported = truth.outcomes & (random.random(count) < 0.95)
    silent = np.random.default_rng([seed, 2]).random(count) < truth.silent_failures
    reported &= succeeds | ~(silent | (treated & truth.hides_failures))
    cost = 0.05 * work * dearness[day] * done * np.where(treated, truth.cost, 1)
    samples = Samples(
        score=np.where(empty, np.nan, cost),
        outcome=np.where(reported, succeeds & ~empty, np.nan),
        calls=calls.astype(np.float64),
        empty=empty,
        errors=random.random(count) < 0.03,
        failed_calls=random.binomial(calls, 0.02) > 0,
        tools={f"tool{n}": random.binomial(calls, share / 4) > 0 for n, share in enumerate(TOOL_SHARES)},
    )
    return Sessions(began, began + 600 * work * done + IDLE_SECONDS * ~reported, treated, samples)


def first_looks(sessions: Sessions, times: Floats) -> Ints:
    """By session, the first look at which the product would count it."""
    first = np.full(len(sessions.began), len(times))
    for start in range(0, len(times), 96):
        some = times[start : start + 96, None]
        begun = int(np.searchsorted(sessions.began, some[-1, 0]))
        # Sessions that all ended long before are counted already, and go in as a number.
        old = int(np.append(first < start, False).argmin())
        counted = settled(
            sessions.ended[old:begun] <= some,
            sessions.treated[old:begun],
            np.bincount(sessions.treated[:old], minlength=2),
        )
        own = first[old:begun]
        np.minimum(own, np.where(counted.any(axis=0), start + counted.argmax(axis=0), len(times)), out=own)
    return first


def look_times(truth: Truth) -> Floats:
    return np.arange(1.0, truth.days * DAY // LOOK_SECONDS + 1) * LOOK_SECONDS


def decide(sessions: Sessions, times: Floats, share: float | None, periods: Ints | None = None) -> Looks:
    periods = steady_periods(sessions.treated) if periods is None else periods
    layout = Layout(sessions.treated, periods, first_looks(sessions, times), len(times))
    begun = np.array([np.searchsorted(sessions.began[sessions.treated == arm], times) for arm in (False, True)])
    split = Split(begun.astype(np.float64), share) if share else None
    return Looks(statuses(Decision(sessions.samples, layout, RULES, split)), begun[1])


def watch(truth: Truth, seed: int) -> Looks:
    return decide(draw(truth, seed), look_times(truth), truth.share)


def watch_production(truth: Truth, seed: int) -> Looks:
    """The truth holds for one model in production. Its label is also on four times as many sessions of other cohorts.

    Those are cheaper, have a larger share treated, and gain from the treatment.
    """
    others = replace(truth, daily_sessions=2 * truth.daily_sessions, share=0.5, cost=0.5, success=0.97)
    parts = [draw(truth, seed), draw(others, seed + 10**6), draw(others, seed + 2 * 10**6)]
    cohorts = np.array([("large", "production"), ("large", "staging"), ("small", "production")], np.object_)
    models, environments = np.repeat(cohorts, [len(each.began) for each in parts], axis=0).T
    treated = np.concatenate([each.treated for each in parts])
    own = dict(split_by_cohort(models, environments, treated))["large", "production"]
    samples = [each.samples for each in parts]
    columns = {name: np.concatenate([vars(each)[name] for each in samples]) for name in _COLUMNS}
    tools = {name: np.concatenate([each.tools[name] for each in samples]) for name in samples[0].tools}
    began, ended = (np.concatenate([each[field] for each in parts])[own] for field in (0, 1))
    chosen = Sessions(began, ended, treated[own], Samples(**columns, tools=tools).of(own))
    return decide(chosen, look_times(truth), truth.share)


def watch_a_raise(truth: Truth, seed: int) -> Looks:
    """Halfway, the share goes to 50%. From then on, sessions of both arms happen to cost half as much."""
    raised, random = truth.days / 2 * DAY, np.random.default_rng([seed, 1])
    sessions = draw(truth, seed, lambda began: random.random(len(began)) < np.where(began < raised, truth.share, 0.5))
    score = sessions.samples.score * np.where(sessions.began < raised, 1, 0.5)
    events = [
        Event(time=datetime.fromtimestamp(at, UTC), state="running", share=share)
        for at, share in ((0, truth.share), (raised, 0.5))
    ]
    periods = periods_of(
        sessions.treated, sessions.began, ExperimentDesign(agent="a", name="n", share=0.5, events=events)
    )
    return decide(sessions._replace(samples=replace(sessions.samples, score=score)), look_times(truth), None, periods)


def watch_tasks(truth: Truth, seed: int) -> Looks:
    """Sessions belong to twelve tasks, of which the last is the rarest. Each look costs more, so they are 6 h apart."""
    sessions, weights = draw(truth, seed), 1 / np.arange(1, 13)
    tasks = np.random.default_rng([seed, 1]).choice(
        list("abcdefghijkl"), len(sessions.began), p=weights / weights.sum()
    )
    broken = truth.breaks_a_task & sessions.treated & (tasks == "l")
    samples = replace(sessions.samples, outcome=sessions.samples.outcome * ~broken)
    observed, found, treated_by = Observations(samples, {}, tasks.astype(np.object_)), [], []
    for now in np.arange(0.5, truth.days + 0.1, 0.25) * DAY:
        begun = sessions.began <= now
        layout = side_by_side(sessions.treated[begun], sessions.ended[begun] <= now)
        found.append(judge(observed.of(begun), layout, RULES).status)
        treated_by.append(sessions.treated[begun].sum())
    return Looks(np.array(found), np.array(treated_by))


def watch_a_switch(truth: Truth, seed: int) -> Looks:
    """Every session changes setup after a week, so there is no control. Each look costs more, so they are 6 h apart."""
    sessions = draw(truth, seed, lambda began: began >= 7 * DAY)
    found, treated_by = [], []
    for now in np.arange(7.25, truth.days + 0.1, 0.25) * DAY:
        begun = sessions.began <= now
        layout = in_turn(sessions.treated[begun], sessions.ended[begun] <= now, sessions.began[begun])
        samples = replace(sessions.samples.of(begun), tools={})
        found += Decision(samples, layout, RULES._replace(outcomes_may_grow=True)).statuses
        treated_by.append(layout.treated.sum())
    return Looks(np.array(found), np.array(treated_by))


def statuses(decision: Decision) -> np.ndarray:
    causes, cause = np.unique(decision.cause, return_inverse=True)
    return np.array([STATUS_OF[each] for each in causes.tolist()])[cause]


class Row(NamedTuple):
    name: str
    truth: Truth
    statuses: tuple[str, ...]  # a run counts if it shows one of these at any look
    within: float = np.inf  # treated sessions
    at_least: float = 0
    at_most: float = 1
    watch: Callable[[Truth, int], Looks] = watch

    def first_seen(self, seed: int) -> float:
        """The treated sessions by the first look with such a status. Looks go on even after a harmful one."""
        looks = self.watch(self.truth, seed)
        shown = np.isin(looks.status, self.statuses)
        return float(looks.treated[shown.argmax()]) if shown.any() else np.inf


_SAVES = Truth(cost=0.7, outcomes=False, daily_sessions=500, days=12)
_SWITCH = Truth(days=22, daily_sessions=100)
_GIVES_UP = Truth(share=0.5, days=7, gives_up=0.3)
_FALLS = Truth(success=0.75)
_ALL_FAIL = Truth(success=0, share=0.5, days=2, daily_sessions=100)
_HALF_FAIL = Truth(success=0.5, silent_failures=0.4)
_HIDES = Truth(success=0.75, cost=0.5, hides_failures=True)
_TASKS = Truth(share=0.5, days=5)
_BREAKS = replace(_TASKS, cost=0.5, breaks_a_task=True)
ROWS = [
    Row("No difference, 10% share, 28 days", Truth(days=28), CALLS, at_most=0.05),
    Row("No difference, 50% share, no outcomes", Truth(share=0.5, outcomes=False), CALLS, at_most=0.05),
    Row("No difference, 10% share, sigma 2", Truth(sigma=2), CALLS, at_most=0.05),
    Row("Success falls from 90% to 75%, 10% share", _FALLS, ("harmful",), 300, at_least=0.9),
    Row("Every treated session fails, 50% share", _ALL_FAIL, ("harmful",), 20, at_least=0.9),
    Row("Cost falls 30%, 10% share, no outcomes", _SAVES, ("better",), 500, at_least=0.8),
    Row("Cost falls 30%, 50% share, no outcomes", replace(_SAVES, share=0.5, days=3), ("better",), 500, at_least=0.8),
    Row("Gives up in 30% of sessions", _GIVES_UP, ("better",), at_most=0),
    Row("Gives up in 30%, no outcomes", replace(_GIVES_UP, outcomes=False), ("better",), at_most=0),
    Row(
        "Gives up at once in 30%, no outcomes", replace(_GIVES_UP, outcomes=False, most_done=0), ("better",), at_most=0
    ),
    Row("Missing outcomes: no difference, 40% of failures silent", Truth(silent_failures=0.4), CALLS, at_most=0.05),
    Row("Missing outcomes: success 50%, 40% of failures silent", _HALF_FAIL, ("harmful",), 300, at_least=0.9),
    Row("Missing outcomes: success 75%, cheaper, no treated failure reported", _HIDES, ("better",), at_most=0),
    Row("Mixed cohorts: no difference in production", Truth(), CALLS, at_most=0.05, watch=watch_production),
    Row("Mixed cohorts: success 75% in production", _FALLS, ("harmful",), 300, at_least=0.9, watch=watch_production),
    Row("Share raised to 50% as costs halve, no difference", Truth(), CALLS, at_most=0.05, watch=watch_a_raise),
    Row("Tasks: no difference", _TASKS, CALLS, at_most=0.05, watch=watch_tasks),
    Row("Tasks: the rarest always fails, cheaper", _BREAKS, ("better",), at_most=0.05, watch=watch_tasks),
    Row("Verification: a switch that changes nothing", _SWITCH, CALLS, at_most=0.05, watch=watch_a_switch),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="the rows with this in their name")
    arguments = parser.parse_args()
    print("| Truth | Counted | Runs | Required | Met | Treated sessions: median, 90% |\n|---|---|--:|---|---|--:|")
    missed = False
    for row in (row for row in ROWS if arguments.only in row.name):
        seen = np.array([row.first_seen(seed) for seed in range(arguments.runs)])
        rate = float((np.isfinite(seen) & (seen <= row.within)).mean())
        met = row.at_least <= rate <= row.at_most
        missed |= not met
        counted = ", ".join(row.statuses) + (f" within {row.within}" if row.at_least else " at any look")
        required = f"at least {row.at_least:.0%}" if row.at_least else f"at most {row.at_most:.0%}"
        soon = "{:.0f}, {:.0f}".format(*np.quantile(seen, (0.5, 0.9), method="higher")) if row.at_least else ""
        print(f"| {row.name} | {counted} | {rate:.1%} | {required} | {'yes' if met else 'NO'} | {soon} |", flush=True)
    print(f"\n{arguments.runs} generated runs a row, in {time.process_time():.0f} s of CPU time.")
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
