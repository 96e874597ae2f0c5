"""A real `toolpin serve` process on a free loopback port.

    with Server(tmp_path, read_token="r") as server:      # keywords are settings; lists and tables work too
        server.post("/v1/exchanges", content=lines)       # get and post add the right token
        server.post("/v1/analyses").json()
        server.cli("recommend", "--url", server.url)      # runs a command with the same settings
        server.kill(); server.start()                     # the same store and port

`command=["demo", "--serve"]` runs another command that serves. `server.log` is what it has printed.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx2

from tests.support.command import toolpin
from tests.support.forking import Forked

SENDING = ("/v1/exchanges", "/v1/outcomes", "/v1/metrics", "/v1/records", "/v1/traces", "/v1/logs", "/v1/litellm")


def wait_for(condition, seconds=120):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.03)
    return value


class Server:
    def __init__(self, folder, command=("serve",), **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.command = command
        self.settings = {"db": self.folder / "toolpin.duckdb", "port": 0, **settings}
        self.db = Path(self.settings["db"])
        self.process = None
        self.url = None
        self.client = httpx2.Client(timeout=120, trust_env=False, verify=False)  # plain HTTP needs no certificates
        self._log = self.folder / "server.log"
        self._log.write_text("")

    @property
    def log(self):
        return self._log.read_text()

    def start(self):
        earlier = len(self.log)
        self.process = self._launch(os.environ | self._variables())
        try:
            self.settings["port"] = wait_for(lambda: self._announced_port(earlier))
            self.url = f"http://127.0.0.1:{self.settings['port']}"
            self.get("/healthz").raise_for_status()
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        """Sends SIGTERM and returns the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(120)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, route, **options):
        return self.request("GET", route, **options)

    def post(self, route, **options):
        return self.request("POST", route, **options)

    def request(self, method, route, headers=None, **options):
        reading = self.settings.get("admin_token") or self.settings.get("read_token")
        token = self.settings.get("ingest_token") if route in SENDING else reading
        authorization = {"Authorization": f"Bearer {token}"} if token else {}
        return self.client.request(method, self.url + route, headers=authorization | (headers or {}), **options)

    def cli(self, *arguments, **settings):
        return toolpin(self.folder, *arguments, **self._variables(**settings))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self.client.close()

    def _announced_port(self, earlier):
        assert self.process.poll() is None, f"the server exited:\n{self.log[earlier:]}"
        found = re.search(r"Serving .* at http://\S+:(\d+)[\n\"]", self.log[earlier:])
        return found and int(found[1])

    def _launch(self, environment):
        return Forked(self.command, self.folder, environment, self._log, self._log)

    def _variables(self, **settings):
        return {
            f"TOOLPIN_{name.upper()}": json.dumps(value) if isinstance(value, list | dict) else str(value)
            for name, value in (self.settings | settings).items()
            if value is not None
        }


class FreshServer(Server):
    """In an interpreter of its own, for whoever measures its memory."""

    def _launch(self, environment):
        command = [sys.executable, "-m", "toolpin", *map(str, self.command)]
        with self._log.open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, env=environment, stdout=log, stderr=log)
