import re

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.command import toolpin
from tests.support.scripted_traffic import Log, call, catalog
from tests.support.server import SENDING, Server
from toolpin.server.access import check_binding
from toolpin.settings import Settings, load_settings
from toolpin_collector.errors import UserError

TOKENS = {"ingest_token": "for-sending", "read_token": "for-reading"}
ALL_TOKENS = {**TOKENS, "metrics_token": "for-scraping", "admin_token": "for-upkeep"}
HOST = "127.0.0.1:8741"

# Who may use a route: with all four tokens set, and with the ingest and read tokens alone.
ANYONE = ({"nobody", "ingest", "read", "metrics", "admin"},) * 2
SEND = ({"ingest"}, {"ingest"})
READ = ({"read", "admin"}, {"read"})
ADMINISTER = ({"admin"}, set())
PAGES = (
    "/",
    "/agent",
    "/tools",
    "/tool",
    "/session",
    "/whatif",
    "/reports",
    "/report",
    "/docs",
    "/runbook",
    "/page.js",
    "/openapi.json",
)
ROUTES = {
    **dict.fromkeys(("GET /healthz", "GET /readyz"), ANYONE),
    **{f"POST {path}": SEND for path in SENDING},
    **{f"GET {path}": READ for path in PAGES},
    **{f"GET /v1/{name}": READ for name in ("recommendations", "whatif", "report", "history")},
    **{f"GET /v1/{name}": READ for name in ("tables", "demands", "changes")},
    **dict.fromkeys(("POST /v1/analyses", "POST /analyse"), READ),
    "GET /metrics": ({"metrics", "read", "admin"}, {"read"}),
    **dict.fromkeys(("GET /v1/backup", "GET /v1/export"), ADMINISTER),
    "GET /v1/assignments": ({"ingest", "read", "admin"}, {"ingest", "read"}),
    **dict.fromkeys(("GET /v1/experiments", "GET /v1/experiments/status"), READ),
    **{f"POST /v1/experiments{action}": ADMINISTER for action in ("", "/share", "/stop", "/promote")},
    "POST /experiment": ADMINISTER,
    "GET /sign-in": ADMINISTER,
    **dict.fromkeys(("POST /v1/prune", "DELETE /v1/agents", "POST /v1/agents/rename"), ADMINISTER),
}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_the_api_describes_every_shape_that_it_refers_to(client):
    description = client.get("/openapi.json")
    named = set(re.findall(r'"#/components/schemas/(\w+)"', description.text))
    assert named - description.json()["components"]["schemas"].keys() == set()


def test_every_route_is_listed_here(client):
    routes = iter_route_contexts(client.app.routes)
    assert {f"{method} {route.path}" for route in routes for method in route.methods - {"HEAD"}} == set(ROUTES)


@pytest.mark.parametrize(("tokens", "column"), [(ALL_TOKENS, 0), (TOKENS, 1)], ids=["four tokens", "two tokens"])
def test_every_route_against_every_token(open_client, tokens, column):
    client = open_client(**tokens)
    callers = {"nobody": {}, **{name.removesuffix("_token"): bearer(token) for name, token in ALL_TOKENS.items()}}
    for route, allowed in ROUTES.items():
        statuses = {
            who: client.request(*route.split(), headers=each, follow_redirects=False).status_code
            for who, each in callers.items()
        }
        assert {who for who, status in statuses.items() if status not in (401, 403)} == allowed[column], route


def test_a_token_that_is_nearly_right_opens_nothing(open_client):
    client = open_client(**TOKENS)
    for headers in (bearer("for-readin"), bearer("for-reading2"), bearer(""), {"Authorization": "Basic !"}):
        assert client.get("/docs", headers=headers).status_code == 401


def test_two_tokens_are_valid_at_once_and_come_from_a_file(open_client, tmp_path):
    (tmp_path / "read").write_bytes(b"\xef\xbb\xbfnew \r\n\r\nold\r\n")
    client = open_client(read_token_file=tmp_path / "read", read_token="third")
    statuses = [client.get("/docs", headers=bearer(token)).status_code for token in ("new", "old", "third", "other")]
    assert statuses == [200, 200, 200, 401]


@pytest.mark.parametrize("content", [None, b"", b" \n", "secret".encode("utf-16"), "secret".encode("utf-16-le")])
def test_a_token_file_that_gives_no_token_does_not_leave_the_server_open(tmp_path, content):
    if content is not None:
        (tmp_path / "read").write_bytes(content)
    with pytest.raises(UserError, match="read_token_file"):
        check_binding(Settings(read_token_file=tmp_path / "read"))


def test_commands_send_the_token_that_their_route_needs(tmp_path):
    with Server(tmp_path, collect_only=True, **ALL_TOKENS) as server:
        (tmp_path / "admin").write_text("for-upkeep\nan-older-one\n")
        for command in (("backup", "copy.duckdb"), ("export", "parquet"), ("prune", "--keep-days", "9")):
            refused = server.cli(*command, "--url", server.url, admin_token=None)
            assert refused.returncode == 1 and "TOOLPIN_ADMIN_TOKEN" in refused.stderr
            done = toolpin(tmp_path, *command, "--url", server.url, TOOLPIN_ADMIN_TOKEN_FILE="admin")
            assert done.returncode == 0, done.stderr


def test_the_port_variable_that_kubernetes_sets_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOOLPIN_PORT", "tcp://192.0.2.1:80")
    assert (load_settings().port, load_settings(port=1).port) == (8741, 1)
    (tmp_path / "toolpin.toml").write_text("port = 9000")
    assert load_settings().port == 9000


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


@pytest.mark.parametrize("role", ["ingest", "read", "metrics"])
def test_any_token_closes_upkeep_until_there_is_an_admin_token(open_client, role):
    client = open_client(**{f"{role}_token": "only"})
    for headers in ({}, bearer("only"), bearer("only") | {"X-Toolpin-Ingest-Token": "only"}):
        for route in ("GET /v1/backup", "POST /v1/prune?before=2020-01-01", "POST /v1/experiments/promote?agent=a"):
            refused = client.request(*route.split(), headers=headers)
            assert refused.status_code == 403 and "TOOLPIN_ADMIN_TOKEN" in refused.json()["detail"]


@pytest.mark.parametrize("name", ["ADMIN_TOKEN", "READ_TOKEN", "INGEST_TOKEN_FILE", "metrics_token"])
def test_an_empty_token_variable_stops_the_server_and_no_other_command(monkeypatch, name):
    monkeypatch.setenv(f"TOOLPIN_{name}", "")
    with pytest.raises(UserError, match=f"TOOLPIN_{name} is empty"):
        check_binding(load_settings(serving=True))
    assert load_settings().tokens("admin") == []


def test_serve_refuses_an_empty_token_in_a_variable_or_in_its_file(tmp_path):
    refused = toolpin(tmp_path, "serve", "--port", "0", TOOLPIN_ADMIN_TOKEN="")
    assert refused.returncode == 1 and "TOOLPIN_ADMIN_TOKEN is empty" in refused.stderr
    with pytest.raises(UserError, match="admin_token: it must hold a token"):
        check_binding(Settings(admin_token=""))


@pytest.mark.parametrize(
    "foreign",
    [{"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Referer": "https://other.example/page"}],
)
def test_another_site_can_link_to_a_page_and_start_no_work(client, foreign):
    api = ("backup", "export", "recommendations?fresh=true", "report", "whatif?agent=a", "experiments/status?agent=a")
    pages = ("/?since=2026-01-01", "/agent?name=a&strategy=search", "/whatif?name=a&strategy=search")
    for route in (*(f"/v1/{name}" for name in api), *pages):
        assert client.get(route, headers=foreign).status_code == 403, route
    assert "Open this page from here" in client.get(pages[0], headers=foreign).text
    assert [client.get(page, headers=foreign).status_code for page in ("/", "/reports", "/runbook")] == [200] * 3
    assert client.service.freshness.analyses == 0
    for own in ({"Sec-Fetch-Site": "same-origin"}, {"Sec-Fetch-Site": "none"}, {"Referer": f"http://{HOST}/"}):
        assert client.get(pages[0], headers=own).status_code == 200


def test_opentelemetry_metrics_are_accepted_and_not_kept(client):
    as_json = client.post("/v1/metrics", json={"resourceMetrics": [{}]})
    binary = client.post("/v1/metrics", content=b"\n\0", headers={"Content-Type": "application/x-protobuf"})
    assert (as_json.status_code, as_json.json(), binary.status_code, binary.content) == (200, {}, 200, b"")
    assert client.service.committer.commits == 0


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


def test_a_page_offers_only_what_the_visitor_may_do(open_client):
    client = open_client(**ALL_TOKENS)
    log = Log("desk").sessions(24, catalog(40), [call("list_orders")])
    client.post("/v1/exchanges", json=log.entries, headers=bearer("for-sending"))
    client.service.analyze()

    def offers(token):
        page = client.get("/agent?name=desk&strategy=search", auth=("", token)).text
        return 'action="experiment"' in page, 'href="sign-in?name=desk' in page

    assert (offers("for-reading"), offers("for-upkeep")) == ((False, True), (True, False))
    back = client.get("/sign-in?name=desk", auth=("", "for-upkeep"), follow_redirects=False)
    assert back.headers["location"] == "agent?name=desk#experiment"
    client.service.tokens = {**client.service.tokens, "admin": []}
    assert offers("for-reading") == (False, False)
