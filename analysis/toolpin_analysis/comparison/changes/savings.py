"""What changes of setup have saved so far: the measured saving of one session, times the sessions since."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.cohorts import key_of
from toolpin_analysis.comparison.changes.facts import earlier_key
from toolpin_analysis.comparison.changes.series import LASTING_SESSIONS, UNKNOWN
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.comparison.observed import ended_empty
from toolpin_analysis.counts.tally import Tally
from toolpin_analysis.model.changes import Bill, Change, Count, Entry, StopReason
from toolpin_analysis.model.evidence import Evidence, Floats, Ints
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.savings import Savings, add_figures
from toolpin_analysis.model.times import DAY, moment_of
from toolpin_analysis.stats.ranges import tidy

_OTHER_WORK = 0.25  # A session whose cost clearly moved by this share is no longer the one that was measured.
_NOT_MEASURED = ("few_sessions", "no_score", "uneven_costs", "confounded")


class Stop(NamedTuple):
    at: datetime
    reason: StopReason


def find_stops(entries: list[Entry]) -> dict[str, Stop | None]:
    """By id, for the changes of setup that count. One that goes back to an earlier setup only ends the counts since.

    A later setup that builds on an earlier one stops nothing: it is measured against that one, so the two add up.
    """
    stops: dict[str, Stop | None] = {}
    counting: list[Entry] = []
    # A setup that only the latest few sessions have may yet turn out to be a straggler.
    for entry in (each for each in entries if each.change.kind != "setup" or _has_lasted(each.change)):
        change, key = entry.change, earlier_key(entry.change)
        own = [each for each in counting if key_of(each.change) == key and _counts_at(stops[each.change.id], change.at)]
        is_setup = change.kind == "setup" and not change.earlier_model
        back = next((n for n, each in enumerate(own) if is_setup and each.setups[0] == entry.setups[1]), None)
        lasts = entry.took_over and not change.rolled_back_at
        if back is not None:
            stops |= {each.change.id: Stop(change.at, "rolled_back") for each in own[back:]}
            continue
        for each in own:
            reason = "setup" if is_setup and each.setups == entry.setups else _spoils(entry) if lasts else None
            if reason:
                stops[each.change.id] = Stop(change.at, reason)
        if change.kind == "setup":
            stops[change.id] = Stop(change.rolled_back_at, "rolled_back") if change.rolled_back_at else None
            counting.append(entry)
    return stops


def _has_lasted(change: Change) -> bool:
    return change.after is not None and change.after.assigned >= LASTING_SESSIONS


def _counts_at(stop: Stop | None, moment: datetime) -> bool:
    return stop is None or stop.at >= moment


def _spoils(later: Entry) -> StopReason | None:
    change, cost = later.change, later.change.measure("cost_usd")
    if change.earlier_model:
        return "model"
    if later.reshaped:
        return "tools"
    clear = cost is not None and cost.saving.low * cost.saving.high > 0
    if cost and clear and change.kind != "setup" and abs(cost.saving.value) > _OTHER_WORK * cost.before.value:
        return "cost"
    return None


def count_days(
    entry: Entry, stop: Stop | None, study: Study, sessions: Ints, weight: float, incomplete: Collection[int]
) -> dict[int, float]:
    """The stored counts, brought up to date with the cohort's `sessions`, each of which stands for `weight`."""
    evidence, properties = study.evidence, study.properties
    began, until = evidence.sessions.began[sessions], stop.at.timestamp() if stop else np.inf
    digests = [properties.digest_of(plan) for plan in properties.plans]
    has_it = [digest != entry.setups[0] if entry.took_over else digest == entry.setups[1] for digest in digests]
    answered = np.bincount(evidence.requests.session, evidence.requests.served) > 0
    worked = (answered & ~ended_empty(evidence) & evidence.sessions.known)[sessions]
    plan = properties.plan[sessions]
    counts = worked & (plan != UNKNOWN) & np.array([*has_it, False])[plan]
    counts &= (began >= entry.change.at.timestamp()) & (began < until)
    days = with_days(entry.days, began, counts * weight, incomplete)
    return {day: count for day, count in days.items() if entry.change.at.timestamp() // DAY <= day <= until / DAY}


def with_days(
    stored: Mapping[int, float], began: Floats, values: Floats, incomplete: Collection[int]
) -> dict[int, float]:
    """A day in view replaces the stored one. Where the view lacks some of its sessions, the larger stands."""
    days, day = np.unique((began // DAY).astype(np.int64), return_inverse=True)
    seen = dict(zip(days.tolist(), np.bincount(day, values).round(6).tolist(), strict=True))
    seen |= {day: max(seen[day], stored.get(day, 0)) for day in seen.keys() & incomplete}
    return {day: value for day, value in sorted({**stored, **seen}.items()) if value}


def with_saving(entry: Entry, stop: Stop | None, until: float) -> Change:
    """The change, with what it had saved by the time `until`."""
    change, cost = entry.change, entry.change.measure("cost_usd")
    if stop and stop.reason == "rolled_back":
        change = replace(change, rolled_back_at=stop.at)
    if cost is None or change.cause in _NOT_MEASURED:
        return change
    sessions = sum(count for day, count in entry.days.items() if day * DAY < until)
    most = 0 if change.harms else np.inf  # Spending less while less gets done is no saving.
    each = cost.saving
    value, low, high = (tidy(min(end * sessions, most)) for end in (each.value, each.low, each.high))
    count = Count(sessions=round(sessions), until=stop.at if stop else None, stopped_by=stop.reason if stop else None)
    return replace(change, saved_usd=Figure(value, low, high, each.basis), counted=count)


def savings_of(changes: Iterable[Change], bills: Iterable[Bill], until: float) -> Savings:
    days = [(day, dollars) for bill in bills for day, dollars in bill.days.items() if day * DAY < until]
    return Savings(
        saved_usd=add_figures(change.saved_usd for change in changes),
        bill_usd=tidy(sum(dollars for _, dollars in days)) if days else None,
        bill_since=moment_of(min(days)[0] * DAY) if days else None,
    )


def count_bill(
    stored: Mapping[int, float], study: Study, sessions: Ints, incomplete: Collection[int], in_all: Tally | None = None
) -> dict[int, float]:
    """By day. Where only some of the cohort's `sessions` were replayed, they stand for the rest.

    Where the evidence is a sample, `in_all` has the cohort's true counts.
    """
    forecast = study.forecast
    replayed = sessions[forecast.replay.sessions[sessions]]
    if not len(replayed):
        return dict(stored)
    # A bill follows the requests, of which a sample can lack most though it holds every session.
    weight = in_all["requests"] / int(study.requests[sessions].sum()) if in_all else 1
    dollars = np.nan_to_num(np.where(forecast.priced, forecast.replay.run(None).cost, 0))
    dollars *= weight * len(sessions) / len(replayed)
    if in_all and in_all.of_cut_sessions and len(times := in_all.times):
        # The sample has only the latest stretch of a session that was cut, so its own days would mislead.
        each = np.full(len(times), dollars[replayed].sum() / len(times))
        return with_days(stored, times, each, {int(times.min() // DAY)})
    session = study.evidence.requests.session
    own = np.isin(session, replayed)
    return with_days(stored, _billed_at(study.evidence)[own], (dollars / study.requests)[session[own]], incomplete)


def _billed_at(evidence: Evidence) -> Floats:
    """By request: when its session began, or its own time if the session lasts over a day.

    Such a session seems to begin anew each day as the window moves on, and would be billed again each time.
    """
    requests = evidence.requests
    began = evidence.sessions.began[requests.session]
    time = np.where(requests.dated, requests.time, began)
    lasts = np.bincount(requests.session, time - began > DAY) > 0
    return np.where(lasts[requests.session], time, began)
