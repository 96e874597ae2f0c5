"""Makes 2bc3942.tar.xz, from generated traffic. Run it with that commit's code and tests on the path:

PYTHONPATH=OLD:OLD/analysis:OLD/collector:OLD/dashboards:OLD/exporter:OLD/migrations python make_2bc3942.py FILE
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.provider_mock import ProviderMock
from tests.support.sdk_agents import AGENTS, run_session
from tests.support.server import Server
from tests.support.stub_collector import StubCollector
from toolpin_exporter import flush, instrument


def make(folder, kept):
    with Server(folder) as server, StubCollector(forward_to=server.url) as tap, ProviderMock() as provider:
        for agent, (sdk, *_) in AGENTS.items():
            client = instrument(getattr(provider, sdk)(), agent=agent, url=tap.url)
            for number in range(2):
                run_session(provider, client, agent, number, stream=bool(number))
            assert flush(120)
        (kept / "result.json").write_bytes(server.post("/v1/analyses").raise_for_status().content)
        assert server.cli("export", kept / "export", "--url", server.url).returncode == 0
    shutil.copy(server.db, kept / "toolpin.duckdb")
    (kept / "posts.json").write_text(json.dumps([(headers, body.decode()) for headers, body in tap.posts]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as kept:
        make(Path(folder), Path(kept))
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            archive.add(kept, ".")
