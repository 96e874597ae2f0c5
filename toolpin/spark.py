"""The same analysis on a Spark cluster, one task an agent. Workers need toolpin installed and the exports' paths."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from toolpin_analysis.fleet import Fleet, SearchRecord
from toolpin_analysis.habits import search_record
from toolpin_analysis.link import link, may_hold_searches
from toolpin_analysis.policy import Policy
from toolpin_analysis.recommend import Window, recommend
from toolpin_analysis.result import AgentResult
from toolpin_collector.errors import UserError
from toolpin_collector.records import Catalog, Definition
from toolpin_collector.rows import ROW_SCHEMA, Traffic
from toolpin_collector.store.ownership import CONTESTED, owned
from toolpin_collector.store.parquet import exported_files

_Answer = TypeVar("_Answer")
_SEARCHES = "size(searches) > 0 OR exists(outcomes, o -> o.found IS NOT NULL)"


def recommend_on_spark(
    master: str,
    exports: Sequence[Path],
    policy: Policy,
    window: Window,
    agent: str | None,
    earlier: dict[str, AgentResult],
) -> list[AgentResult]:
    files = exported_files(exports)
    if not files["records"]:
        return []
    # Only the policy's own fields travel: the settings around it hold tokens.
    policy = Policy(**{name: getattr(policy, name) for name in Policy.model_fields})
    with _session(master) as spark:
        from pyspark.sql.pandas.types import from_arrow_schema

        spark.read.schema(from_arrow_schema(ROW_SCHEMA)).parquet(*files["records"]).createOrReplaceTempView("traffic")
        spark.sql(CONTESTED).cache().createOrReplaceTempView("contested")
        rows = spark.sql(owned(window.since or 0, window.until))
        shared = spark.sparkContext.broadcast(_references(files))
        searching = rows.join(rows.where(_SEARCHES).select("owner").distinct(), "owner")
        fleet: Fleet = tuple(_per_agent(searching, shared, lambda traffic: search_record(link(traffic)), SearchRecord))

        def advise(traffic: Traffic) -> AgentResult:
            peers = () if may_hold_searches(traffic) else fleet
            return recommend(link(traffic), policy, peers, earlier.get(traffic.agent), window)

        return _per_agent(rows if agent is None else rows.where(rows.owner == agent), shared, advise, AgentResult)


def _per_agent(rows: Any, shared: Any, work: Callable[[Traffic], _Answer], shape: type[_Answer]) -> list[_Answer]:
    def task(group: pa.Table) -> pa.Table:
        agent = group["owner"][0].as_py()
        traffic = Traffic(agent, group.select(ROW_SCHEMA.names).cast(ROW_SCHEMA), *shared.value)
        answers = [msgspec.json.encode(work(traffic))] if "request" in group["kind"].unique().to_pylist() else []
        return pa.table(
            {"agent": pa.array([agent] * len(answers), pa.string()), "json": pa.array(answers, pa.binary())}
        )

    answers = rows.groupBy("owner").applyInArrow(task, "agent string, json binary").collect()
    return [msgspec.json.decode(answer.json, type=shape) for answer in sorted(answers, key=lambda answer: answer.agent)]


def _references(files: dict[str, list[str]]) -> tuple[dict[str, Catalog], dict[str, Definition], dict[str, Catalog]]:
    def rows(table: str) -> list[dict[str, Any]]:
        return [row for file in files[table] for row in pq.ParquetFile(file).read().to_pylist()]

    catalogs = {row["id"]: msgspec.json.decode(row["body"], type=Catalog) for row in rows("catalogs")}
    definitions = {row["id"]: msgspec.json.decode(row["body"], type=Definition) for row in rows("definitions")}
    listed = sorted(rows("listings"), key=lambda row: (row["imported"], row["catalog"]))
    return (
        catalogs,
        definitions,
        {row["server"]: catalogs[row["catalog"]] for row in listed if row["catalog"] in catalogs},
    )


@contextmanager
def _session(master: str) -> Iterator[Any]:
    try:
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError:
        raise UserError("--spark needs Java 17 and the optional extra: pip install 'toolpin[spark]'.") from None
    builder = SparkSession.builder.master(master).appName("toolpin").config("spark.ui.enabled", "false")
    builder = builder.config("spark.ui.showConsoleProgress", "false").config("spark.log.level", "ERROR")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        with builder.getOrCreate() as spark:
            yield spark
    except (Py4JError, PySparkException) as error:
        cause = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("\t", " "))][-1]
        raise UserError(
            f"Spark at {master} failed ({cause}): check the master, and that workers have toolpin."
        ) from error
