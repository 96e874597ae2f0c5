"""Generated traffic of an agent that follows an experiment."""

import json
from random import Random

from tests.support.scripted_traffic import HOSTED_SEARCH, Log, call, catalog, deferring

TOOLS = catalog(20)
PINNED = deferring(TOOLS, ["list_orders"], HOSTED_SEARCH)


def work(n):
    return [call("list_orders")] * Random(n).randint(1, 2)


def labelled(log, tools, steps, success=None, **labels):
    """One more session, with its labels and its outcome."""
    first = len(log.entries)
    entries = log.session(tools, steps).entries[first:]
    for entry in entries:
        entry["labels"] = labels
    if success is not None:
        log.entries.append({"agent": log.agent, "session": entries[0]["session"], "outcome": {"success": success}})
    return log


def trial(name, sessions=60, succeeds=lambda treated, n: None, treated_work=work, every=2, log=None):
    log = log or Log()
    for n in range(sessions):
        treated = n % every == 1
        tools, steps, arm = (PINNED, treated_work(n), "treatment") if treated else (TOOLS, work(n), "control")
        labelled(log, tools, steps, succeeds(treated, n), experiment=name, arm=arm)
    return log


def lines(log):
    return "".join(json.dumps(entry) + "\n" for entry in log.entries)
