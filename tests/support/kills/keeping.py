"""Kills a process while it keeps changes, savings, experiments and results, or renames, prunes and deletes agents.

One story is run unharmed, and then again and again with kills. Each new process takes it up at the first step that was
not acknowledged. The store must hold what the unharmed run's held, both as the process opens it and after every step.
"""

import itertools
import logging
import math
import sys
import traceback
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from operator import attrgetter

from tests.experiments.traffic import as_assigned, labelled, work
from tests.support.eventful import PINS, Eventful
from tests.support.kills.victim import Victim
from tests.support.scripted_traffic import HOSTED_SEARCH, Log, catalog, deferring
from toolpin.backend.history import History
from toolpin.rollouts.ledger import Ledger
from toolpin.rollouts.rollout import StartRequest
from toolpin.run.journals import Journals
from toolpin.server.service import Service
from toolpin.settings import Settings
from toolpin_collector.errors import UserError
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store import Store
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Database
from toolpin_collector.store.replacing import Replacing
from toolpin_collector.store.writing import Writer

_MOST_WRITES = 3  # of one process
# A commit is named after the first of these modules that has a part in it.
_KINDS = {
    "toolpin.backend.moving": "renaming and deleting",
    "toolpin.run.journals": "changes and savings",
    "toolpin.rollouts.ledger": "experiments",
    "toolpin.backend.history": "results and history",
}
_ANALYZE = ("analyze",)
_MOVES = ("rename_agent", "delete_agents")


def kill_while_keeping(folder, count, rounds, chance):
    story, path = _story(), folder / "killed.duckdb"
    unharmed = Victim(rounds, _act, folder / "unharmed.duckdb", story, False)
    unharmed.wait()
    states = unharmed.told  # before each step, and after the last
    _check_that_the_story_covers_everything(states[-2])
    killed = done = 0
    while killed < count:
        if done == len(story):
            path.unlink()
            path.with_suffix(".duckdb.wal").unlink(missing_ok=True)
            done = 0
        victim = Victim(rounds, _act, path, story[done:], chance.random() < 0.5)
        if kind := next(itertools.islice(victim.writes(), chance.randrange(_MOST_WRITES), None), None):
            victim.kill_within(kind, chance)
            killed += 1
        done = _check(victim, story, states, done)
    if done < len(story):
        _check(Victim(rounds, _act, path, story[done : done + 1], False), story, states, done)


def _check(victim, story, states, done):
    """Returns how many steps are done once it has ended."""
    victim.wait()
    opened, *acknowledged = victim.told
    _check_interrupted(story[done][0], opened, *states[done : done + 2])
    for step, state in enumerate(acknowledged, done):
        for part, expected in states[step + 1].items():
            assert state[part] == expected, f"after {story[step][0]}: {state[part]}, not {expected}"
    return done + len(acknowledged)


def _check_interrupted(action, state, before, after):
    """A step may have been cut short between two kinds of data, but an agent moves or goes with all that it has."""
    if action in _MOVES:
        assert state in (before, after), f"{action} was left half done: {state}"
    for part in ("requests", "changes", "history", "experiments"):
        assert state[part] in (before[part], after[part]), f"{action} left these {part}: {state[part]}"


def _check_that_the_story_covers_everything(state):
    ((_, _, sessions_saved_on),) = state["changes"]["counter"]["entries"]
    assert sessions_saved_on > 0 and len(state["history"]["counter"]) > 1
    assert [states[-1] for _, states in state["experiments"]["register"]] == ["stopped", "stopped"]
    assert ("harm", ["harmful"]) in state["ended"]["register"]


def _story():
    """Each step is a method of the backend, with its arguments."""
    desk = Eventful(a_day=8, tail=0.05, days_ago=14, success=None).days(4).days(4, pins=PINS)
    earlier = len(desk.entries)
    desk.days(2)
    return [
        _sending(desk.entries[:earlier]),
        _ANALYZE,
        ("experiments.start", StartRequest("till", 0.5, "harm", pins=["list_orders"])),
        _sending(desk.entries[earlier:] + _harmful_trial()),
        _ANALYZE,
        ("experiments.start", StartRequest("till", 0.1, "second", pins=["list_tickets"])),
        ("experiments.stop", "till"),
        ("prune", datetime.fromtimestamp(desk.began[10], UTC)),
        ("rename_agent", "desk", "counter"),
        ("rename_agent", "till", "register"),
        _ANALYZE,
        ("delete_agents", ["counter", "register"]),
    ]


def _harmful_trial():
    log, tools = Log("till"), catalog(8)
    for n in range(20):
        labelled(log, tools, work(n), True, experiment="harm", arm="control")
        pinned = deferring(tools, ["list_orders"], HOSTED_SEARCH)
        labelled(log, pinned, work(n), False, experiment="harm", arm="treatment")
    return as_assigned(log).entries


def _sending(entries):
    (batch,) = read_entries(entries, ReadOptions())
    return "write", batch


def _act(reporter, path, steps, often_rewriting):
    logging.disable(logging.INFO)
    if often_rewriting:  # a table is made anew once it has megabytes of dead rows, which this story never leaves
        Replacing._dead_bytes = property(lambda _: math.inf, lambda *_: None)
    reporter.watch(Writer, "prune", "pruning")
    _watch_commits(reporter)
    with Store(path, serving=True) as store, closing(Service(store, Settings.model_construct())) as service:
        reporter.tell(_state_of(store))
        for action, *arguments in steps:
            # A step that a killed process got through is refused the second time. The state shows any other refusal.
            with suppress(UserError):
                attrgetter(action)(service if action == "analyze" else service._backend)(*arguments)
            reporter.tell(_state_of(store))


def _watch_commits(reporter):
    unwatched = Database.one_commit

    @contextmanager
    def watched(database):
        callers = [frame.f_globals["__name__"] for frame, _ in traceback.walk_stack(sys._getframe())]
        kind = next(kind for module, kind in _KINDS.items() if module in callers)
        with reporter.writing(kind), unwatched(database) as connection:
            yield connection

    Database.one_commit = watched


def _state_of(store):
    """Read afresh from the store. It leaves out times, which differ from run to run."""
    with store.database.connect() as connection:
        requests = fetch(connection, "SELECT agent, count(*) AS rows FROM records GROUP BY agent").to_pylist()
    journals, ledger, history = Journals(store.changes).all(), Ledger(store.documents), History(store.documents)
    summaries = {agent: history.of(agent).history for agent in ("desk", "counter", "till", "register")}
    trying = {rollout.agent: ledger.of(rollout.agent) for rollout in ledger.of()}
    return {
        "requests": {row["agent"]: row["rows"] for row in requests},
        "changes": {agent: _facts_of(journal) for agent, journal in journals.items()},
        "history": {agent: [(each.requests, each.summary) for each in own] for agent, own in summaries.items() if own},
        "experiments": {
            agent: [(each.name, [event.state for event in each.events]) for each in own]
            for agent, own in trying.items()
        },
        "ended": {
            agent: [(each.name, [result.status for result in ledger.kept(each)]) for each in own]
            for agent, own in trying.items()
        },
    }


def _facts_of(journal):
    return {
        "entries": [(each.change.id, each.change.status, sum(each.days.values())) for each in journal.entries],
        "bill": round(sum(dollars for bill in journal.bills for dollars in bill.days.values()), 4),
        "sessions": sum(journal.sessions.values()),
    }
