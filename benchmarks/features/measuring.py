"""The time, CPU and memory that a piece of work takes in the benchmark's child processes."""

import statistics
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from tests.support.load import memory_samples

_SAMPLE_SECONDS = 0.03


class Cost(NamedTuple):
    seconds: float  # This is the median of the calls.
    slowest: float
    cpu: float  # This is their mean.
    megabytes: float


def children_cpu():
    """Of all descendants, with those that have ended."""
    own = psutil.Process()
    total = sum(own.cpu_times()[2:4])
    for child in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def measure_calls(calls, pid, cpu=children_cpu):
    """The memory is that of the process `pid` and its workers."""
    seconds, before = [], cpu()
    with memory_samples(pid, _SAMPLE_SECONDS) as memory:
        for call in calls:
            began = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - began)
    return Cost(statistics.median(seconds), max(seconds), (cpu() - before) / len(seconds), max(memory, default=0))


def measure_process(start, finish):
    """`start` returns a new process, and `finish` waits until its work is done."""
    before, began = children_cpu(), time.perf_counter()
    process = start()
    with memory_samples(process.pid, _SAMPLE_SECONDS) as memory:
        finish(process)
        seconds = time.perf_counter() - began
    return Cost(seconds, seconds, children_cpu() - before, max(memory, default=0))


def wait_until_idle():
    """An analysis that one case sets off must not count against the next."""
    used = -1
    while used < (used := children_cpu()):
        time.sleep(0.15)
