"""A real Spark master with two workers, all on loopback."""

import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pyspark
import pytest
from msgspec.structs import replace

from tests.experiments.traffic import delegating, trial
from tests.support.command import json_of, toolpin
from tests.support.eventful import PINS, Eventful
from tests.support.scripted import START, Script
from tests.support.server import wait_for
from toolpin.run import pipeline
from toolpin.run.journals import Journals
from toolpin.settings import Settings
from toolpin_analysis.crowd import counts_suffice
from toolpin_collector.batch import Batch
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store.parquet import write_export
from toolpin_collector.store.shortcuts import Shortcuts

HOME = Path(pyspark.__file__).parent
ON_LOOPBACK = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost", "SPARK_HOME": str(HOME)}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@pytest.fixture
def master(tmp_path, program):
    program("java")
    with ExitStack() as running:

        def start(name, role, *arguments, ready):
            log = tmp_path / f"{name}.log"
            command = [HOME / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1"]
            process = subprocess.Popen(
                [*command, "--webui-port", free_port(), *arguments],
                env=os.environ | ON_LOOPBACK | {"PYSPARK_PYTHON": sys.executable},
                stdout=running.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            running.callback(process.wait)
            running.callback(os.killpg, process.pid, signal.SIGKILL)
            return lambda: ready in log.read_text()

        port = free_port()
        address = f"spark://127.0.0.1:{port}"
        wait_for(start("master", "master.Master", "--port", port, ready="ALIVE"), 300)
        limits = ("--cores", "1", "--memory", "1g", "--work-dir")
        workers = [
            start(n, "worker.Worker", *limits, tmp_path / n, address, ready="Successfully registered") for n in "12"
        ]
        wait_for(lambda: all(registered() for registered in workers), 300)
        yield address


def test_spark_gives_the_same_result_as_duckdb(master, two_collectors, comparable, tmp_path):
    folder, expected = two_collectors
    arguments = ("recommend", "--parquet", "a", "b", "--since", "2020-01-01", "--spark", master, "--json")
    assert comparable(json_of(toolpin(folder, *arguments, **ON_LOOPBACK))) == expected
    for worker in "12":
        assert "Finished task" in "".join(log.read_text() for log in (tmp_path / worker).rglob("stderr"))


def test_spark_counts_a_crowd_and_samples_a_large_agent_as_one_machine_does(tmp_path, program, monkeypatch):
    program("java")
    for name, value in ON_LOOPBACK.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(pipeline, "_shortcuts", lambda policy: Shortcuts(partial(counts_suffice, policy), 300, 600, 3))
    large = Script({f"tool_{n}": 900 for n in range(30)})
    for number in range(1500):
        large.session(*([f"tool_{step}"] for step in range(2 + number % 3)))
    small = [
        replace(record, id=f"small {record.id}", agent=f"small-{number % 5}")
        for number, record in enumerate(large.records[:40])
    ]
    with pipeline.temporary_store() as store:
        store.writer.write(Batch(records=large.records + small, catalogs=large.catalogs))
        write_export(store.database, {}, tmp_path)
        period = datetime.fromtimestamp(START, UTC), datetime.fromtimestamp(large.records[-1].start + 1, UTC)
        alone, spread = (
            pipeline.analyze_store(store, Settings(parquet=[tmp_path], spark=master), *period).agents
            for master in (None, "local[1]")
        )
    last_reasons = Counter(agent.lead.verdict.reasons[-1].code for agent in alone)
    assert last_reasons == {"sampled": 1, "counts_only": 5}
    assert spread == alone


@pytest.mark.parametrize("most_rows", [300, 100_000], ids=["sampled", "whole"])
def test_spark_charges_an_arm_for_its_subagents_as_one_machine_does(tmp_path, program, monkeypatch, most_rows):
    program("java")
    for name, value in ON_LOOPBACK.items():
        monkeypatch.setenv(name, value)
    sizes = (most_rows, most_rows, 3)
    monkeypatch.setattr(pipeline, "_shortcuts", lambda policy: Shortcuts(partial(counts_suffice, policy), *sizes))
    with pipeline.temporary_store() as store:
        pipeline.write_batches(store.writer.write, read_entries(delegating(trial("e", 140)), ReadOptions()))
        write_export(store.database, {}, tmp_path)
        period = datetime.fromtimestamp(START, UTC), datetime.now(UTC)
        alone, spread = (
            pipeline.analyze_store(store, Settings(parquet=[tmp_path], spark=master), *period)
            for master in (None, "local[1]")
        )
    (found,) = spread.named("desk")[0].experiments
    assert found.status == "worse" and found.measure("cost_usd").difference.low > 0
    assert spread.agents == alone.agents


def test_spark_finds_and_remembers_the_changes_that_one_machine_does(tmp_path, program, monkeypatch):
    program("java")
    for name, value in ON_LOOPBACK.items():
        monkeypatch.setenv(name, value)
    log = Eventful(a_day=4, tail=0.2, days_ago=50, release="v1").days(15).days(25, pins=PINS).days(9, release="v2")
    with pipeline.temporary_store() as store:
        pipeline.write_batches(store.writer.write, read_entries(log.entries, ReadOptions()))
        write_export(store.database, {}, tmp_path)

    def remembered(master):
        with pipeline.temporary_store() as store:
            settings = Settings(parquet=[tmp_path], spark=master)
            (agent,) = pipeline.analyze_store(store, settings, journals=Journals(store.changes), remember=True).agents
            return agent.changes, agent.saved_usd, Journals(store.changes).all()["desk"].facts

    alone = remembered(None)
    assert [change.kind for change in alone[0]] == ["release", "setup"]
    assert remembered("local[1]") == alone
