"""How often a change is blamed for nothing, how soon real harm is caught, and how true the savings are.

Usage: python -m benchmarks.change_detection [--runs 200] [--only WORD]

Each run is a generated exchange log (tests/support/eventful.py), with log-normal costs and weekday effects. The real
readers read it and the analysis links it, once. Each daily look then brings the journal of changes up to date with the
sessions that had begun by then, as a server does, and reads the changes and findings from it.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tests.support.eventful import DEFERRED_TOKENS, PINS, RARE_TOOL, USD_PER_TOKEN, Eventful, linked
from toolpin_analysis.comparison.changes.journal import account_of
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.comparison.changes.tracking import track
from toolpin_analysis.findings.harm import find_harm
from toolpin_analysis.model.changes import NEVER_SEEN, Change
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.policy import Policy

DAY = 86_400
WITHIN = 100


class Look(NamedTuple):
    changes: list[Change]
    findings: dict[str, Finding]
    saved: Figure | None


class Row(NamedTuple):
    truth: str
    run: Callable[[int], dict[str, float]]
    required: dict[str, tuple[float, float]]  # The figures that are not named here are only reported.


def looks(agent: Eventful, moments: Iterable[float]) -> Iterator[Look]:
    study, journal = Study(linked(agent.entries), Policy()), NEVER_SEEN
    for now in moments:
        tracked = track(study, journal, now)
        journal = tracked.journal
        account = account_of(journal, now)
        findings = find_harm(account.keys()["changes"], next(iter(tracked.falls.values()), None))
        yield Look(account.changes, {each.code: each for each in findings}, account.savings.saved_usd)


def nights(agent: Eventful, count: int) -> list[float]:
    """The last so many, each just before midnight."""
    return [agent.clock.timestamp() - day * DAY - 3600 for day in range(count)][::-1]


def with_daily_releases(agent: Eventful, days: int, **changes: object) -> Eventful:
    for _ in range(days):
        agent.days(1, release=f"r{agent.clock:%m%d}", **changes)
    return agent


def quiet_releases(seed: int) -> dict[str, float]:
    agent = with_daily_releases(Eventful(seed, days_ago=40, a_day=50, release="r0").days(3), 28)
    seen = list(looks(agent, nights(agent, 28)))
    assert len(seen[-1].changes) == 28
    blamed = any("change_hurt" in look.findings or any(c.status == "worse" for c in look.changes) for look in seen)
    return {
        "any `change_hurt` or `worse`": blamed,
        "any `success_fell`": any("success_fell" in look.findings for look in seen),
        "any `worked`": any(change.status == "worked" for look in seen for change in look.changes),
    }


def caught(seed: int, **changes: object) -> tuple[Finding | None, bool]:
    """Amid daily releases: the finding at the first look that has one, and whether only the right change is blamed."""
    agent = with_daily_releases(Eventful(seed, days_ago=40, a_day=50, release="r0", pins=PINS[:1]).days(3), 7)
    first = len(agent.began)
    with_daily_releases(agent, 3, **changes)
    at, last = agent.began[first], agent.began[first + WITHIN - 1] + 60
    for look in looks(agent, [*(night for night in nights(agent, 4) if night < last), last]):
        if finding := look.findings.get("change_hurt"):
            blamed = [change.at.timestamp() for change in look.changes if change.hurts]
            return finding, len(blamed) == 1 and abs(blamed[0] - at) < 60
    return None, False


def success_falls(seed: int) -> dict[str, float]:
    finding, right = caught(seed, success=0.7)
    return {"flagged within 100 sessions, at the right change": right, "flagged at any change": finding is not None}


def tool_is_lost(seed: int) -> dict[str, float]:
    finding, right = caught(seed, rare_use=0, description="Internal.")
    return {
        "flagged within 100 sessions, naming the tool": right
        and RARE_TOOL in finding.tools
        and RARE_TOOL in finding.text
    }


def pins_pay(seed: int) -> dict[str, float]:
    agent = Eventful(seed, days_ago=40, a_day=80, success=None).days(14)
    earlier = len(agent.began)
    agent.days(14, pins=PINS)
    *_, last = looks(agent, nights(agent, 14))
    truth = (len(agent.began) - earlier) * 2 * DEFERRED_TOKENS * USD_PER_TOKEN
    error = last.saved.value / truth - 1
    return {
        "median error": error,
        "median size of the error": abs(error),
        "range covers": last.saved.low <= truth <= last.saved.high,
    }


ROWS = [
    Row(
        "A release every day for 28 days, none with any effect",
        quiet_releases,
        {"any `change_hurt` or `worse`": (0, 0.05)},
    ),
    Row("Success falls from 95% to 70%", success_falls, {"flagged within 100 sessions, at the right change": (0.9, 1)}),
    Row(
        "A tool used in 20% of sessions is lost when reworded",
        tool_is_lost,
        {"flagged within 100 sessions, naming the tool": (0.9, 1)},
    ),
    Row(
        "Pins save 30%",
        pins_pay,
        {"median error": (-0.1, 0.1), "median size of the error": (0, 0.1), "range covers": (0.9, 1)},
    ),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="the rows with this in their name")
    arguments = parser.parse_args()
    print("| Truth | Counted | Measured | Required | Met |\n|---|---|--:|---|---|")
    missed = False
    for row in (row for row in ROWS if arguments.only in row.truth):
        runs = [row.run(seed) for seed in range(arguments.runs)]
        for name in runs[0]:
            values = [run[name] for run in runs]
            measured = float(np.median(values) if name.startswith("median") else np.mean(values))
            verdict = "|"
            if name in row.required:
                low, high = row.required[name]
                missed |= not low <= measured <= high
                verdict = f"{low:.0%} to {high:.0%} | {'yes' if low <= measured <= high else 'NO'}"
            print(f"| {row.truth} | {name} | {measured:.1%} | {verdict} |", flush=True)
    print(f"\n{arguments.runs} generated runs a row, in {time.process_time():.0f} s of CPU time.")
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
