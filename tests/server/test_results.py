import threading
from concurrent.futures import ThreadPoolExecutor

import toolpin.run.pipeline
from tests.support.load import exporter_line, lines
from tests.support.server import wait_for
from toolpin_collector.ingest import answers
from toolpin_collector.store import Store


def send(client, numbers):
    client.post("/v1/exchanges", content=exporter_line(numbers[0], with_tools=True) + b"\n" + lines(numbers))


def requests(response):
    return {agent["agent"]: agent["requests"] for agent in response.raise_for_status().json()["agents"]}


def test_recommendations_are_the_last_analysis_unless_a_fresh_one_is_asked_for(client):
    assert requests(client.get("/v1/recommendations")) == {}
    send(client, range(12))
    assert requests(client.get("/v1/recommendations")) == {}
    assert requests(client.get("/v1/recommendations?fresh=true")) == {"generated-0": 8, "generated-1": 4}
    analysed = client.post("/v1/analyses").json()
    assert client.get("/v1/recommendations").json() == analysed and "ingest" not in analysed
    assert requests(client.get("/v1/recommendations?agent=generated-1")) == {"generated-1": 4}
    assert requests(client.get("/v1/recommendations?since=2099-01-01")) == {}


def test_a_result_that_is_sent_in_pieces_arrives_whole(client, monkeypatch):
    send(client, range(12))
    whole = client.post("/v1/analyses").content
    monkeypatch.setattr(answers, "_PIECE_BYTES", 1000)
    assert len(whole) > 3000 and client.get("/v1/recommendations").content == whole


def test_each_agent_has_a_history(client):
    for count in (3, 8):
        send(client, range(count))
        client.post("/v1/analyses")
    history = client.get("/v1/history?agent=generated-0").json()["history"]
    assert [snapshot["requests"] for snapshot in history] == [3, 8]
    assert client.get("/v1/history?agent=absent").status_code == 404


def test_the_demos_results_say_that_they_are_generated(open_client):
    client = open_client(generated=True)
    assert client.post("/v1/analyses").json()["generated"] is True
    assert client.get("/v1/recommendations?fresh=true").json()["generated"] is True


def test_a_server_that_only_collects_schedules_nothing_says_so_and_analyses_on_request(open_client):
    client = open_client(collect_only=True)
    client.service.start()
    send(client, range(4))
    assert len(client.service.scheduler.get_jobs()) == 1  # the check on a failed disk
    assert "\ntoolpin_analysis_interval_seconds " not in client.get("/metrics").text
    for page in (client.get("/").text, client.get("/reports").text):
        assert "collect_only" in page and "a minute" not in page and "is due" not in page
    assert requests(client.post("/v1/analyses")) == {"generated-0": 4}


def test_a_server_that_only_collects_answers_with_what_it_holds_now(open_client):
    client = open_client(collect_only=True)
    for count in (2, 4):
        send(client, range(count))
        assert requests(client.get("/v1/recommendations")) == {"generated-0": count}


def test_a_server_of_exports_that_has_none_says_how_to_fill_them(open_client, tmp_path):
    page = open_client(parquet=[tmp_path / "exports"]).get("/").text
    assert "toolpin export" in page and "a minute" not in page


def test_a_wrong_parameter_is_named(client):
    response = client.get("/v1/recommendations?since=yesterday")
    assert response.status_code == 422 and "since" in response.json()["detail"]
    assert client.get("/v1/whatif?agent=absent").status_code == 400


def test_a_bug_in_an_analysis_is_a_503_that_quotes_nothing_and_keeps_the_last_result(client, monkeypatch, caplog):
    def broken(*_, **__):
        raise KeyError("secret".upper())

    send(client, range(4))
    client.post("/v1/analyses")
    monkeypatch.setattr(toolpin.run.pipeline, "analyze_store", broken)
    for response in (client.post("/v1/analyses"), client.get("/v1/recommendations?fresh=true")):
        assert (response.status_code, response.headers["retry-after"]) == (503, "300")
        assert "bug" in response.json()["detail"] and "SECRET" not in response.text
    assert "Unexpected KeyError" in caplog.text and "SECRET" not in caplog.text
    assert requests(client.get("/v1/recommendations")) == {"generated-0": 4}


def test_ingest_goes_on_during_an_analysis(client, monkeypatch):
    begun, may_end = threading.Event(), threading.Event()
    analyze_store = toolpin.run.pipeline.analyze_store

    def held_in_mid_read(store, *arguments, **options):
        for _ in store.reader.traffic():
            begun.set()
            assert may_end.wait(120)
        return analyze_store(store, *arguments, **options)

    send(client, range(4))
    monkeypatch.setattr(toolpin.run.pipeline, "analyze_store", held_in_mid_read)
    with ThreadPoolExecutor() as pool:
        analysis = pool.submit(client.post, "/v1/analyses")
        assert begun.wait(120)
        receipt = client.post("/v1/exchanges", content=lines(range(4, 8))).json()
        assert receipt["accepted"] == 4 and not analysis.done()
        may_end.set()
        assert requests(analysis.result()) == {"generated-0": 8}


def assert_results_follow_traffic(client, counts):
    for count in counts:
        send(client, range(count))
        wait_for(lambda count=count: requests(client.get("/v1/recommendations")) == {"generated-0": count})


def test_analyses_run_on_a_schedule(open_client):
    client = open_client(analysis_minutes=0.005)
    client.service.start()
    assert_results_follow_traffic(client, (7, 8))


def test_a_new_or_doubled_agent_does_not_wait_for_the_schedule(open_client):
    client = open_client(analysis_minutes=600)
    client.service.start()
    wait_for(lambda: client.service.latest)
    assert_results_follow_traffic(client, (3, 8))


def test_a_demo_turns_real_agents_away_so_that_they_keep_their_traffic(open_client):
    client = open_client(generated=True)
    for answer in (client.post("/v1/exchanges", content="{}"), client.get("/v1/assignments?agent=support")):
        assert answer.status_code == 503 and "toolpin serve" in answer.json()["detail"]


def test_a_stored_result_that_cannot_be_read_stops_neither_ingest_nor_analysis(open_client, tmp_path, caplog):
    with Store(tmp_path / "toolpin.duckdb") as store:
        store.documents.put("result", "latest", b'{"schema": 1}')
    client = open_client()
    assert "latest result cannot be read" in caplog.text
    send(client, range(4))
    assert client.get("/v1/recommendations").json()["agents"]
    assert b"analyzed_at" in client.service.store.documents.get("result", "latest").body
