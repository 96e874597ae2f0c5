"""Every test here runs the package as users get it: packed, and installed in an empty project."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.provider_mock import ProviderMock
from tests.support.sdk_agents import MARKER
from tests.support.stub_collector import StubCollector

HERE = Path(__file__).parent
PROJECT = HERE.parents[2]
PRELUDE = """\
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import * as toolpin from "toolpin-exporter";
const input = JSON.parse(readFileSync(0, "utf8"));
const print = (value) => console.log(JSON.stringify(value));
"""


class NodeProject:
    def __init__(self, folder, node):
        self.folder = folder
        self.node = node

    def command(self, *arguments, stdin=None, cwd=None, **variables):
        """Only the named variables, so that no SDK finds a real key or host, and nothing reaches a real collector."""
        unnamed = {"TOOLPIN_EXPORT_FILE": self.folder / "unnamed.jsonl"} if "TOOLPIN_URL" not in variables else {}
        variables = {"PATH": os.environ["PATH"], "HOME": self.folder.parent} | unnamed | variables
        environment = {name: str(value) for name, value in variables.items()}
        done = subprocess.run(
            arguments, cwd=cwd or self.folder, env=environment, input=stdin, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def run(self, code, given=None, **variables):
        """Runs a module that has `toolpin`, `assert`, `input` and `print`. Returns its output and warnings."""
        script = (self.node, "--input-type=module", "--eval", PRELUDE + code)
        done = self.command(*script, stdin=json.dumps(given), **variables)
        return json.loads(done.stdout or "null"), re.findall(r"ToolpinWarning: (.*)", done.stderr)

    def compile(self, sources):
        """Type-checks each source strictly against the SDKs' own types, and writes it as NAME.js."""
        for name, source in sources.items():
            (self.folder / f"{name}.ts").write_text(source)
        options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2023", "--types", "node"]
        self.command(self.folder.parent / "node_modules/.bin/tsc", *options, *(f"{name}.ts" for name in sources))


@pytest.fixture(scope="session")
def project(program, tmp_path_factory):
    """The SDKs and the compiler are found one folder up, so the project's own node_modules holds the package alone."""
    node, npm, tsc = program("node"), program("npm"), program("node/node_modules/.bin/tsc")
    root = tmp_path_factory.mktemp("node")
    (root / "node_modules").symlink_to(Path(tsc).parents[1])
    shutil.copytree(PROJECT / "exporter-js", root / "source", ignore=shutil.ignore_patterns("node_modules", "dist"))
    project = NodeProject(root / "project", node)
    project.folder.mkdir()
    (project.folder / "package.json").write_text('{"type": "module"}')
    project.command(npm, "pack", "--offline", "--pack-destination", root, cwd=root / "source")
    project.command(npm, "install", "--offline", "--no-audit", *root.glob("*.tgz"))
    for script in HERE.glob("*.mjs"):
        shutil.copy(script, project.folder)
    return project


@pytest.fixture(scope="session")
def recipes():
    """The code in the manual, by its heading."""
    page = (PROJECT / "docs/typescript.md").read_text()
    return dict(re.findall(r"^## (.+)\n(?:(?!##).*\n)*?```ts\n((?s:.*?))```", page, re.MULTILINE))


@pytest.fixture
def provider():
    with ProviderMock() as mock:
        yield mock


@pytest.fixture
def collector():
    with StubCollector() as stub:
        yield stub


def pointed_at(provider, vercel=False):
    """The variables that send the SDKs to the mock. Vercel's Anthropic provider wants the version in its URL."""
    return {
        "ANTHROPIC_BASE_URL": provider.url + "/v1" * vercel,
        "OPENAI_BASE_URL": f"{provider.url}/v1",
        "ANTHROPIC_API_KEY": f"{MARKER}-key",
        "OPENAI_API_KEY": f"{MARKER}-key",
    }
