"""Generated agents that search by keywords, healthy or with one planted fault. The search is not toolpin's own."""

from itertools import product
from random import Random
from typing import NamedTuple

from tests.support.scripted_traffic import Log, call, deferring, search, tool

FAULTS = ("missing", "wording", "confused")
_THINGS = ["invoice", "order", "ticket", "contact", "shipment", "coupon", "review", "payout", "lease", "meeting"]
_VERBS = {"list": "show", "archive": "retire", "export": "download", "approve": "accept", "merge": "combine"}
_FILLER = ["customer", "account", "recent", "all", "latest", "record", "team", "details"]
_UNSERVED = [
    ["fax", "send", "document", "outgoing"],
    ["weather", "forecast", "temperature", "city"],
    ["payroll", "salary", "wages", "employee"],
    ["calendar", "holiday", "vacation", "absence"],
    ["refund", "reimburse", "money", "chargeback"],
]
_STRAY = [f"{first}{second}" for first, second in product(["bar", "mil", "tor", "ven", "qua", "lex"], "dknpstvz")]


class Planted(NamedTuple):
    log: Log
    tools: tuple  # those that the fault is about
    words: list  # what the failing searches ask for


def agent_with(fault, seed, sessions=80):
    """Even a healthy one misses at times, asks for things once that nobody has, and has calls that fail."""
    random = Random(seed)
    names = random.sample([f"{verb}_{thing}" for verb, thing in product(_VERBS, _THINGS)], random.randint(15, 40))
    weights = [1 / rank for rank in range(1, len(names) + 1)]
    target, words, rate = names[random.randrange(1, 4)], random.choice(_UNSERVED), random.uniform(0.1, 0.25)
    twin, misses, gives_up = f"{target}_draft", random.uniform(0.02, 0.12), random.uniform(0.2, 0.9)
    names += [twin] if fault == "confused" else []

    def look(query):
        asked = set(query.split())
        overlap = {name: len(asked & set(name.split("_"))) + random.random() / 2 for name in names}
        return search(query, *[name for name in sorted(names, key=overlap.get, reverse=True) if overlap[name] >= 1][:5])

    def plainly(name):
        return " ".join([*name.split("_"), *random.sample(_FILLER, random.randint(0, 2))])

    def in_other_words():
        return " ".join([*random.sample(words, random.randint(2, 3)), *random.sample(_FILLER, random.randint(0, 1))])

    def use(name):
        if fault == "wording" and name == target and random.random() < 0.8:
            yield look(in_other_words())
        elif random.random() < misses:
            yield look(f"{_VERBS[name.split('_')[0]]} {random.choice(_FILLER)}")
        yield look(plainly(name))
        if fault == "confused" and name == target and random.random() < 0.6:
            yield call(twin, failed=True)
        yield call(name, failed=random.random() < 0.03)

    def steps(_):
        made = []
        if random.random() < 0.08:
            made.append(look(" ".join(random.sample(_STRAY, 2))))
        if fault == "missing" and random.random() < rate:
            made += [look(in_other_words()) for _ in range(random.randint(1, 3))]
            if random.random() < gives_up:
                return made
        for name in dict.fromkeys(random.choices(names[: len(weights)], weights, k=random.randint(1, 3))):
            made += use(name)
        return [*made, look(plainly(random.choice(names)))] if random.random() < 0.1 else made

    log = Log().sessions(sessions, deferring([tool(name, 80) for name in names]), steps)
    return Planted(log, {"wording": (target,), "confused": (twin, target)}.get(fault, ()), words)


def faults_named(result):
    """What a result reports, as pairs of a fault and its tools."""
    kinds = {"missing_tool": "missing", "wording": "wording"}
    named = [(kinds.get(need.cause, need.cause), (need.tool,) if need.tool else ()) for need in result.needs]
    confusions = [each for each in result.findings if each.code == "confusable_tools"]
    return named + [("confused", tuple(each.tools[:2])) for each in confusions if each.evidence["confused_pairs"]]
