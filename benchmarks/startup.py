"""The time that `toolpin --help` takes. The target is under 0.3 s."""

import statistics
import subprocess
import sys
import timeit
from pathlib import Path

command = [Path(sys.executable).with_name("toolpin"), "--help"]
times = timeit.repeat(lambda: subprocess.run(command, check=True, capture_output=True), number=1, repeat=20)
print(f"toolpin --help: median {statistics.median(times):.3f} s, slowest {max(times):.3f} s, of {len(times)} runs")
