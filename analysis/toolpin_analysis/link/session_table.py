"""What belongs to a session as a whole: its model, setup, labels and outcome."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import NO_ID
from toolpin_analysis.link.sessions import Timeline
from toolpin_analysis.model.evidence import Flags, Floats, Ints, Requests, Sessions, Setup, Texts
from toolpin_collector.records import LABELS

_MARKS = (*LABELS, "draw")


@dataclass(frozen=True)
class Marks:
    """What the sender said of each session."""

    labels: dict[str, Texts]
    success: Floats
    outcome_time: Floats
    in_both_arms: Flags
    draw: Floats

    def of_sessions(self, chosen: Flags) -> "Marks":
        labels = {name: values[chosen] for name, values in self.labels.items()}
        return Marks(
            labels, self.success[chosen], self.outcome_time[chosen], self.in_both_arms[chosen], self.draw[chosen]
        )


def read_marks(timeline: Timeline, outcomes: pa.Table, unjoined: pa.Table) -> Marks:
    """A session's first label stands, and its latest outcome. `unjoined` has the rows with their traces as sent."""
    count = len(timeline.session_known)
    success, outcome_time = np.full((2, count), np.nan)
    rows, session = timeline.rows.select(_MARKS), timeline.session
    if len(outcomes):
        outcomes = _oldest_first(outcomes)
        of_outcome = _session_of(outcomes, timeline, unjoined)
        stated = columns.floats(outcomes["success"])
        counts = (of_outcome >= 0) & ~np.isnan(stated)
        success[of_outcome[counts]] = stated[counts]
        outcome_time[of_outcome[counts]] = _times(outcomes)[counts]
        rows, session = pa.concat_tables([rows, outcomes.select(_MARKS)]), np.append(session, of_outcome)

    def first(label: str, among: Flags | bool = True) -> Texts:
        return columns.texts(columns.first_valid(rows[label], session, count, among))

    labels = {label: first(label) for label in LABELS if label != "arm"}
    # An arm means something only in its own experiment.
    named = columns.texts(rows["experiment"])
    in_own = columns.flags(rows["experiment"].is_null())
    in_own[~in_own] = named[~in_own] == np.append(labels["experiment"], [None])[session[~in_own]]
    labels["arm"] = first("arm", in_own)
    arm = np.where(in_own & (session >= 0), columns.indexes(rows["arm"], ["control", "treatment"]), -1)
    in_control, in_treatment = (np.bincount(session[arm == each], minlength=count) > 0 for each in (0, 1))
    draw = columns.floats(columns.first_valid(rows["draw"], session, count, in_own))
    return Marks(labels, success, outcome_time, in_control & in_treatment, draw)


def describe_sessions(
    timeline: Timeline, requests: Requests, model: Ints, setups: tuple[Setup, ...], marks: Marks
) -> Sessions:
    starts = np.flatnonzero(requests.opens_session)
    served = requests.served
    return Sessions(
        key=_first_of(timeline, ("session", "id")),
        known=timeline.session_known,
        model=model,
        setup=_last_setups(requests, served, setups, len(starts)),
        began=np.minimum.reduceat(requests.time, starts),
        last=np.maximum.reduceat(requests.time + np.nan_to_num(requests.latency) * requests.dated, starts),
        success=marks.success,
        concluded=marks.outcome_time >= np.maximum.reduceat(np.where(requests.dated, requests.time, -np.inf), starts),
        in_both_arms=marks.in_both_arms,
        draw=marks.draw,
        works_for=_first_of(timeline, ("parent_session", "session", "trace")),
        **marks.labels,
    )


def _first_of(timeline: Timeline, ids: tuple[str, ...]) -> Ints:
    """By session: the first of these ids that any of its rows has."""
    count = len(timeline.session_known)
    ties = [columns.ids(columns.first_valid(timeline.rows[name], timeline.session, count)) for name in ids]
    return np.select([tie != NO_ID for tie in ties], ties, NO_ID)


def _times(outcomes: pa.Table) -> Floats:
    start = columns.floats(outcomes["start"])
    return np.where(np.isnan(start), columns.floats(outcomes["imported"]), start)


def _oldest_first(outcomes: pa.Table) -> pa.Table:
    """Of two outcomes that nothing puts in order, the failure counts as the later."""
    step, success, time = columns.floats(outcomes["step"]), columns.floats(outcomes["success"]), _times(outcomes)
    return outcomes.take(np.lexsort((columns.ids(outcomes["digest"]), -success, np.nan_to_num(step), time)))


def _session_of(outcomes: pa.Table, timeline: Timeline, unjoined: pa.Table) -> Ints:
    named = columns.ids(outcomes["session"])
    by_name = columns.pick(timeline.session, columns.lookup(columns.ids(timeline.rows["session"]), named))
    session = columns.pick(
        timeline.session, columns.lookup(columns.ids(timeline.rows["id"]), columns.ids(unjoined["id"]))
    )
    order = np.flatnonzero(session >= 0)
    order = order[np.argsort(session[order], kind="stable")]

    def through(theirs: str, own: str) -> Ints:
        wanted = columns.ids(outcomes[own])
        found = columns.pick(session[order], columns.lookup(columns.ids(unjoined[theirs])[order], wanted))
        return np.where(wanted != NO_ID, found, -1)

    by_response, by_span = through("id", "previous"), through("span", "parent_span")
    ties = [named != NO_ID, by_response >= 0, by_span >= 0]
    return np.select(ties, [by_name, by_response, by_span], through("trace", "trace"))


def main_models(timeline: Timeline, model: Ints) -> Ints:
    """By session, from `model` by request. Work is tokens; where the log has none, requests served, or else sent."""
    rows, named = timeline.requests, model >= 0
    tokens = np.nansum([columns.floats(rows[part]) for part in ("uncached", "cache_read", "cache_write", "output")], 0)
    work = tokens + columns.flags(rows["error"].is_null()) + 1e-6
    pairs, pair = np.unique((timeline.session[: timeline.count] << 32 | model)[named], return_inverse=True)
    pairs = pairs[np.argsort(np.bincount(pair, work[named]), kind="stable")]
    models = np.full(len(timeline.session_known), -1)
    models[pairs >> 32] = pairs & 0xFFFFFFFF
    return models


def _last_setups(requests: Requests, served: Flags, setups: tuple[Setup, ...], count: int) -> Ints:
    has_tools = np.array([len(setup.tools) > 0 for setup in setups] + [False])[requests.setup]
    last = np.full(count, -1)
    for mask in (requests.setup >= 0, has_tools, has_tools & served):
        last[requests.session[mask]] = requests.setup[mask]
    return last
