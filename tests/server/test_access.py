import pytest

from tests.support.server import SENDING
from toolpin.server.access import check_binding
from toolpin.settings import Settings
from toolpin_collector.errors import UserError

TOKENS = {"ingest_token": "for-sending", "read_token": "for-reading"}
HOST = "127.0.0.1:8741"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_each_route_takes_its_own_token_and_no_other(open_client):
    client = open_client(**TOKENS)
    described = client.get("/openapi.json", headers=bearer("for-reading")).json()["paths"]
    routes = [(method, path) for path, methods in described.items() for method in methods if path != "/healthz"]
    assert len(routes) >= 9
    for method, path in [*routes, ("get", "/"), ("get", "/docs"), ("get", "/metrics")]:
        right, wrong = ("for-sending", "for-reading") if path in SENDING else ("for-reading", "for-sending")
        for headers in ({}, bearer(wrong), bearer(right[:-1]), {"Authorization": "Basic !"}):
            assert client.request(method, path, headers=headers).status_code == 401, path
        assert client.request(method, path, headers=bearer(right)).status_code != 401, path
    assert client.get("/healthz").json() == {"status": "ok"}


def test_a_browser_is_asked_for_the_read_token_as_a_password(open_client):
    client = open_client(**TOKENS)
    assert client.get("/docs").headers["www-authenticate"].startswith("Basic ")
    assert client.get("/docs", auth=("anyone", "for-reading")).status_code == 200
    assert client.get("/docs", auth=("for-reading", "")).status_code == 401


def test_another_site_cannot_use_a_browsers_remembered_password(open_client):
    client = open_client(**TOKENS)
    foreign = {"Origin": "https://other.example"}
    assert client.get("/docs", auth=("", "for-reading"), headers=foreign).status_code == 403
    assert client.get("/docs", headers=foreign | bearer("for-reading") | {"Host": "proxy.example"}).status_code == 200


def test_deleting_takes_both_tokens(open_client):
    client = open_client(**TOKENS)

    def status(first, second):
        headers = bearer(first) | {"X-Toolpin-Ingest-Token": second}
        return client.post("/v1/prune?before=2020-01-01", headers=headers).status_code

    assert status("for-reading", "for-reading") == 403
    assert status("for-sending", "for-sending") == 401
    assert status("for-reading", "for-sending") == 200


def test_a_token_read_from_a_file_works_without_its_line_break(open_client):
    assert open_client(read_token="secret\n").get("/docs", headers=bearer("secret")).status_code == 200


def test_without_tokens_a_foreign_host_or_origin_is_refused(client):
    def status(**headers):
        return client.post("/v1/records", json={}, headers=headers).status_code

    for host in (HOST, "localhost:8741", "LOCALHOST", "[::1]:8741"):
        assert status(host=host) == status(host=host, origin=f"http://{host}") == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1", "[", ""):
        assert status(host=host) == 403
    for origin in ("https://other.example", "null", "http://127.0.0.1:3000"):
        assert status(origin=origin) == status(origin=origin, authorization="Bearer made-up") == 403


def test_an_open_server_answers_to_addresses_and_listed_names_only(open_client):
    client = open_client(host="0.0.0.0", allow_unauthenticated=True, allowed_hosts=["Toolpin"])
    statuses = [client.get("/docs", headers={"Host": host}).status_code for host in ("192.0.2.1:1", "toolpin:1", "a.b")]
    assert statuses == [200, 200, 403]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "collector.example"])
def test_binding_beyond_loopback_needs_both_tokens_or_consent(host):
    for tokens in ({}, {"read_token": "r"}, {"ingest_token": "i"}):
        with pytest.raises(UserError, match="--allow-unauthenticated"):
            check_binding(Settings(host=host, **tokens))
    check_binding(Settings(host=host, **TOKENS))
    check_binding(Settings(host=host, allow_unauthenticated=True))
