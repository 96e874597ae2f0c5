"""Runs one client beside the provider mock. `harness.py` starts it in network and mount namespaces of its own.

Standard input has {"command", "variables", "folder", "calls", "etc", "mounts"},
where URL stands for the mock's address.
Standard output gets the client's exit code and output, and the requests that it sent.
"""

import itertools
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

from tests.integration.clients.scripted_model import ScriptedModel
from tests.support.provider_mock import ProviderMock

URL = "<provider>"
MOUNTS = Path("/proc/self/ns/mnt")


def main():
    job = json.load(sys.stdin)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    routes = subprocess.run(["ip", "route"], check=True, capture_output=True).stdout
    assert not routes, f"a client may reach only loopback, and here are {socket.if_nameindex()}"
    if job["etc"]:
        # The machine's own /etc must never change, so the files lie over it, read-only, for these processes alone.
        assert str(MOUNTS.readlink()) != job["mounts"], "this is the machine's own mount namespace"
        subprocess.run(
            ["mount", "-t", "overlay", "-o", f"ro,lowerdir={job['etc']}:/etc", "overlay", "/etc"], check=True
        )
    with ProviderMock(ScriptedModel(job["calls"])) as provider:
        provider.numbers = itertools.count(time.time_ns())  # no two runs share a response id
        done = subprocess.run(
            [word.replace(URL, provider.url) for word in job["command"]],
            env={name: value.replace(URL, provider.url) for name, value in job["variables"].items()},
            cwd=job["folder"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=400,
        )
    requests = [exchange["request"] for exchange in provider.exchanges]
    json.dump({"code": done.returncode, "output": done.stdout + done.stderr, "requests": requests}, sys.stdout)


if __name__ == "__main__":
    main()
