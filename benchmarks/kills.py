"""Kills toolpin again and again while it stores generated traffic, changes experiments and migrates a store.

python -m benchmarks.kills [--serving 120] [--migrating 80]
"""

import argparse
import tempfile
from pathlib import Path

from tests.support.kills import kill_while_migrating, kill_while_serving


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serving", type=int, default=120)
    parser.add_argument("--migrating", type=int, default=80)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        records, changes = kill_while_serving(Path(folder), options.serving)
        print(f"{options.serving} kills while serving: {records:,} records and {changes:,} changes, each stored once")
        early = kill_while_migrating(Path(folder), options.migrating)
        print(f"{options.migrating} kills while migrating, {early} of them before its commit: every store opened whole")


if __name__ == "__main__":
    main()
