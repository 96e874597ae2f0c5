"""A server's what-if takes what the other agents show about searching from its last analysis."""

from datetime import UTC, datetime

from benchmarks.features.traffic import fleet
from tests.support.exchanges import jsonl
from toolpin_collector.store.reading import Reader

SEARCHING, LOADING = "agent-0", "agent-10"


def test_it_reads_one_agent_and_answers_as_if_it_had_read_all(client, monkeypatch):
    entries, read, traffic = fleet(11, datetime.now(UTC), seed=0), [], Reader.traffic

    def send(agent):
        client.post("/v1/exchanges", content=jsonl([each for each in entries if each["agent"] == agent]))

    def ask(agent):
        return client.get("/v1/whatif", params={"agent": agent}).json()["proposed"]

    def noting(*arguments, **options):
        for own in traffic(*arguments, **options):
            read.append(own.agent)
            yield own

    send(LOADING)
    alone = ask(LOADING)
    send(SEARCHING)
    from_all = [ask(LOADING), ask(SEARCHING)]
    assert from_all[0] != alone
    client.service.analyze()
    monkeypatch.setattr(Reader, "traffic", noting)
    assert ([ask(LOADING), ask(SEARCHING)], read) == (from_all, [LOADING, SEARCHING])
