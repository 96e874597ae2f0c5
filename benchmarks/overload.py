"""What it costs to refuse small archives that inflate to millions of tools. Linux only.

    python -m benchmarks.overload [WORDS]     # only the cases whose names hold those words

All input is generated. Each case runs in a new process, whose memory and CPU time are capped once it has started. The
figures are what the case adds to start-up. The target is a refusal within 1 CPU second and 100 MB.
"""

import gzip
import os
import re
import resource
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import zstandard
from starlette.testclient import TestClient

from tests.support.oversized import EMPTY, JSON, SAME_NAMED, SHAPES, exchange, request_for, tool_list
from toolpin.server.app import create_app
from toolpin.server.service import Service
from toolpin.settings import Settings
from toolpin_collector.errors import UserError
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store import Store

MOST_SECONDS, MOST_MB = 1, 100
CAP_SECONDS, CAP_BYTES = 10, 2**30
DESCRIBED = '{"name":"a","description":"a tool of no use"}'
LISTS = {
    "20 million empty": (EMPTY, 20_000_000),
    "4.5 million same-named": (SAME_NAMED, 4_500_000),
    "1.9 million same-named": (SAME_NAMED, 1_900_000),
    "1.1 million described": (DESCRIBED, 1_100_000),
    "200,000 same-named": (SAME_NAMED, 200_000),
}
OPENING = exchange("[").partition("[}")[0].encode() + b"["
FILES = {  # a start, and what follows it for 600 MB
    "one line of empty tools": (OPENING, b"{},"),
    "one line of same-named tools": (OPENING, SAME_NAMED.encode() + b","),
    "one array item of empty tools": (b"[" + OPENING, b"{},"),
    "one long string": (b'{"request":"', b"a"),
    "one long string in an array": (b'[{"request":"', b"a"),
    "blank lines": (exchange("[]").encode(), b"\n"),
    "bad lines": (exchange("[]").encode() + b"\n", b"{}\n"),
}


def kilobytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def in_a_child(work):
    """Its memory goes with it, so one case cannot hide another's."""
    sys.stdout.flush()
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    succeeded = False
    try:
        succeeded = work() is not False
    except BaseException as error:
        print(f"failed with {error!r}")
    finally:
        sys.stdout.flush()
        os._exit(0 if succeeded else 1)


def measure(name, size, attempt):
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
    resident, began = kilobytes("VmRSS"), time.process_time()
    resource.setrlimit(resource.RLIMIT_DATA, (kilobytes("VmData") * 1024 + CAP_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (int(began) + CAP_SECONDS,) * 2)
    answer = attempt()
    seconds, megabytes = time.process_time() - began, (kilobytes("VmHWM") - resident) * 1024 / 1e6
    met = seconds < MOST_SECONDS and megabytes < MOST_MB
    print(f"{name:<50}{size / 1000:>5.0f} kB{seconds:>6.2f} s{megabytes:>5.0f} MB  {'' if met else 'MISSED '}{answer}")
    return met


def post(name, route, media_type, path):
    with (
        tempfile.TemporaryDirectory() as folder,
        Store(Path(folder, "store.duckdb")) as store,
        closing(Service(store, Settings())) as service,
    ):
        client = TestClient(create_app(service), base_url="http://127.0.0.1")
        client.post("/v1/exchanges", content=exchange("[]")).raise_for_status()
        body = path.read_bytes()

        def attempt():
            status = client.post(route, content=body, headers={"Content-Type": media_type}).status_code
            return f"{status}, {service.committer.counts.accepted - 1} stored"

        return measure(name, len(body), attempt)


def read(name, path):
    def attempt():
        try:
            last = [batch.rejected[-1].reason for batch in read_paths([str(path)], ReadOptions()) if batch.rejected]
        except UserError as error:
            return str(error).partition(": ")[2][:40]
        return last[-1][:40] if last else "read"

    return measure(name, path.stat().st_size, attempt)


def write_body(path, shape, tool, count):
    path.write_bytes(gzip.compress(request_for(shape, tool_list(tool, count))[2], 6))


def write_spread(path, tool):
    """Each list is within the limit on tools, and differs from the others."""
    path.write_bytes(gzip.compress("\n".join(exchange(tool_list(tool, 12_000 - n)) for n in range(160)).encode()))


def write_file(path, start, piece):
    with zstandard.open(path, "wb", zstandard.ZstdCompressor(level=9)) as file:
        file.write(start)
        for _ in range(600):
            file.write(piece * (10**6 // len(piece)))


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, cases = Path(folder, "input"), []
        for shape, (route, media_type, _) in SHAPES.items():
            for name, tools in LISTS.items():
                cases.append(
                    (
                        partial(write_body, path, shape, *tools),
                        partial(post, f"{shape}: {name}", route, media_type, path),
                    )
                )
        for name, tool in (("empty", EMPTY), ("same-named", SAME_NAMED)):
            run = partial(post, f"160 exchanges: 1.9 million {name}", "/v1/exchanges", JSON, path)
            cases.append((partial(write_spread, path, tool), run))
        for name, content in FILES.items():
            cases.append((partial(write_file, path, *content), partial(read, f"zstd file: {name}", path)))
        wanted = [(write, run) for write, run in cases if " ".join(sys.argv[1:]) in run.args[0]]
        met = [in_a_child(write) and in_a_child(run) for write, run in wanted]
    print(f"{sum(met)} of {len(met)} cases met the target.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
