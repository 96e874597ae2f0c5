"""Time `toolpin analyze` on Claude Code transcripts, from start to exit.

The target is 3 times a whole process that only runs `json.loads` on their lines, and twice as fast as codeburn.

    python benchmarks/laptop.py [FOLDER] [--ccusage COMMAND] [--codeburn COMMAND]

With no folder the transcripts are generated. Each program finds them, unpacked, in an empty home. The programs take
turns, and each one's best round counts. CPU time includes its child processes.
codeburn fetches prices when it can, so run this with no network, as under `unshare -n`. It needs Node.js 22.
"""

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from transcript_import import transcripts

PARSE = """import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"):
        if line.strip():
            json.loads(line)
"""


def timed(command, logs):
    """In a new home each time, so that no program reads a cache of its last run."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, ".claude").mkdir()
        Path(home, ".claude/projects").symlink_to(logs)
        before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(
            command, cwd=home, env={"HOME": home, "PATH": os.environ["PATH"]}, check=True, capture_output=True
        )
        elapsed, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="real transcripts, such as ~/.claude/projects")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--ccusage", help="the command to time, such as 'ccusage daily --offline'")
    parser.add_argument("--codeburn", help="the same, such as 'codeburn report --from 2020-01-01 --format json'")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as logs:
        project = Path(logs, "project")
        project.mkdir()
        size = sum(
            (project / f"{number}.jsonl").write_bytes(content)
            for number, content in enumerate(transcripts(arguments.folder, 60))
        )
        commands = {
            "json.loads": [sys.executable, "-c", PARSE, logs],
            "toolpin": [Path(sys.executable).with_name("toolpin"), "analyze", "--from", "claude-code"],
            **{peer: shlex.split(given) for peer in ("ccusage", "codeburn") if (given := getattr(arguments, peer))},
        }
        rounds = [[timed(command, logs) for command in commands.values()] for _ in range(arguments.rounds)]
    best = [[min(clock) for clock in zip(*times, strict=True)] for times in zip(*rounds, strict=True)]
    print(f"{size / 1e6:.0f} MB of {'real' if arguments.folder else 'generated'} transcripts, {os.cpu_count()} cores")
    for name, (elapsed, cpu) in zip(commands, best, strict=True):
        print(f"{name:11}{elapsed:6.2f} s {elapsed / best[0][0]:5.1f}x   CPU {cpu:5.2f} s {cpu / best[0][1]:5.1f}x")
    if arguments.codeburn:
        print(f"toolpin is {best[-1][0] / best[1][0]:.2f} times as fast as codeburn")


if __name__ == "__main__":
    main()
