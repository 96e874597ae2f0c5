"""No cluster is used: the chart is rendered and validated, and its container's command is run as a plain process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.load import lines
from tests.support.monitoring import PROJECT, RULES, dashboards
from tests.support.server import Server, wait_for

CHART = PROJECT / "helm/toolpin"
EVERYTHING = {
    "config": '[agents.generated-0]\nteam = "care"\nhold_reason = "{{ not a template }}: \\"é\\""\n',
    "ingress": {"enabled": True, "host": "toolpin.example", "tlsSecret": "tls", "className": "nginx"},
    "serviceMonitor": {"enabled": True, "labels": {"release": "monitoring"}},
    "prometheusRule": {"enabled": True},
    "dashboards": {"enabled": True},
    "env": [{"name": "TOOLPIN_RETENTION_DAYS", "value": "90"}],
}
SPARSE = {"persistence": {"existingClaim": "kept"}, "tokens": {"keys": {"metrics": "", "admin": ""}}}


@pytest.fixture
def helm(program, tmp_path):
    def run(*arguments, values):
        command = [program("helm/bin/helm"), *arguments, "--values", "-"]
        home = {"HOME": str(tmp_path)}
        done = subprocess.run(command, input=json.dumps(values), env=home, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def render(helm, values):
    return [each for each in yaml.safe_load_all(helm("template", "toolpin", CHART, values=values)) if each]


def one(manifests, kind, name="toolpin"):
    [found] = [each for each in manifests if (each["kind"], each["metadata"]["name"]) == (kind, name)]
    return found


@pytest.mark.parametrize("values", [{}, EVERYTHING, SPARSE], ids=["defaults", "everything", "sparse"])
def test_the_chart_lints_and_its_manifests_validate(helm, program, tmp_path, values):
    def validate(manifests):
        (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(manifests))
        command = [program("helm/validator/bin/kubernetes-validate"), "--strict", tmp_path / "all.yaml"]
        return subprocess.run(command, capture_output=True, text=True)

    helm("lint", "--strict", CHART, values=values)
    built_in = [each for each in render(helm, values) if "coreos" not in each["apiVersion"]]
    done = validate(built_in)
    assert (done.returncode, done.stdout.count(" passed for ")) == (0, len(built_in)), done.stdout + done.stderr
    if not values:
        one(built_in, "Deployment")["spec"]["replica"] = 1
        assert validate(built_in).returncode != 0


def test_monitoring_gets_the_projects_rules_and_dashboards_and_only_the_metrics_token(helm):
    manifests = render(helm, EVERYTHING)
    assert one(manifests, "PrometheusRule")["spec"] == yaml.safe_load(RULES.read_text())
    boards = one(manifests, "ConfigMap", "toolpin-dashboards")["data"]
    assert {name: json.loads(text) for name, text in boards.items()} == {
        f"toolpin-{name}.json": board for name, board in dashboards().items()
    }
    monitor, service = one(manifests, "ServiceMonitor")["spec"], one(manifests, "Service")["metadata"]["labels"]
    assert monitor["selector"]["matchLabels"].items() <= service.items() and service[monitor["jobLabel"]] == "toolpin"
    assert monitor["endpoints"][0]["authorization"]["credentials"] == {"name": "toolpin-tokens", "key": "metrics"}


class Pod(Server):
    """Each mount is a folder under `root`. It listens on a free loopback port, in place of every address."""

    def __init__(self, root, manifests):
        pod = one(manifests, "Deployment")["spec"]["template"]["spec"]
        [self.container] = pod["containers"]
        self.root, volumes = root, {volume["name"]: volume for volume in pod["volumes"]}
        for mount in self.container["volumeMounts"]:
            folder, volume = Path(f"{root}{mount['mountPath']}"), volumes[mount["name"]]
            folder.mkdir(parents=True)
            files = one(manifests, "ConfigMap", volume["configMap"]["name"])["data"] if "configMap" in volume else {}
            files |= {item["path"]: f"the-{item['key']}\n" for item in volume.get("secret", {}).get("items", [])}
            for name, text in files.items():
                (folder / name).write_text(text)
        super().__init__(root.parent, read_token="the-read", ingest_token="the-ingest")

    def _launch(self, _):
        variables = {each["name"]: each["value"] for each in self.container["env"]}
        assert variables["TOOLPIN_PORT"] == str(self.container["ports"][0]["containerPort"])
        variables = {name: f"{self.root}{value}" if value[0] == "/" else value for name, value in variables.items()}
        variables |= {"TOOLPIN_HOST": "127.0.0.1", "TOOLPIN_PORT": "0", "PATH": str(Path(sys.executable).parent)}
        command, folder = self.container["command"] + self.container["args"], self.container["workingDir"]
        with self._log.open("a") as log:
            return subprocess.Popen(command, cwd=f"{self.root}{folder}", env=variables, stdout=log, stderr=log)


def test_the_server_starts_with_what_the_chart_renders(helm, tmp_path):
    def status(route, token):
        return pod.get(route, headers={"Authorization": f"Bearer the-{token}"}).status_code

    with Pod(tmp_path / "root", render(helm, EVERYTHING)) as pod:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert status(pod.container[probe]["httpGet"]["path"], "kubelet") == 200
        pod.post("/v1/exchanges", content=lines(range(8))).raise_for_status()
        assert pod.post("/v1/analyses").json()["agents"][0]["team"] == "care"
        assert [status("/metrics", "metrics"), status("/v1/backup", "metrics"), status("/v1/backup", "admin")] == [
            200,
            401,
            200,
        ]
        assert 'toolpin_public_url_info{url="https://toolpin.example"}' in pod.get("/metrics").text
        (pod.root / "etc/toolpin/config/toolpin.toml").write_text('team = "sales"')
        wait_for(lambda: pod.get("/v1/recommendations").json()["agents"][0]["team"] == "sales")
    assert {json.loads(line)["level"] for line in pod.log.splitlines()} == {"info"}
    assert (pod.root / "data/toolpin.duckdb").exists()
