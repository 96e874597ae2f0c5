"""The store's growth when an agent's tool list changes on every request. The traffic is generated.

python -m benchmarks.changing_tools [--requests 20000] [--tools 58]
"""

import argparse
import tempfile
from pathlib import Path

from tests.support.changing_tools import CHANGES, batches
from toolpin_collector.store import Store


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--tools", type=int, default=58)
    arguments = parser.parse_args()
    for change in CHANGES:
        with tempfile.TemporaryDirectory() as folder:
            with Store(Path(folder, "store.duckdb")) as store:
                for batch in batches(change, arguments.requests, arguments.tools, size=500):
                    store.writer.write(batch)
            print(f"{change}: {store.size() / arguments.requests / 1000:.2f} GB a million requests", flush=True)


if __name__ == "__main__":
    main()
