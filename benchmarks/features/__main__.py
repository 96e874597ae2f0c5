"""Time, CPU and peak memory of every command, route and page, on a usual input and on one ten times larger.

python -m benchmarks.features                               all but the million requests
python -m benchmarks.features --only '^tools: .*check'      the cases whose name matches
python -m benchmarks.features --only ^million --keep DIR    the pages on a million requests

The last case, named exporters, runs their own benchmark, which needs `make programs`.
All inputs are generated. A kept one serves for about a day, after which its traffic starts to leave the window.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.features.bench import Bench
from benchmarks.features.cases import CASES
from benchmarks.features.inputs import INPUTS
from benchmarks.features.ranking import Row, print_table
from tests.support.command import toolpin
from toolpin.start_up import tune_process

_EXPORTERS = ["-m", "benchmarks.exporter_overhead", "--watch", "client", "--api", "messages", "--seconds", "2"]


def make_benches(names, root, seed):
    """By input, one for each scale. They are generated side by side, before anything is measured."""
    print("Generating the inputs", file=sys.stderr, flush=True)
    with ProcessPoolExecutor() as pool:
        made = {name: [pool.submit(Bench, name, scale, root, seed) for scale in INPUTS[name].scales] for name in names}
    return {name: [each.result() for each in own] for name, own in made.items()}


def measure_input(name, benches, cases):
    """The rows of the cases that succeed, and a line for each that fails."""
    costs, failures = {case: [] for case in cases}, []
    for scale, bench in zip(INPUTS[name].scales, benches, strict=True):
        print(f"{name}, times {scale}: {INPUTS[name].about}", file=sys.stderr, flush=True)
        with closing(bench):
            for case in list(costs):
                try:
                    costs[case].append(cost := case.measure(bench))
                    print(f"{cost.seconds:8.2f} s {cost.cpu:6.2f} CPU s  {case.line}", file=sys.stderr)
                except Exception as error:  # The other cases are still worth having.
                    failures.append(f"FAILED at {scale} times, {case.name}: {error!r}")
                    print(failures[-1], file=sys.stderr)
                    del costs[case]
    return [Row(*each) for each in costs.items()], failures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="^(?!million)", metavar="PATTERN", help="a regular expression")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the inputs here, or use them again")
    parser.add_argument("--seed", type=int, default=25)
    options, began = parser.parse_args(), time.perf_counter()
    tune_process()  # The process that commands are forked from loads NumPy before their own call of this.
    chosen, with_exporters = [c for c in CASES if re.search(options.only, c.name)], re.search(options.only, "exporters")
    if not (chosen or with_exporters):
        sys.exit(f"No case matches {options.only}.")
    rows, failures = [], []
    with tempfile.TemporaryDirectory() as temporary:
        names = dict.fromkeys(case.input for case in chosen)
        benches = make_benches(names, (options.keep or Path(temporary)).resolve(), options.seed)
        toolpin(Path(temporary), "--version")  # The first fork waits for the imports, which no case should pay for.
        for name in names:
            measured, failed = measure_input(name, benches[name], [case for case in chosen if case.input == name])
            rows, failures = rows + measured, failures + failed
    print_table(rows)
    print(*failures, sep="\n", flush=True)
    exporters_failed = with_exporters and subprocess.call([sys.executable, *_EXPORTERS])
    print(f"{len(chosen)} cases took {time.perf_counter() - began:.0f} s.")
    if failures or exporters_failed or any(row.gap > 1 for row in rows):
        sys.exit("A case failed, or missed its limit.")


if __name__ == "__main__":
    main()
