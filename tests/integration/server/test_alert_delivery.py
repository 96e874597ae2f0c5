"""From a refused request or a harmful change, through Prometheus and Alertmanager, to its team's webhook."""

import json
import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from tests.support.eventful import PINS, RARE_TOOL, Eventful
from tests.support.load import exporter_line
from tests.support.monitoring import RULES, prometheus
from tests.support.server import Server, wait_for

OWNED, UNOWNED = "support & sales/eu #1", "batch"
REFUSAL = "At least one tool must have defer_loading=false. All tools cannot be deferred."


@contextmanager
def webhook():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.extend((self.path, alert) for alert in body["alerts"])
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}", received
        listener.shutdown()


@contextmanager
def alertmanager(program, folder, hook):
    config = yaml.safe_load((RULES.parent / "alertmanager.yml").read_text())
    config["route"]["group_wait"] = "0s"
    for receiver in config["receivers"]:
        receiver["webhook_configs"] = [{"url": f"{hook}/{receiver['name']}"}]
    (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
    flags = [f"--config.file={folder}/alertmanager.yml", f"--storage.path={folder}/alerts"]
    log = folder / "alertmanager.log"
    with log.open("w") as output:
        listening = ["--web.listen-address=127.0.0.1:0", "--cluster.listen-address="]
        process = subprocess.Popen([program, *flags, *listening], stderr=output)
    try:
        found = wait_for(lambda: re.search(r'"Listening on".* address=(\S+)', log.read_text()) or process.poll())
        assert process.poll() is None, log.read_text()
        yield found[1]
    finally:
        process.kill()
        process.wait()


def exchange(number, agent, **changes):
    return json.dumps(json.loads(exporter_line(number, True)) | {"agent": agent, "timestamp": time.time(), **changes})


def test_an_alert_reaches_its_team_and_its_links_open(program, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    public = f"http://localhost:{port}"
    tokens = {"read_token": "r", "ingest_token": "i", "metrics_token": "m"}
    server = Server(tmp_path, port=port, public_url=f"{public}/", agents={OWNED: {"team": "customer-care"}}, **tokens)
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": REFUSAL}}
    with server, webhook() as (hook, received), alertmanager(program("prometheus-alertmanager"), tmp_path, hook) as to:
        for number, agent in ((0, OWNED), (8, UNOWNED)):
            sent = [exchange(number, agent), exchange(number + 1, agent, status=400, response=error)]
            server.post("/v1/exchanges", content="\n".join(sent)).raise_for_status()
        server.post("/v1/analyses").raise_for_status()
        with prometheus(program("prometheus"), tmp_path, server, alertmanager=to):
            wait_for(lambda: len(received) >= 2)
        routed = {(path, alert["labels"]["alertname"], alert["labels"]["agent"]) for path, alert in received}
        name = "ToolpinToolSearchErrors"
        assert routed == {("/customer-care", name, OWNED), ("/platform", name, UNOWNED)}
        for _, alert in received:
            links = [alert["annotations"][key] for key in ("page_url", "runbook_url")]
            assert all(link.startswith(f"{public}/") for link in links)
            page, runbook = (server.client.get(link, auth=("", "r")).raise_for_status().text for link in links)
            assert escape(alert["labels"]["agent"]) in page
            assert f'id="{links[1].partition("#")[2]}">{name}<' in runbook


def test_harm_and_a_worse_setup_alert_by_cohort_and_their_links_open_the_change(program, tmp_path):
    reworded = "Enumerates purchase records."
    live = Eventful(1, 12, agent=OWNED, environment="production", pins=PINS[:1], rare_use=0.6)
    live.days(6).days(6, description=reworded, rare_use=0)
    staged = Eventful(2, 12, agent=OWNED, environment="staging", tail=0.2, pins=PINS).days(6).days(6, pins=None)
    server = Server(tmp_path, read_token="r", ingest_token="i", agents={OWNED: {"team": "customer-care"}})
    with server, webhook() as (hook, received), alertmanager(program("prometheus-alertmanager"), tmp_path, hook) as to:
        server.post(
            "/v1/exchanges", content="\n".join(map(json.dumps, live.entries + staged.entries))
        ).raise_for_status()
        server.post("/v1/analyses").raise_for_status()

        def of_changes():
            return {each["labels"]["alertname"]: (path, each) for path, each in received if "change" in each["labels"]}

        with prometheus(program("prometheus"), tmp_path, server, alertmanager=to):
            wait_for(lambda: len(of_changes()) == 2)
        expected = {
            "ToolpinChangeHurt": ("production", [RARE_TOOL, "Lists the orders of a customer.", reworded]),
            "ToolpinChangeWorse": ("staging", ["to loading every tool", "Worse"]),
        }
        for name, (path, alert) in of_changes().items():
            environment, words = expected[name]
            assert (path, alert["labels"]["environment"]) == ("/customer-care", environment)
            link = alert["annotations"]["page_url"]
            page = server.client.get(link, auth=("", "r")).raise_for_status().text
            seen = page.partition(f'id="{link.partition("#")[2]}"')[2].partition("<details>")[0]
            assert [each for each in words if each not in seen] == []
