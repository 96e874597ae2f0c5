"""`python -m benchmarks.kills` runs 1,000 of these rounds. Each function checks the store itself."""

from random import Random

import duckdb
import pytest

from tests.support.kills.keeping import kill_while_keeping
from tests.support.kills.migrating import kill_while_migrating
from tests.support.kills.serving import kill_while_serving
from tests.support.kills.victim import Rounds
from tests.support.load import lines
from toolpin.backend.local import LocalBackend
from toolpin_collector.store import agents
from toolpin_collector.store.documents import Documents
from toolpin_collector.store.failures import StoreFailure


@pytest.mark.parametrize("kill", [kill_while_serving, kill_while_migrating, kill_while_keeping])
def test_kills_inside_writes_lose_and_double_nothing(tmp_path, kill):
    rounds = Rounds()
    kill(tmp_path, 2, rounds, Random(1))
    assert rounds.aimed.total() == 2


def fail(*_):
    raise duckdb.IOException("No space left on device")


def test_a_rename_or_a_deletion_that_fails_at_its_end_changes_nothing(client, monkeypatch):
    client.post("/v1/exchanges", content=lines(range(8)))
    client.post("/v1/experiments", json={"agent": "generated-0", "pins": ["tool_0"]}).raise_for_status()
    client.post("/v1/experiments/stop?agent=generated-0").raise_for_status()
    service = client.service
    service.analyze()

    def kept(backend):
        return backend.history.of("generated-0"), backend.journals.all().keys(), backend.experiments.listing()

    before = kept(LocalBackend(service.store, service.settings))
    assert before[0].history and before[1] and before[2].experiments
    monkeypatch.setattr(agents, "rename_agent", fail)
    monkeypatch.setattr(agents, "delete_agents", fail)
    with pytest.raises(StoreFailure):
        service.rename_agent("generated-0", "support")
    with pytest.raises(StoreFailure):
        service.delete_agents(["generated-0"], dry_run=False)
    assert kept(service) == kept(LocalBackend(service.store, service.settings)) == before


@pytest.mark.parametrize("failing", ["history", "result"])
def test_a_result_is_stored_with_its_summaries_or_not_at_all(client, monkeypatch, failing):
    client.post("/v1/exchanges", content=lines(range(8)))
    put = Documents.put
    monkeypatch.setattr(
        Documents, "put", lambda self, kind, *rest: (fail if kind == failing else put)(self, kind, *rest)
    )
    with pytest.raises(StoreFailure):
        client.service.analyze()
    assert client.service.store.documents.names("history") == client.service.store.documents.names("result") == []
