"""How long `toolpin check` takes on generated lists and traffic, at one size and at ten times that.

Usage: python -m benchmarks.check_speed [--tools 500] [--searches 5000]
"""

import argparse
import json
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from toolpin_collector.batch import Batch
from toolpin_collector.readers.tools import ToolList
from toolpin_collector.readers.wire.tool_lists import declared
from toolpin_collector.records import Call, Record, Search
from toolpin_collector.store import Store

WORDS = ["".join(parts) for parts in product("bcdfghklmnprstvz", "aeiou", "lmnrst", "aeiou", "dkp")]
SEARCH_TOOL = {"type": "tool_search_tool_bm25", "name": "tool_search_tool_bm25"}


def generated_tools(random, count):
    def words(number):
        return " ".join(random.choices(WORDS[: 4 * count], k=number))

    return [
        {
            "name": f"{words(2).replace(' ', '_')}_{number}",
            "description": words(30),
            "input_schema": {"type": "object", "properties": {words(1): {"description": words(8)} for _ in range(3)}},
        }
        for number in range(count)
    ]


def store_traffic(path, random, tools, searches):
    batch, now = Batch(), time.time()
    catalog = ToolList.of(declared([SEARCH_TOOL, *(each | {"defer_loading": True} for each in tools)])).add_to(batch)
    common = {"agent": "generated", "source": "exchange", "api": "messages", "model": "claude-sonnet-4-6"}
    for number, tool in enumerate(random.choices(tools, k=searches)):
        query = " ".join(random.sample(tool["description"].split(), 4))
        batch.records.append(
            Record(
                **common,
                id=f"request-{number}",
                session=f"session-{number // 2}",
                start=now - 7 * 86_400 * (1 - number / searches),
                catalog=catalog,
                uncached=3000,
                output=100,
                searches=[Search(True, found=[tool["name"]], query=query)],
                calls=[Call(tool["name"])],
            )
        )
    with Store(path) as store:
        store.writer.write(batch)


def timed(count, searches):
    random = Random(0)
    old = generated_tools(random, count)
    new = [each | {"description": "Reworded."} if number % 50 == 0 else each for number, each in enumerate(old)]
    with TemporaryDirectory() as folder:
        store_traffic(Path(folder, "toolpin.duckdb"), random, old, searches)
        for name, tools in (("old.json", old), ("new.json", new)):
            Path(folder, name).write_text(json.dumps(tools))
        command = [sys.executable, "-m", "toolpin", "check", "new.json", "--against", "old.json", "--json"]
        seconds = []
        for _ in range(3):
            began = time.perf_counter()
            done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
            seconds.append(time.perf_counter() - began)
    check = json.loads(done.stdout)
    assert (done.returncode, check["replayed_searches"]) == (3, searches), done.stderr
    print(f"{count:,} tools and {searches:,} searches: {sorted(seconds)[1]:.2f} s, {len(check['lost'])} tools lost")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=int, default=500)
    parser.add_argument("--searches", type=int, default=5000)
    options = parser.parse_args()
    for scale in (1, 10):
        timed(scale * options.tools, scale * options.searches)


if __name__ == "__main__":
    main()
