"""The committed dashboards and rules, a reader for scrapes, and a real Prometheus."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import wait_for
from toolpin_dashboards.metrics import Health

PROJECT = Path(__file__).resolve().parents[2]
DASHBOARDS = PROJECT / "dashboards/grafana/dashboards"
RULES = PROJECT / "dashboards/prometheus/alerts.yml"
IDLE = Health(accepted=0, duplicates=0, rejected=0, queue_depth=0, store_bytes=None, analysis_interval_seconds=900)


def dashboards():
    return {path.stem: json.loads(path.read_text("utf-8")) for path in sorted(DASHBOARDS.glob("*.json"))}


def panels(dashboard):
    return [panel for panel in dashboard["panels"] if panel["type"] != "row"]


def rules():
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def interpolate(expression, **values):
    """Fills in variables as Grafana does, with "All" chosen where no value is given."""
    values = {"instance": ".*", "team": ".*", "__rate_interval": "1m", "__interval": "1m", "__range": "1h"} | values
    return re.sub(r"\$([a-z_]+)", lambda found: values[found[1]], expression)


class Scrape:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    @classmethod
    def of(cls, metrics, health=IDLE):
        return cls(metrics.scrape(health)[0].decode())

    def find(self, metric, **labels):
        return [s for s in self.samples if s.name == f"toolpin_{metric}" and labels.items() <= s.labels.items()]

    def value(self, metric, **labels):
        """The value of the one matching series, or None without one."""
        found = self.find(metric, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None


def lint(promtool, text):
    """What `promtool check metrics` objects to."""
    run = subprocess.run([promtool, "check", "metrics"], input=text.encode(), capture_output=True)
    return (run.stdout + run.stderr).decode() or run.returncode or None


def run_rule_tests(promtool, folder, tests, rule_files=(RULES,)):
    suite = {"rule_files": [str(path) for path in rule_files], "evaluation_interval": "1m", "tests": tests}
    (folder / "suite.yml").write_text(yaml.safe_dump(suite))
    run = subprocess.run([promtool, "test", "rules", folder / "suite.yml"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@contextmanager
def prometheus(program, folder, server, alertmanager=None):
    """Runs the committed configuration, aimed at `server` and scraping each second. Yields a caller of its API.

    With the address of an `alertmanager`, alerts go there, and without first waiting out their `for`.
    """
    (folder / "token").write_text(server.settings.get("metrics_token") or server.settings["read_token"])
    config = yaml.safe_load((RULES.parent / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(RULES.parent / name) for name in config["rule_files"]]
    if alertmanager:
        (folder / "alerts.yml").write_text(re.sub(r" +for: \w+\n", "", RULES.read_text()))
        config["rule_files"] = [str(folder / "alerts.yml")]
        config["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]}
    [job] = config["scrape_configs"]
    job["authorization"]["credentials_file"] = str(folder / "token")
    job["static_configs"] = [{"targets": [server.url.removeprefix("http://")]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb"]
    log = folder / "prometheus.log"
    with log.open("w") as output:
        process = subprocess.Popen([program, *flags, "--web.listen-address=127.0.0.1:0"], stderr=output)
    try:
        wait_for(lambda: process.poll() is not None or "Server is ready" in log.read_text())
        assert process.poll() is None, log.read_text()
        address = re.search(r'"Listening on".* address=(\S+)', log.read_text())[1]
        with httpx2.Client(base_url=f"http://{address}/api/v1/", timeout=60, trust_env=False) as client:

            def call(route, **parameters):
                answer = client.get(route, params=parameters).json()
                assert answer["status"] == "success", (parameters, answer)
                return answer["data"]

            yield call
    finally:
        process.kill()
        process.wait()
