"""How often an experiment's status is wrong, and how soon it is right, on generated sessions whose truth is known.

Usage: python -m benchmarks.experiment_decisions [--runs 500] [--only WORD]

Costs are log-normal. Cost, success and the amount of traffic differ from day to day. Costly sessions stay open longer.
Every look, one each 15 minutes, is decided by the product's own `Decision`. Sessions are generated as figures, so
reading logs, scoring them and verification's choice of a control are left to tests/experiments.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.decision import STATUS_OF, Decision, Rules, Samples
from toolpin_analysis.model.evidence import IDLE_SECONDS
from toolpin_analysis.stats.arrays import Flags, Floats, Ints
from toolpin_analysis.stats.contrast import Layout
from toolpin_analysis.stats.periods import settled, steady_periods

DAY, LOOK_SECONDS = 86_400, 900
DAY_EFFECT = 0.2  # the standard deviation of a day's log cost, log traffic and log odds of success
TOOL_SHARES = (0.6, 0.3, 0.1)
CALLS = ("better", "worse", "harmful")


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


def watch(truth: Truth, seed: int) -> Looks:
    sessions = draw(truth, seed)
    times = np.arange(1.0, truth.days * DAY // LOOK_SECONDS + 1) * LOOK_SECONDS
    layout = Layout(sessions.treated, steady_periods(sessions.treated), first_looks(sessions, times), len(times))
    begun = np.array([np.searchsorted(sessions.began[sessions.treated == arm], times) for arm in (False, True)])
    decision = Decision(sessions.samples, layout, Rules(20, 0.05, truth.share), begun.astype(np.float64))
    return Looks(statuses(decision), begun[1])


def rows_of(samples: Samples, chosen: Flags) -> Samples:
    columns = {name: each[chosen] for name, each in vars(samples).items() if isinstance(each, np.ndarray)}
    return Samples(**columns, tools={name: used[chosen] for name, used in samples.tools.items()})


def watch_a_switch(truth: Truth, seed: int) -> Looks:
    """Every session changes setup after a week, so there is no control. Each look costs more, so they are 6 h apart."""
    sessions = draw(truth, seed, lambda began: began >= 7 * DAY)
    found, treated_by = [], []
    for now in np.arange(7.25, truth.days + 0.1, 0.25) * DAY:
        begun = sessions.began <= now
        treated, day = sessions.treated[begun], (sessions.began[begun] // DAY).astype(np.int64)
        first_look = (~settled(sessions.ended[begun] <= now, treated)).astype(np.int64)
        layout = Layout(treated, np.zeros_like(day), first_look, day=day)
        samples = replace(rows_of(sessions.samples, begun), tools={})
        found += Decision(samples, layout, Rules(20, 0.05, outcomes_may_grow=True)).statuses
        treated_by.append(treated.sum())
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
ROWS = [
    Row("No difference, 10% share, 28 days", Truth(days=28), CALLS, at_most=0.05),
    Row("No difference, 50% share, no outcomes", Truth(share=0.5, outcomes=False), CALLS, at_most=0.05),
    Row("No difference, 10% share, sigma 2", Truth(sigma=2), CALLS, at_most=0.05),
    Row("Success falls from 90% to 75%, 10% share", Truth(success=0.75), ("harmful",), 300, at_least=0.9),
    Row("Cost falls 30%, 10% share, no outcomes", _SAVES, ("better",), 500, at_least=0.8),
    Row("Cost falls 30%, 50% share, no outcomes", replace(_SAVES, share=0.5, days=3), ("better",), 500, at_least=0.8),
    Row("Gives up in 30% of sessions", _GIVES_UP, ("better",), at_most=0),
    Row("Gives up in 30%, no outcomes", replace(_GIVES_UP, outcomes=False), ("better",), at_most=0),
    Row(
        "Gives up at once in 30%, no outcomes", replace(_GIVES_UP, outcomes=False, most_done=0), ("better",), at_most=0
    ),
    Row("Verification: a switch that changes nothing", _SWITCH, CALLS, at_most=0.05, watch=watch_a_switch),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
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
