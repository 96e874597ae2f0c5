"""Kills toolpin with `kill -9` inside its writes, and checks that nothing is lost or doubled. The traffic is generated.

    python -m benchmarks.kills [--rounds 1000] [--seed 1]

Each round forks a process that opens a real store, waits until a write begins, and kills the process at a random moment
of that write. Some kills come just after it instead, and the table counts those apart.
"""

import argparse
import tempfile
import time
from pathlib import Path
from random import Random

from tests.support.forking import CONTEXT
from tests.support.kills.keeping import kill_while_keeping
from tests.support.kills.migrating import kill_while_migrating
from tests.support.kills.serving import kill_while_serving
from tests.support.kills.victim import Rounds

SHARES = {kill_while_serving: 0.4, kill_while_migrating: 0.35, kill_while_keeping: 0.25}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    CONTEXT.set_forkserver_preload(["tests.support.preloaded", *(kill.__module__ for kill in SHARES)])
    rounds, chance = Rounds(), Random(arguments.seed)
    for kill, share in SHARES.items():
        count, began = round(arguments.rounds * share), time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            kill(Path(folder), count, rounds, chance)
        print(f"{kill.__name__}: {count} rounds in {time.monotonic() - began:.0f} s", flush=True)
    print(f"\n{'Aimed at':32}{'Kills':>7}{'Inside a write':>16}")
    for kind, aimed in sorted(rounds.aimed.items()):
        print(f"{kind:32}{aimed:7,}{rounds.inside[kind]:16,}")
    print(f"{'all':32}{rounds.aimed.total():7,}{rounds.inside.total():16,}\n\nNothing was lost or doubled.")


if __name__ == "__main__":
    main()
