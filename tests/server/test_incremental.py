"""The server's answer is held to a full run, which keeps nothing, after each kind of change."""

import json
import time
from datetime import UTC, datetime

import msgspec
import pytest

from tests.support.load import exporter_line
from toolpin.run import pipeline
from toolpin.run.journals import Journals
from toolpin_analysis.model.policy import AgentPolicy, ExperimentDesign, Price
from toolpin_collector.readers.listing import listing_batch

HOUR = 3600


def traffic(agent, numbers, searches=True, with_tools=True, **changes):
    entries = [json.loads(exporter_line(n, with_tools and n == numbers[0])) for n in numbers]
    for entry in entries:
        entry |= {"agent": agent, **changes}
        if not searches:
            entry["response"]["content"] = entry["response"]["content"][-1:]
    return "\n".join(map(json.dumps, entries))


@pytest.fixture
def clock(monkeypatch):
    """Seconds to add. It starts early in the coming hour, so that no test straddles two."""
    real, ahead = time.time, [HOUR + 60 - time.time() % HOUR]
    monkeypatch.setattr(time, "time", lambda: real() + ahead[0])
    return ahead


def analysed(client):
    """How many agents the next analysis took afresh."""
    service = client.service
    previous, result = service.latest, service.analyze()
    full = pipeline.analyze_store(
        service.store, service.settings, previous=previous, journals=Journals(service.store.changes)
    )
    assert result.agents and not result.notes
    assert msgspec.structs.replace(result, analyzed_at=full.analyzed_at) == full
    return service.incremental.analyzed


def test_only_what_changed_is_analysed_again(clock, client):
    def send(*arguments, **options):
        client.post("/v1/exchanges", content=traffic(*arguments, **options)).raise_for_status()

    def configure(**settings):
        client.service._reconfigure(client.service.settings.model_copy(update=settings | {"collect_only": True}))

    send("searcher", range(200))
    send("borrower", range(200, 216), searches=False)
    send("other", range(400, 416))
    assert analysed(client) == 3
    clock[0] += 1800
    assert analysed(client) == 0
    send("borrower", range(216, 224), searches=False)
    assert analysed(client) == 1
    send("searcher", range(200))  # all repeats
    assert analysed(client) == 0
    send("searcher", range(1000, 1200), searches=False)  # which moves what it shows of searching
    assert analysed(client) >= 1
    client.post("/v1/agents/rename?agent=searcher&to=renamed").raise_for_status()
    assert analysed(client) == 0
    configure(agents={"other": AgentPolicy(team="care")})
    assert analysed(client) == 1
    configure(prices={"claude-sonnet-4-5": Price(input=1, output=2)})
    assert analysed(client) == 3
    clock[0] += HOUR
    assert analysed(client) == 3
    client.service._backend.delete_agents(["renamed"])
    assert analysed(client) == 1  # the borrower has lost its peer


def test_a_tool_list_that_arrives_late_reaches_the_agents_that_named_it(clock, client):
    client.post("/v1/exchanges", content=traffic("early", range(8), with_tools=False))
    assert analysed(client) == 1
    client.post("/v1/exchanges", content=traffic("late", range(8, 16)))
    assert analysed(client) == 2
    client.post("/v1/exchanges", content=traffic("third", range(16, 24), tools_digest="0" * 16))
    assert analysed(client) == 1


def test_outcomes_experiments_listings_and_pruning_reach_the_agents_they_touch(clock, client):
    service, earlier = client.service, time.time() - 20 * 86_400
    client.post("/v1/exchanges", content=traffic("support", range(8), session="case"))
    client.post("/v1/exchanges", content=traffic("other", range(8, 16)))
    client.post("/v1/exchanges", content=traffic("other", range(16, 24), timestamp=earlier))
    assert analysed(client) == 2
    for success in (True, False):  # from an evaluator, which names no agent
        client.post("/v1/outcomes", json={"session": "case", "outcome": {"success": success}}).raise_for_status()
        assert analysed(client) == 1 and service.latest.named("support")[0].success.successes == success
    assert service.prune(datetime.fromtimestamp(earlier + HOUR, UTC)) == 8
    assert analysed(client) == 1
    designs = [ExperimentDesign(agent="support", name="trial", share=0.5)]
    service._reconfigure(service.settings.model_copy(update={"experiments": designs, "collect_only": True}))
    assert analysed(client) == 1
    for server in ("ledger", "books", "ledger"):  # the last changes only their order
        service.write(listing_batch(server, [{"name": "tool_1", "inputSchema": {"type": "object"}}]))
        assert analysed(client) == 2
