import json

from tests.support.eventful import PINS, Eventful


def test_the_route_lists_changes_by_agent_team_and_date(open_client):
    client = open_client(agents={"desk": {"team": "care"}})
    desk, shop = Eventful(a_day=12, days_ago=9).days(2).days(2, pins=PINS), Eventful(a_day=2, agent="shop").days(1)
    client.post("/v1/exchanges", content="\n".join(map(json.dumps, desk.entries + shop.entries))).raise_for_status()

    def kinds(**query):
        agents = client.get("/v1/changes", params=query).json()["agents"]
        return {each["agent"]: [change["kind"] for change in each["changes"]] for each in agents}

    assert kinds() == {"desk": ["setup"], "shop": []}
    assert kinds(team="care") == kinds(agent="desk", fresh=True) == {"desk": ["setup"]}
    assert kinds(agent="desk", since=desk.clock.isoformat()) == {"desk": []}
    listed, result = client.get("/v1/changes").json(), client.get("/v1/recommendations").json()
    assert listed["saved_usd"] == result["saved_usd"] == result["savings_of_teams"]["care"]["saved_usd"] is not None
    assert listed["bill_usd"] > result["savings_of_teams"]["care"]["bill_usd"]
