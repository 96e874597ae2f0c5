"""No container is run here: these tests check that the files agree with each other and with the project."""

import re
import tomllib
from urllib.parse import urlsplit

import yaml

from tests.support.monitoring import DASHBOARDS, PROJECT
from toolpin.settings import Settings


def load(path):
    return yaml.safe_load((PROJECT / path).read_text())


COMPOSE = load("compose.yaml")
SERVICES = COMPOSE["services"]


def mounts(service):
    """What the project provides, by its path in the container."""
    pairs = [volume.split(":")[:2] for volume in SERVICES[service]["volumes"]]
    return {inside: PROJECT / outside for outside, inside in pairs if outside.startswith(".")}


def address(service):
    [ports] = SERVICES[service]["ports"]
    host, _, inside = ports.split(":")
    assert host == "127.0.0.1"
    return f"{service}:{inside}"


def test_prometheus_finds_its_rules_its_token_and_toolpin():
    folder = mounts("prometheus")["/etc/prometheus"]
    config = load(folder / "prometheus.yml")
    [job] = config["scrape_configs"]
    [secret] = SERVICES["prometheus"]["secrets"]
    assert all((folder / name).is_file() for name in config["rule_files"])
    assert job["static_configs"] == [{"targets": [address("toolpin")]}]
    assert job["authorization"]["credentials_file"] == f"/run/secrets/{secret}"
    assert COMPOSE["secrets"][secret] == {"environment": "TOOLPIN_READ_TOKEN"}


def test_grafana_finds_prometheus_and_the_dashboards():
    mounted = mounts("grafana")
    [source] = load(mounted["/etc/grafana/provisioning/datasources"] / "toolpin.yml")["datasources"]
    [provider] = load(mounted["/etc/grafana/provisioning/dashboards"] / "toolpin.yml")["providers"]
    assert urlsplit(source["url"]).netloc == address("prometheus")
    assert (
        source["jsonData"]["timeInterval"] == load("dashboards/prometheus/prometheus.yml")["global"]["scrape_interval"]
    )
    assert mounted[provider["options"]["path"]] == DASHBOARDS


def test_the_build_context_holds_all_that_the_wheel_needs():
    wheel = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {path.split("/")[0] for path in [*wheel["packages"], *wheel["shared-data"]]}
    allowed = set(re.findall(r"^!(.+)", (PROJECT / ".dockerignore").read_text(), re.MULTILINE))
    assert allowed >= needed | {"pyproject.toml", "README.md", "constraints.txt"}


def test_the_container_is_given_only_real_settings():
    text = (PROJECT / "Dockerfile").read_text() + " ".join(SERVICES["toolpin"]["environment"])
    assert {name.lower() for name in re.findall(r"TOOLPIN_(\w+)", text)} <= Settings.model_fields.keys()
