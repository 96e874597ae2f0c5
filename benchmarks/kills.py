"""Kills toolpin again and again while it stores generated traffic, changes experiments and migrates a store.

python -m benchmarks.kills [--stores 10]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.kills import kill_while_migrating, kill_while_serving

SERVING, MIGRATING = 12, 8


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stores", type=int, default=10, help=f"each gets {SERVING + MIGRATING} kills")
    totals = Counter()
    for _ in range(parser.parse_args().stores):
        with tempfile.TemporaryDirectory() as folder:
            records, changes = kill_while_serving(Path(folder), SERVING)
            early = kill_while_migrating(Path(folder), MIGRATING, rows=30_000)
        totals.update(serving=SERVING, migrating=MIGRATING, records=records, changes=changes, early=early)
        print(
            "{serving} kills while serving ({records:,} records, {changes:,} changes to experiments), "
            "{migrating} while migrating ({early} before its commit): nothing lost or doubled".format_map(totals),
            flush=True,
        )


if __name__ == "__main__":
    main()
