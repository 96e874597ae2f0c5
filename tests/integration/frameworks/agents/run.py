"""Runs an agent in the frameworks' own environment. Imports are slow, so one process takes many jobs.

Each line of standard input is a `Job` as JSON. Each gets a line of output: the answers, or the error.
"""

import importlib
import json
import sys
import traceback
from dataclasses import dataclass, field
from types import ModuleType

from loop import make_default
from toolbox import DEFINITIONS, FUNCTIONS, QUESTION

import toolpin_exporter


@dataclass
class Job:
    framework: str
    api: str = "messages"  # or responses, chat, converse
    stream: bool = False
    asynchronous: bool = False
    search: str | None = "hosted"  # by the framework's own switch, with every tool deferred; or client
    sessions: list[str] = field(default_factory=lambda: ["ticket-0"])
    instrument: dict | None = None  # its keywords; with none, the exporter is off
    snippet: str | None = None  # the output of `toolpin config`
    tool_choice: str | None = None
    recipe: str | None = None  # code to run in place of the agent
    instrumentors: list[str] = field(default_factory=list)  # of OpenTelemetry, as module:class


def run(job):
    toolpin_exporter.uninstrument()
    make_default()
    advice = None
    if job.snippet is not None:
        advice = sys.modules["advice"] = ModuleType("advice")
        exec(job.snippet, vars(advice))
    agent = importlib.import_module(f"with_{job.framework.replace('-', '_')}")
    if job.instrument is not None:
        toolpin_exporter.instrument(**job.instrument)
    instrumentors = [_load(name)() for name in job.instrumentors]
    for instrumentor in instrumentors:
        instrumentor.instrument()
    try:
        if job.recipe:
            given = {"functions": FUNCTIONS, "definitions": DEFINITIONS, "question": QUESTION}
            return [exec(job.recipe, {**given, "ticket_id": session}) for session in job.sessions]
        ask = agent.build(job, advice)
        return [ask(session) for session in job.sessions]
    finally:
        for instrumentor in instrumentors:
            instrumentor.uninstrument()
        assert toolpin_exporter.flush(60)


def _load(name):
    module, _, member = name.partition(":")
    return getattr(importlib.import_module(module), member)


def main(after_each=lambda: None):
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        try:
            reply = {"answers": run(Job(**json.loads(line)))}
            after_each()
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
