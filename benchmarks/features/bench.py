"""One input at one scale: its files, and a server on a copy of its store."""

import shutil
from datetime import UTC, datetime, timedelta
from functools import cached_property
from urllib.parse import urlencode

from benchmarks.features.inputs import INPUTS, MCP_CONFIG, STORE
from benchmarks.features.measuring import measure_process, wait_until_idle
from tests.support.server import FreshServer, Server, wait_for
from toolpin.demo.fleet import TEAMS

PATIENCE_SECONDS = 3600
_MOST_SUBJECTS = 7


class Bench:
    def __init__(self, name, scale, root, seed):
        self.name, self.folder = name, root / f"{name}-{scale}-seed-{seed}"
        self.start_cost = None
        if not (filled := self.folder / "filled").exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            INPUTS[name].fill(self.folder, scale, seed)
            filled.touch()

    def new_folder(self, name):
        """It has a copy of the store, so that no case is helped by what another one stored."""
        folder = self.folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for file in (*self.folder.glob(STORE), *self.folder.glob(MCP_CONFIG)):
            shutil.copy(file, folder)
        return folder

    @cached_property
    def server(self):
        folder = self.new_folder("served")
        if self.name == "fresh":
            server = FreshServer(folder, command=["demo", "--serve"])
        else:
            # The last weekly report then has nearly all of the traffic, on whatever day this runs.
            calendar = {"report_day": f"{datetime.now(UTC) - timedelta(days=1):%a}".lower()}
            collect_only = self.name == "bodies"
            server = Server(folder, max_agents=10_000, analysis_minutes=1440, collect_only=collect_only, **calendar)
        server.client.timeout = PATIENCE_SECONDS
        self.__dict__["server"] = server  # so that it is stopped even if it never gets ready
        self.start_cost = measure_process(lambda: server.start().process, lambda _: self._await_ready(server))
        if self.name != "fresh":  # The demo is measured as a newcomer meets it, with its background work going on.
            wait_until_idle()
        return server

    @cached_property
    def subjects(self):
        """What fills the placeholders of a request, for each of a few agents."""
        agents = self.server.get("/v1/recommendations").raise_for_status().json()["agents"]
        return [
            {
                "agent": agent["agent"],
                "tool": agent["most_used"][0],
                "pins": urlencode({"pin": agent["most_used"][:5]}, doseq=True),
                "session": agent["latest_sessions"][0],
                "server": next((each["name"] for each in agent["servers"]), ""),
            }
            for agent in sorted(agents, key=lambda each: (-each["sessions"], each["agent"]))[:_MOST_SUBJECTS]
        ]

    def close(self):
        if (server := self.__dict__.get("server")) and server.process:
            server.stop()

    def _await_ready(self, server):
        if self.name == "fresh":
            wait_for(lambda: all(agent in server.get("/").text for agent in TEAMS), PATIENCE_SECONDS)
        elif not server.settings["collect_only"]:
            wait_for(lambda: "Made the report" in server.log, PATIENCE_SECONDS)
            server.get("/v1/recommendations").raise_for_status()
