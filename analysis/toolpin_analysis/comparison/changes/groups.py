"""Sessions grouped by setup and model, and the two groups that show the latest change."""

from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.arms import label_of
from toolpin_analysis.model.evidence import Evidence, Flags, Ints
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.model.verification import SetupGroup

MAX_GROUPS = 12
MAX_PINS_LISTED = 50
# Fewer sessions than this, unless they are the very latest, are someone trying something out.
STRAY_SESSIONS = 5


class Side(NamedTuple):
    plan: Plan
    model: int
    sessions: Flags


class Groups:
    def __init__(self, evidence: Evidence, plans: Plans, min_sessions: int) -> None:
        self._evidence = evidence
        requests = evidence.requests
        served = np.bincount(requests.session, requests.served, len(evidence.sessions)) > 0
        numbers: dict[Plan, int] = {}
        of_setup = [
            numbers.setdefault(plan, len(numbers)) if plan and len(setup.tools) else -1
            for plan, setup in zip(plans.as_sent, evidence.setups, strict=True)
        ]
        self.plans = list(numbers)
        self._plan: Ints = np.where(served, np.array([*of_setup, -1])[plans.session_setup], -1)
        self._model = evidence.sessions.model
        self._min_sessions = min_sessions

    def latest_change(self, known_later: Plan | None) -> tuple[Side, Side] | None:
        """Before and after. `known_later` settles the order where both setups run from the start of the traffic."""
        sessions = np.flatnonzero(self._plan >= 0)
        plan = self._plan[sessions]
        used, first, count = np.unique(plan, return_index=True, return_counts=True)
        if len(used) < 2:
            return None
        settled = (count >= STRAY_SESSIONS) | (used == plan[-1])
        candidates = np.flatnonzero(settled) if settled.sum() >= 2 else np.argsort(-count, kind="stable")[:2]
        newest = candidates[np.argmax(first[candidates])]
        after = int(used[newest])
        lead_up = plan[: first[newest]]
        lead_up = lead_up[np.isin(lead_up, used[candidates])]
        before = Counter(lead_up[-2 * self._min_sessions :].tolist()).most_common(1)[0][0]
        interleaved = len(lead_up) < STRAY_SESSIONS and (plan[first[newest] :] == before).sum() >= STRAY_SESSIONS
        if interleaved and self.plans[after] != known_later:
            smaller = (plan == before).sum() < (plan == after).sum()
            if self.plans[before] == known_later or smaller:
                before, after = after, before
        return self._on_one_model(before, after)

    def _on_one_model(self, before: int, after: int) -> tuple[Side, Side]:
        """Both on the model that they share most, unless that leaves too few sessions and their usual models differ."""
        counts = [
            np.bincount(self._model[self._plan == plan] + 1, minlength=len(self._evidence.models) + 1)
            for plan in (before, after)
        ]
        shared = np.minimum(*counts)
        enough = shared.max() >= min(self._min_sessions, counts[0].max(), counts[1].max())
        models = [int((shared if enough else count).argmax()) - 1 for count in counts]
        earlier, later = (
            Side(self.plans[plan], model, (self._plan == plan) & (self._model == model))
            for plan, model in zip((before, after), models, strict=True)
        )
        return earlier, later

    def plan_of(self, group: SetupGroup) -> Plan | None:
        """The plan of a group in an earlier result, which may list only some of its pins."""
        searches = group.strategy == "search"
        return next(
            (plan for plan in self.plans[::-1] if (plan.search, self._listed(plan)) == (searches, group.pins)), None
        )

    def _listed(self, plan: Plan) -> list[str]:
        return [self._evidence.tools[tool].name for tool in sorted(plan.pins)[:MAX_PINS_LISTED]]

    def describe(self, before: Side, after: Side) -> list[SetupGroup]:
        """The compared groups and the largest others, in the order they appeared."""
        requests, grouped = self._evidence.requests, self._plan >= 0
        began = requests.time[requests.opens_session]
        recent = grouped & (np.arange(len(grouped)) >= after.sessions.argmax())
        recent[np.flatnonzero(recent)[: -max(100, int(recent.sum()) // 4)]] = False
        key = self._plan << 32 | self._model + 1
        compared = [int(key[side.sessions.argmax()]) for side in (before, after)]
        others = [each for each, _ in Counter(key[grouped].tolist()).most_common(MAX_GROUPS) if each not in compared]
        groups = []
        for each in [*compared, *others][:MAX_GROUPS]:
            members = key == each
            first = int(members.argmax())
            plan, model = self.plans[self._plan[first]], self._model[first]
            group = SetupGroup(
                label=label_of(self._evidence, plan),
                role="before" if each == compared[0] else "after" if each == compared[1] else None,
                strategy="search" if plan.search else "load_all",
                pins=self._listed(plan),
                model=self._evidence.models[model] if model >= 0 else None,
                sessions=int(members.sum()),
                share=float(members.sum() / grouped.sum()),
                recent_share=float(members[recent].mean()),
                first_seen=datetime.fromtimestamp(began[members].min(), UTC),
                last_seen=datetime.fromtimestamp(began[members].max(), UTC),
            )
            groups.append((first, group))
        return [group for _, group in sorted(groups, key=lambda pair: pair[0])]
