"""Time the import of Claude Code transcripts against `json.loads` on their lines. The target is at most 1.5x.

    python benchmarks/transcript_import.py [--sessions N] [FOLDER]

With no folder the transcripts are generated. An import runs from plain files to rows committed in a store that is
already open; `json.loads` is given lines that are already in memory. The best of several rounds counts.
"""

import argparse
import gzip
import json
import random
import tempfile
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from toolpin.run.pipeline import write_batches
from toolpin.start_up import tune_process
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store import Store

TEXT = 'def handle(order):\n    """Refunds an order, if it is paid."""\n    return gateway.refund(order.id)\n' * 2000


def generated_session(number, rng):
    """120 responses of two lines each, with a result, and some of the bookkeeping that Claude Code writes."""
    clock = 1_790_000_000 + number * 3600

    def line(kind, **fields):
        nonlocal clock
        clock += rng.uniform(0.1, 4)
        ids = {key: str(uuid.UUID(int=rng.getrandbits(128))) for key in ("parentUuid", "uuid")}
        place = {"cwd": "/srv/shop", "sessionId": f"generated-{number}", "version": "2.1.178", "gitBranch": "main"}
        moment = datetime.fromtimestamp(clock, UTC).isoformat(timespec="milliseconds")
        return {**ids, "isSidechain": False, "type": kind, **fields, "timestamp": moment, **place}

    def text(median):
        return TEXT[: int(rng.lognormvariate(0, 1.2) * median)]

    names = [f"mcp__shop__tool_{n}" for n in range(50)]
    yield line("attachment", attachment={"type": "deferred_tools_delta", "addedNames": names, "addedLines": names})
    for step in range(120):
        key, result = f"{number}_{step}", text(600)
        counts = {"input_tokens": 3, "cache_creation_input_tokens": 900, "cache_read_input_tokens": 900 * step}
        counts |= {"output_tokens": 300, "cache_creation": {"ephemeral_1h_input_tokens": 900}}
        usage = counts | {"service_tier": "standard", "iterations": [counts | {"type": "message"}]}
        call = {"type": "tool_use", "id": f"toolu_{key}", "name": rng.choice(names), "input": {"command": text(200)}}
        for block in ({"type": "text", "text": text(150)}, call):
            message = {"model": "claude-opus-4-8", "id": f"msg_{key}", "content": [block], "usage": usage}
            yield line("assistant", message=message, requestId=f"req_{key}")
        content = [{"type": "tool_result", "tool_use_id": call["id"], "content": result}]
        yield line("user", message={"role": "user", "content": content}, toolUseResult={"stdout": result})
        yield {"type": "last-prompt", "lastPrompt": text(50), "sessionId": f"generated-{number}"}


def transcripts(folder, sessions):
    if folder:
        for path in sorted(folder.rglob("*.jsonl*")):
            yield gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return
    rng = random.Random(0)
    for number in range(sessions):
        yield "".join(
            json.dumps(line, separators=(",", ":")) + "\n" for line in generated_session(number, rng)
        ).encode()


def timed(job):
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - wall, time.process_time() - cpu


def parse_all(lines):
    for line in lines:
        json.loads(line)


def time_import(logs, database):
    with Store(database) as store:
        accounts, batches = [], read_paths([str(logs)], ReadOptions())
        times = timed(lambda: accounts.append(write_batches(store.writer.write, batches)))
    return times, accounts[0].accepted


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="real transcripts, such as ~/.claude/projects")
    parser.add_argument("--sessions", type=int, default=200, help="how many to generate")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    tune_process()  # as the command does; both sides of the ratio run under it
    with tempfile.TemporaryDirectory() as scratch:
        logs, lines, parsing, importing = Path(scratch, "logs"), [], [], []
        logs.mkdir()
        for number, content in enumerate(transcripts(arguments.folder, arguments.sessions)):
            (logs / f"{number}.jsonl").write_bytes(content)
            lines += filter(bytes.strip, content.split(b"\n"))
        for number in range(arguments.rounds):
            parsing.append(timed(lambda: parse_all(lines)))
            times, requests = time_import(logs, Path(scratch, f"{number}.duckdb"))
            importing.append(times)
    origin = "real" if arguments.folder else "generated"
    print(f"{len(lines):,} {origin} lines, {sum(map(len, lines)) / 1e6:.0f} MB, {requests:,} requests")
    for column, clock in enumerate(("elapsed", "CPU")):
        parse, store = (min(times[column] for times in rounds) for rounds in (parsing, importing))
        print(f"{clock:8} json.loads {parse:.3f} s, import {store:.3f} s: {store / parse:.2f}x (target 1.5x)")


if __name__ == "__main__":
    main()
