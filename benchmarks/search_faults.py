"""How often a planted fault is found with the right cause, and how much tested wording helps on recorded searches.

Usage: python -m benchmarks.search_faults [--agents N] [--first-seed N] [--data DATA]
DATA holds bridge/ and catalogs/livemcpbench.json (see docs/accuracy.md).
"""

import argparse
from pathlib import Path

import numpy as np

from tests.support.planted_faults import FAULTS, agent_with, faults_named
from toolpin.run import importing, pipeline
from toolpin_analysis.estimate.passes import number_passes
from toolpin_analysis.link import link
from toolpin_analysis.searches.attempts import trace_attempts
from toolpin_analysis.searches.local_search import LocalSearch, document_of
from toolpin_analysis.searches.rewording import FOLDS, Asked, suggest_edits
from toolpin_collector.readers.options import ReadOptions


def planted(agents, first_seed):
    for fault in (*FAULTS, None):
        right = wrong = 0
        for seed in range(first_seed, first_seed + agents):
            agent = agent_with(fault, seed)
            named = faults_named(agent.log.result())
            right += (fault, agent.tools) in named
            wrong += any(each != (fault, agent.tools) for each in named)
        found = f"found in {right} of {agents}, " if fault else ""
        print(f"{fault or 'healthy'}: {found}a false fault in {wrong} of {agents}")


def recorded_searches(data):
    """The local search, what toolpin learns from, and the searches followed at once by a first call of a tool."""
    with pipeline.temporary_store() as store:
        listings = importing.read_listings([f"all={data / 'catalogs' / 'livemcpbench.json'}"])
        importing.import_logs(store.writer.write, listings, [str(data / "bridge")], ReadOptions(keep_queries=True))
        (evidence,) = map(link, store.reader.traffic())
    defined = [at for at, tool in enumerate(evidence.tools) if tool.definition and tool.kind != "search"]
    place = {at: position for position, at in enumerate(defined)}
    attempts, calls = trace_attempts(evidence, number_passes(evidence)), evidence.calls
    keys = evidence.requests.session[calls.request] << 32 | calls.tool
    first_calls = {calls.request[at]: calls.tool[at] for at in np.unique(keys, return_index=True)[1]}

    def asked(tools):
        rows = zip(evidence.searches.query, tools, attempts.session, attempts.returned_sought, strict=True)
        return [Asked(query, place[tool], int(session), had) for query, tool, session, had in rows if tool in place]

    followed = [first_calls.get(request + 1) for request in evidence.searches.request]
    search = LocalSearch([document_of(evidence.tools[at].name, evidence.tools[at].definition) for at in defined])
    return search, asked(attempts.sought), asked(followed), evidence.profile.model.tokenizer


def wording(data):
    search, learnt, tested, tokenizer = recorded_searches(data)
    place = {document.name: at for at, document in enumerate(search.documents)}
    folds = []
    for fold in range(FOLDS):
        edits = suggest_edits(search, [each for each in learnt if each.session % FOLDS != fold], tokenizer)
        edited = search.with_more({place[edit.tool]: edit.text for edit in edits})
        held_out = [each for each in tested if each.session % FOLDS == fold]
        found = [sum(each.tool in which.results(each.query) for each in held_out) for which in (search, edited)]
        folds.append((*found, sum(edit.tokens for edit in edits)))
        print(f"fold {fold}: {found[0]} then {found[1]} of {len(held_out)}")
    before, after, tokens = np.sum(folds, axis=0)
    agreeing = sum((each.tool in search.results(each.query)) == each.returned for each in learnt)
    print(f"In the top five: {before / len(tested):.1%}, then {after / len(tested):.1%}, of {len(tested)} searches.")
    print(f"The edits add {tokens / FOLDS:.0f} tokens. The searches agree on {agreeing} of {len(learnt)}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    planted(options.agents, options.first_seed)
    if options.data:
        wording(options.data)


if __name__ == "__main__":
    main()
