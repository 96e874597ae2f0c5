"""The agents that exporter_overhead.py compares. Each is a process that does what `ask` tells it, and answers."""

import ctypes
import gc
import itertools
import json
import multiprocessing
import resource
import subprocess
import time
from pathlib import Path

import anthropic
import openai

from toolpin_exporter import flush, instrument, stats

PROJECT = Path(__file__).resolve().parents[1]
NODE_MODULES = PROJECT / ".programs/node/node_modules"
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


class Commands:
    """`watched` is "client", "process" or None. exporter_overhead.mjs has the same commands."""

    def __init__(self, watched, url):
        self.watched, self.url = watched, url
        if watched == "process":
            instrument(agent="benchmark", url=url)

    def begin(self, api, streamed, base_url, traffic):
        client = (anthropic.Anthropic if api == "messages" else openai.OpenAI)(api_key="fake", base_url=base_url)
        if self.watched == "client":
            client = instrument(client, agent="benchmark", url=self.url)
        self.create = (client.chat.completions if api == "completions" else getattr(client, api)).create
        self.streamed = streamed
        self.requests = itertools.cycle(
            traffic["request"] | {traffic["history_key"]: messages[:length], "stream": streamed}
            for messages in traffic["conversations"]
            for length in traffic["lengths"]
        )
        gc.freeze()  # Otherwise one full collection of the benchmark's own data decides a round.

    def call(self, times):
        """The wall seconds of each call."""
        seconds = []
        for request in itertools.islice(self.requests, times):
            began = time.perf_counter()
            answer = self.create(**request)
            if self.streamed:
                list(answer)
            seconds.append(time.perf_counter() - began)
        return seconds

    def cpu(self):
        """The seconds that all threads have used, once everything is sent."""
        flush(60)
        return time.process_time()

    def memory(self):
        return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    def counts(self):
        return stats()


class PythonAgent:
    def __init__(self, watched, url):
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=self.obey, args=(theirs, watched, url), daemon=True)
        self.process.start()

    @staticmethod
    def obey(pipe, watched, url):
        # Whether glibc returns a request's pages after each call is chance, and moves a process's CPU time by 3%.
        for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 32 << 20)
        commands = Commands(watched, url)
        for name, *arguments in iter(pipe.recv, None):
            pipe.send(getattr(commands, name)(*arguments))

    def ask(self, *command):
        self.pipe.send(command)
        return self.pipe.recv()

    def close(self):
        self.pipe.send(None)
        self.process.join()


class NodeAgent:
    def __init__(self, watched, url):
        script = Path(__file__).with_name("exporter_overhead.mjs")
        command = ["node", "--expose-gc", script, f"{NODE_MODULES}/", PROJECT / "exporter-js", url, watched or ""]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    @staticmethod
    def build():
        subprocess.run([NODE_MODULES / ".bin/tsc", "--project", PROJECT / "exporter-js", "--noCheck"], check=True)

    def ask(self, *command):
        print(json.dumps(command), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def close(self):
        self.process.communicate()
