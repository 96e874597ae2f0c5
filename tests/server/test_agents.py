import json
import time

from tests.support.load import exporter_line, lines
from tests.support.monitoring import Scrape
from tests.support.server import Server

DAY = 86_400


def request(number, agent, age):
    return json.dumps(json.loads(exporter_line(number)) | {"agent": agent, "timestamp": time.time() - age})


def names(client, query=""):
    return {each["agent"]: each["requests"] for each in client.get(f"/v1/recommendations{query}").json()["agents"]}


def test_throwaway_names_give_up_their_places_and_working_agents_keep_theirs(open_client):
    client = open_client(max_agents=3)

    def admits(number, agent, age=0):
        return client.post("/v1/exchanges", content=request(number, agent, age)).status_code == 200

    assert admits(0, "working") and admits(8, "tmp-1", 3 * DAY) and admits(16, "tmp-2", 2 * DAY)
    assert not admits(24, "tmp-3", 2.5 * DAY)  # old logs displace nothing that was in use at their time
    assert admits(32, "new-1") and admits(40, "new-2")
    assert not admits(48, "new-3") and admits(56, "working")
    client.post("/v1/analyses")
    scrape = Scrape(client.get("/metrics").text)
    assert (scrape.value("agent_limit_rejections_total"), scrape.value("agent_places_taken")) == (2, 3)
    for metric in ("requests_total", "agent_info"):
        assert {each.labels["agent"] for each in scrape.find(metric)} == {"working", "new-1", "new-2"}
    assert "tmp-1" in names(client)  # its traffic is kept


def test_deleting_an_agent_frees_its_place_its_series_and_its_history(open_client):
    client = open_client(max_agents=3)
    sent = [request(8 * n, agent, 0) for n, agent in enumerate(["tmp-1", "tmp-2", "[kept]"])]
    client.post("/v1/exchanges", content="\n".join(sent))
    client.post("/v1/analyses")
    assert client.delete("/v1/agents?agent=tmp-*&agent=absent").status_code == 400
    assert client.delete("/v1/agents?agent=tmp-*&dry_run=true").json() == {"agents": ["tmp-1", "tmp-2"]}
    assert len(names(client, "?fresh=true")) == 3
    assert client.delete("/v1/agents?agent=tmp-*").json() == {"agents": ["tmp-1", "tmp-2"]}
    assert names(client) == {"[kept]": 1} and "tmp-" not in client.get("/metrics").text
    assert client.get("/v1/history?agent=tmp-1").status_code == 404
    assert client.post("/v1/exchanges", content=sent[0]).json()["accepted"] == 1
    assert client.delete("/v1/agents", params={"agent": "[kept]"}).json() == {"agents": ["[kept]"]}


def test_renaming_keeps_the_history_and_can_join_two_agents(client):
    client.post("/v1/exchanges", content=lines(range(12)))
    client.post("/v1/analyses")
    client.post("/v1/agents/rename?agent=generated-0&to=support").raise_for_status()
    assert client.post("/v1/exchanges", content=lines(range(12))).json()["duplicates"] == 12
    assert names(client, "?fresh=true") == {"support": 8, "generated-1": 4}
    client.post("/v1/agents/rename?agent=generated-1&to=support").raise_for_status()
    assert names(client) == {"support": 12}
    history = client.get("/v1/history?agent=support").json()["history"]
    assert (history[0]["requests"], history[-1]["requests"]) == (8, 12)
    for query in ("agent=absent&to=a", "agent=supp*&to=a", "agent=support&to=%20", "agent=support&to=a%0Ab"):
        assert client.post(f"/v1/agents/rename?{query}").status_code == 400


def test_the_command_asks_before_it_deletes(tmp_path):
    with Server(tmp_path, read_token="r", ingest_token="i", admin_token="a") as server:
        server.post("/v1/exchanges", content=lines(range(24)))
        assert server.cli("agent", "rename", "generated-0", "support", "--url", server.url).returncode == 0
        unanswered = server.cli("agent", "delete", "generated-*", "--url", server.url)
        assert unanswered.returncode == 1 and "generated-2" in unanswered.stdout
    assert server.cli("agent", "delete", "generated-*", "--yes").stdout == "Deleted 2 agents.\n"


def test_a_team_narrows_the_api_as_it_does_the_pages(open_client):
    client = open_client(agents={"generated-0": {"team": "care"}, "generated-1": {"team": "sales"}})
    client.post("/v1/exchanges", content=lines(range(24)))
    assert [each["agent"] for each in client.post("/v1/analyses?team=sales").json()["agents"]] == ["generated-1"]
    for query in ("?team=care", "?team=care&fresh=true", "?team=care&since=2000-01-01"):
        assert names(client, query) == {"generated-0": 8}
    assert len(names(client, "?team=")) == 3 and names(client, "?team=care&agent=generated-1") == {}
    assert [each["agent"] for each in client.get("/v1/report?team=care").json()["agents"]] == ["generated-0"]
    assert client.get("/v1/recommendations?team=cafe").status_code == client.get("/?team=cafe").status_code == 404


def in_session(number, agent):
    entry = json.loads(exporter_line(number)) | {"agent": agent, "session": f"case-{number}"}
    return json.dumps({key: value for key, value in entry.items() if value is not None})


def outcomes(client):
    agents = client.get("/v1/recommendations?fresh=true").json()["agents"]
    return {each["agent"]: (each["requests"], each["success"] and each["success"]["outcomes"]) for each in agents}


def test_deleting_an_agent_keeps_what_was_sent_under_its_name_and_belongs_to_another(client):
    client.post("/v1/exchanges", content="\n".join([in_session(0, "support"), in_session(8, None)]))
    client.post("/v1/outcomes", json={"session": "case-0", "outcome": {"success": True}}).raise_for_status()
    assert outcomes(client) == {"support": (1, 1), "default": (1, None)}
    client.delete("/v1/agents?agent=default").raise_for_status()
    assert outcomes(client) == {"support": (1, 1)}
    assert client.delete("/v1/agents?agent=*").json() == {"agents": ["support"]}
    assert client.service.store.reader.last_sent() == {}


def test_a_request_sent_under_two_names_keeps_its_outcome_and_follows_a_renaming(client):
    client.post("/v1/exchanges", content="\n".join([in_session(0, "app"), in_session(0, "gateway")]))
    client.post("/v1/outcomes", json={"session": "case-0", "outcome": {"success": True}}).raise_for_status()
    assert outcomes(client) == {"app": (1, 1)}
    client.post("/v1/agents/rename?agent=app&to=support").raise_for_status()
    assert outcomes(client) == {"support": (1, 1)}
