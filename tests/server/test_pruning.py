from tests.support.command import toolpin
from tests.support.load import lines
from tests.support.stored import count_rows


def test_the_route_refuses_a_future_date(client):
    client.post("/v1/exchanges", content=lines([0]))
    refused = client.post("/v1/prune", params={"before": "2099-01-01T00:00:00Z"})
    assert refused.is_client_error and "in the future" in refused.json()["detail"]
    assert count_rows(client.service.store) == 1


def test_the_command_refuses_a_future_date(tmp_path):
    toolpin(tmp_path, "import", "-", stdin=lines([0]).decode())
    refused = toolpin(tmp_path, "prune", "--before", "2099-01-01")
    assert (refused.returncode, "2099-01-01 00:00 UTC is in the future" in refused.stderr) == (1, True)
    assert "Added 1 record " in toolpin(tmp_path, "export", "out").stdout
