"""What happens while an analysis is under way."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import toolpin.run.pipeline
from tests.support.load import lines
from tests.support.server import wait_for
from toolpin.server import analysis_queue


@pytest.fixture
def held(monkeypatch):
    """Every analysis waits until this is set. `held.begun` lists them."""
    release, analyze_store = threading.Event(), toolpin.run.pipeline.analyze_store
    release.begun = []

    def hold(*arguments, **options):
        release.begun.append(arguments)
        assert release.wait(120)
        return analyze_store(*arguments, **options)

    monkeypatch.setattr(toolpin.run.pipeline, "analyze_store", hold)
    yield release
    release.set()


def test_nothing_else_waits_and_equal_requests_share_one_analysis(client, held, monkeypatch):
    asked, submit = [], analysis_queue.AnalysisQueue.submit
    monkeypatch.setattr(analysis_queue.AnalysisQueue, "submit", lambda *given: [submit(*given), asked.append(1)][0])
    client.post("/v1/exchanges", content=lines(range(4)))
    with ThreadPoolExecutor(120) as pool:  # three times the threads that routes run on
        early = [pool.submit(client.post, "/v1/analyses") for _ in range(60)]
        wait_for(lambda: len(asked) == 60 and held.begun)
        assert client.post("/v1/exchanges", content=lines(range(4, 8))).json()["accepted"] == 4
        late = [pool.submit(client.post, "/v1/analyses") for _ in range(60)]
        wait_for(lambda: len(asked) == 120)
        for route in ("/metrics", "/healthz", "/readyz", "/", "/v1/assignments?agent=a"):
            assert client.get(route).status_code == 200
        assert not any(each.done() for each in early)
        held.set()
        assert {each.result().json()["agents"][0]["requests"] for each in late} == {8}
    assert len(held.begun) == 2  # those who asked after the new traffic did not get an analysis from before it


def test_too_many_different_questions_are_refused(client, held, monkeypatch):
    monkeypatch.setattr(analysis_queue, "MAX_WAITING", 2)
    waiting = [client.service.queue_recommend(None, None, agent, None) for agent in "ab"]
    refused = client.get("/v1/recommendations?fresh=true&agent=c")
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    held.set()
    assert [each.result().agents for each in waiting] == [[], []]


def test_a_what_if_does_not_wait_for_the_fleets_analysis(client, held):
    client.post("/v1/exchanges", content=lines(range(8)))
    analysis = client.service.queue_analysis()
    wait_for(lambda: held.begun)
    assert client.get("/v1/whatif?agent=generated-0&strategy=load_all").json()["proposed"]
    assert not analysis.done()
    held.set()
