"""Bringing an agent's journal of changes up to date with the traffic in view.

The view may be the last weeks or all of it. A stored change is judged again only where the view holds its sessions.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.cohorts import Key, key_of, number_cohorts
from toolpin_analysis.comparison.changes.advised import as_advised
from toolpin_analysis.comparison.changes.attribution import Attribution
from toolpin_analysis.comparison.changes.cures import with_cures
from toolpin_analysis.comparison.changes.facts import earlier_key
from toolpin_analysis.comparison.changes.falls import Fall, find_fall
from toolpin_analysis.comparison.changes.journal import bounded
from toolpin_analysis.comparison.changes.moments import Line, Moment, Scope, find_lines
from toolpin_analysis.comparison.changes.rollbacks import with_rollbacks
from toolpin_analysis.comparison.changes.savings import Stop, count_bill, count_days, find_stops
from toolpin_analysis.comparison.changes.series import RETURN_SECONDS
from toolpin_analysis.comparison.changes.sides import LONGEST_SECONDS
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.comparison.observed import cut_off, has_ended
from toolpin_analysis.counts.activity import CLOCK_SKEW_SECONDS
from toolpin_analysis.counts.tally import Tally
from toolpin_analysis.model.changes import Bill, Entry, Journal
from toolpin_analysis.model.evidence import Flags, Ints
from toolpin_analysis.model.result import AgentResult
from toolpin_analysis.model.times import DAY, moment_of

_MOST_BILLS = 24  # The smaller cohorts share one.
_OTHER_COHORTS: Key = ("", "")
_NO_SESSIONS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Tracked:
    journal: Journal
    falls: Mapping[Key, Fall]


@np.errstate(divide="ignore", invalid="ignore")
def track(
    study: Study,
    journal: Journal,
    now: float,
    previous: AgentResult | None = None,
    in_all: Mapping[Key, Tally] | None = None,
) -> Tracked:
    """Where the evidence is a sample, `in_all` has each cohort's true counts."""
    view = _View(study, journal, now, in_all or {})
    if not view.seen.any():
        return Tracked(journal, {})
    stored = {entry.change.id: entry for entry in journal.entries}
    entries, falls, lines = dict(stored), {}, find_lines(study.evidence, study.properties, view.scope)
    for line in lines:
        gone, fresh = view.reconsider(line, stored)
        entries = {key: entry for key, entry in entries.items() if key not in gone}
        for entry in fresh:
            entries[entry.change.id] = _carried_over(entry, stored.get(entry.change.id), previous, study)
    ordered = sorted(entries.values(), key=lambda entry: (entry.change.at, entry.change.id))
    ordered = with_rollbacks(ordered, view.start)
    stops = find_stops(ordered)
    ordered = [view.up_to_date(entry, ordered, stops) for entry in ordered]
    for line in lines:
        own = [entry.change for entry in ordered if key_of(entry.change) == line.key]
        if fall := find_fall(line, study, view.ended, own):
            falls[line.key] = fall
    return Tracked(view.journal_with(bounded(ordered), stored), falls)


def _carried_over(entry: Entry, stored: Entry | None, previous: AgentResult | None, study: Study) -> Entry:
    advised = stored.change.as_advised if stored else as_advised(entry, previous, study)
    return replace(entry, change=replace(entry.change, as_advised=advised), days=stored.days if stored else {})


class _View:
    def __init__(self, study: Study, journal: Journal, now: float, in_all: Mapping[Key, Tally]) -> None:
        self._study, self._journal, self._now = study, journal, now
        evidence, sessions = study.evidence, study.evidence.sessions
        self.seen: Flags = sessions.began <= now + CLOCK_SKEW_SECONDS
        self._began = sessions.began[self.seen]
        self.start = float(sessions.began.min())
        self._is_partial = journal.first is not None and journal.first < self.start
        self.scope = Scope(self.seen & ~_on_trial(study), study.policy.min_sessions, not self._is_partial)
        earlier_half = np.arange(len(sessions)) < len(sessions) / 2
        self.ended: Flags = has_ended(evidence, now) & ~cut_off(evidence, earlier_half)
        keys, cohort = number_cohorts(evidence)
        order = np.flatnonzero(self.seen)[np.argsort(cohort[self.seen], kind="stable")]
        groups = np.split(order, np.flatnonzero(np.diff(cohort[order])) + 1) if len(order) else []
        self._cohorts: dict[Key, Ints] = {keys[cohort[own[0]]]: own for own in groups}
        self._in_all = in_all
        self._weights = {
            key: in_all[key]["sessions"] / len(own) if key in in_all else 1 for key, own in self._cohorts.items()
        }
        # A sample's counts say nothing exact about a day.
        is_sample = any(weight > 1 for weight in self._weights.values())
        self._sessions_by_day = Counter(() if is_sample else (self._began // DAY).astype(np.int64).tolist())
        examined = {} if is_sample else journal.sessions
        shares = {day: self._sessions_by_day[day] / count for day, count in examined.items()}
        # The window cuts off its first day, and late logs bring back parts of days that were pruned.
        self._incomplete_days = {int(self.start // DAY), *(day for day, share in shares.items() if share < 1)}
        self._lost_days = [day for day, share in shares.items() if share < 0.5]

    def reconsider(self, line: Line, stored: Mapping[str, Entry]) -> tuple[set[str], list[Entry]]:
        """The ids of the cohort's stored changes that the traffic no longer bears out, and the entries to store."""
        own = {key: entry for key, entry in stored.items() if key_of(entry.change) == line.key}
        if not (own or line.moments):
            return set(), []
        attribution = Attribution(line, self._study, self.ended, self._now, own)
        ids = attribution.ids
        moments = [moment for moment in line.moments if self._is_open(line, moment, own.get(ids[moment]))]
        gone = {
            key
            for key in own.keys() - ids.values()
            if self._holds(line, own[key]) and not self._at_edge(own[key].change.at.timestamp())
        }
        settled = own.keys() - gone - {ids[moment] for moment in moments}
        fresh = attribution.entries(moments, [own[key].change for key in settled])
        updated = {each.change.id: each for each in fresh if self._improves(line, each, own.get(each.change.id))}
        for moment in line.moments:
            kept, undone = own.get(ids[moment]), moment.step.undone
            if kept and undone is not None and ids[moment] not in updated:
                change = replace(kept.change, rolled_back_at=moment_of(line.began[undone]))
                updated[change.id] = replace(kept, change=change)
        return gone, list(updated.values())

    def _is_open(self, line: Line, moment: Moment, stored: Entry | None) -> bool:
        if stored is None:
            if self._spans_lost_days(line, moment):
                return False
            # What looks like a step at the edge of the view was seen whole by an earlier look, unless it is new.
            examined = np.searchsorted(line.began, self._journal.last or 0, side="right") - moment.place
            return not self._at_edge(line.began[moment.place]) or bool(examined < 2 * self.scope.min_sessions)
        if self._weights[line.key] > 1:
            return not stored.change.final  # Each new sample would be another try at a false call.
        has_news = line.began[-1] > (self._journal.last or 0)
        return self._holds(line, stored) or bool(has_news and not stored.change.final)

    def _spans_lost_days(self, line: Line, moment: Moment) -> bool:
        """Old logs that arrive after pruning show an old change again, at the end of the gap that pruning left."""
        first, last = line.began[[min(moment.step.known_until, moment.place), moment.place]] // DAY
        return any(first <= day <= last for day in self._lost_days)

    def _at_edge(self, moment: float) -> bool:
        return self._is_partial and moment < self.start + RETURN_SECONDS

    def _holds(self, line: Line, entry: Entry) -> bool:
        """Whether the sessions that it was judged on are in view, and have not been pruned."""
        first, last = entry.span
        within = np.searchsorted(line.began, last, side="right") - np.searchsorted(line.began, first)
        enough = within >= sum(_sides(entry)) / (1 if self._weights[line.key] == 1 else 2)
        return bool(self.start <= first and last <= self._began[-1] and enough)

    def _improves(self, line: Line, entry: Entry, stored: Entry | None) -> bool:
        def precision(each: Entry) -> float:
            before, after = _sides(each)
            return before * after / max(before + after, 1)

        return stored is None or self._holds(line, stored) or precision(entry) > precision(stored)

    def up_to_date(self, entry: Entry, entries: list[Entry], stops: Mapping[str, Stop | None]) -> Entry:
        """Updates an entry with what later changes and the latest sessions show of it."""
        change = entry.change
        if change.final and not change.harms and change.kind != "setup":
            return entry
        key = key_of(change)
        later = [each for each in entries if each.change.at > change.at and earlier_key(each.change) == key]
        sessions = self._cohorts.get(key, _NO_SESSIONS)
        entry = with_cures(entry, later, self._study, sessions)
        retired = any(each.change.earlier_model and each.took_over and not each.change.rolled_back_at for each in later)
        if retired or self._now - change.at.timestamp() > LONGEST_SECONDS:
            entry = replace(entry, change=entry.change.settled(True))
        if change.id not in stops:
            return entry
        stop, weight = stops[change.id], self._weights.get(key, 1)
        return replace(entry, days=count_days(entry, stop, self._study, sessions, weight, self._incomplete_days))

    def journal_with(self, entries: list[Entry], stored: Mapping[str, Entry]) -> Journal:
        journal, began = self._journal, self._began
        bills = {(bill.model, bill.environment): bill.days for bill in journal.bills}
        shared: list[Ints] = []
        for key, own in sorted(self._cohorts.items(), key=lambda pair: -len(pair[1])):
            if key in bills or len(bills) < _MOST_BILLS:
                earlier, in_all = bills.get(key, {}), self._in_all.get(key)
                bills[key] = count_bill(earlier, self._study, own, self._incomplete_days, in_all)
            else:
                shared.append(own)
        if shared:
            others, earlier = np.concatenate(shared), bills.get(_OTHER_COHORTS, {})
            bills[_OTHER_COHORTS] = count_bill(earlier, self._study, others, self._incomplete_days)
        unsettled = [
            entry.wants_since
            for entry in entries
            if not entry.change.final or (self._is_partial and entry.change.id not in stored)
        ]
        return replace(
            journal,
            entries=entries,
            bills=[Bill(*key, days) for key, days in sorted(bills.items(), key=repr) if days],
            sessions=dict(sorted((Counter(journal.sessions) | self._sessions_by_day).items())),
            first=min(self.start, journal.first or self.start),
            last=max(float(began[-1]), journal.last or 0),
            resume=min([float(began[-self.scope.min_sessions :][0]), *unsettled]),
        )


def _on_trial(study: Study) -> Flags:
    """By session. An experiment is judged by itself, and its treatment is nobody's setup until it is promoted."""
    sessions = study.evidence.sessions
    on_trial: Flags = sessions.experiment.astype(np.bool_) & (sessions.arm == "treatment")
    for design in (each for each in study.policy.experiments if each.agent == study.evidence.agent):
        for event in (each for each in design.events if each.state == "promoted"):
            on_trial &= (sessions.experiment != design.name) | (sessions.began < event.time.timestamp())
    return on_trial


def _sides(entry: Entry) -> tuple[int, int]:
    change = entry.change
    return change.before.assigned if change.before else 0, change.after.assigned if change.after else 0
