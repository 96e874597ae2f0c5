"""Generated traffic of an agent that follows an experiment."""

import json
from itertools import count
from random import Random

from tests.support.scripted_traffic import HOSTED_SEARCH, MODEL, Log, call, catalog, deferring
from toolpin_collector.rows import draw_of

TOOLS = catalog(20)
PINNED = deferring(TOOLS, ["list_orders"], HOSTED_SEARCH)


def work(n):
    return [call("list_orders")] * Random(n).randint(1, 2)


def labelled(log, tools, steps, success=None, model=MODEL, **labels):
    """One more session, with its labels and its outcome."""
    first = len(log.entries)
    entries = log.session(tools, steps, model).entries[first:]
    for entry in entries:
        entry["labels"] = labels
    if success is not None:
        log.entries.append({"agent": log.agent, "session": entries[0]["session"], "outcome": {"success": success}})
    return log


def trial(name, sessions=60, succeeds=lambda treated, n: None, treated_work=work, every=2, log=None, **cohort):
    log = log or Log()
    for n in range(sessions):
        treated = n % every == 1
        tools, steps, arm = (PINNED, treated_work(n), "treatment") if treated else (TOOLS, work(n), "control")
        labelled(log, tools, steps, succeeds(treated, n), experiment=name, arm=arm, **cohort)
    return log


def delegating(log):
    """Its entries, and those of a subagent that works for each treated session."""
    helper = Log(agent=f"{log.agent}/explore")
    for session in dict.fromkeys(each["session"] for each in log.entries if each["labels"]["arm"] == "treatment"):
        first = len(helper.entries)
        for entry in helper.session(TOOLS, work(0) * 3).entries[first:]:
            entry["session"] = session
    return log.entries + helper.entries


def as_assigned(log, share=0.5, dated=False):
    """Renames each labelled session so that its hash gives its arm. Without dates, sessions begin as they are sent."""
    names = {}
    for entry in log.entries:
        if labels := entry.get("labels"):
            candidates = (f"{entry['session']}-{n}" for n in count())
            treated = labels["arm"] == "treatment"
            names[entry["session"]] = next(
                name for name in candidates if (draw_of(labels["experiment"], name) < share) == treated
            )
            if not dated:
                del entry["timestamp"]
        entry["session"] = names.get(entry["session"], entry["session"])
    return log


def lines(log):
    return "".join(json.dumps(entry) + "\n" for entry in log.entries)
