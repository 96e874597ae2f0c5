"""The same analysis on a Spark cluster. Workers need toolpin installed and the exports' paths."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from toolpin.run.workers import Answer, Job, fleet_of
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_collector.errors import UserError
from toolpin_collector.places import Projects
from toolpin_collector.records import Catalog, Definition
from toolpin_collector.rows import ROW_SCHEMA, Crowd, Outline, Traffic
from toolpin_collector.store.delegated import families, split_delegated, with_delegated, with_subagents
from toolpin_collector.store.export_files import exported_files
from toolpin_collector.store.ownership import CONTESTED, owned
from toolpin_collector.store.parts import spooled_in_parts
from toolpin_collector.store.patches import read_catalogs
from toolpin_collector.store.projects import RENAMED, renames
from toolpin_collector.store.shortcuts import OUTLINES, Shortcuts

_References = tuple[dict[str, Catalog], dict[str, Definition], dict[str, Catalog]]  # the last by server
_SEARCHES = "size(searches) > 0 OR exists(outcomes, o -> o.found IS NOT NULL)"


def recommend_on_spark(
    master: str, exports: Sequence[Path], job: Job, projects: Projects, shortcuts: Shortcuts
) -> list[Answer]:
    files = exported_files(exports)
    if not files["records"]:
        return []
    with _session(master) as spark:
        from pyspark.sql.pandas.types import from_arrow_schema

        spark.read.schema(from_arrow_schema(ROW_SCHEMA)).parquet(*files["records"]).createOrReplaceTempView(
            "stored_traffic"
        )
        if len(names := renames(projects)):
            spark.createDataFrame(names).createOrReplaceTempView("renames")
        spark.sql(RENAMED if len(names) else "SELECT * FROM stored_traffic").createOrReplaceTempView("traffic")
        spark.sql(CONTESTED).cache().createOrReplaceTempView("contested")
        rows = spark.sql(own := owned(job.window.since or 0, job.window.until))
        shared = spark.sparkContext.broadcast(_references(files))
        searchers = [row.owner for row in rows.where(_SEARCHES).select("owner").distinct().collect()]
        sizes = _sizes(spark, own)
        if len(family := families(sizes)):
            spark.createDataFrame(family).createOrReplaceTempView("families")
            rows = spark.sql(with_delegated(own))
        sizes = with_subagents(sizes, family)
        crowd = shortcuts.crowd(sizes, partial(_outlines, spark, own)) - {job.agent}
        cut = {agent for agent, size in sizes.items() if size > shortcuts.most_rows}
        task = _Task(job, crowd, cut, set(searchers), shortcuts.sample_rows)
        rows = rows.where(rows.owner.isin(list(sizes)))  # The others have no request.
        first = _per_agent(rows.where(rows.owner.isin(searchers)), shared, task, ())
        others = rows.where(~rows.owner.isin(searchers))
        others = others if job.agent is None else others.where(others.owner.isin([job.agent, *job.related]))
        rest = _per_agent(others, shared, task, fleet_of(first))
    return first + rest


class _Task(NamedTuple):
    """It takes the shortcuts that one machine takes, so that both give one result."""

    job: Job
    crowd: set[str]
    cut: set[str]
    searchers: set[str]
    sample_rows: int

    def answers(self, agent: str, tables: Iterable[pa.Table], references: _References, fleet: Fleet) -> list[Answer]:
        """`tables` bring the agent's rows a few at a time. Those of a very large agent are never all in memory."""
        as_traffic = partial(_traffic, agent, references=references)
        if agent in self.cut:
            with spooled_in_parts(tables, agent, self.sample_rows) as parts:
                sample = parts.sample(as_traffic, agent in self.searchers, parts.last_import())
                wanted = sample.parts if self.job.wants(agent) else ()
                counts = [self.job.count(part, sample.last_import, sample.cut_sessions) for part in wanted]
            return self.job.answers(sample, fleet, counts)
        rows = pa.concat_tables(tables)
        if agent not in self.crowd:
            return self.job.answers(as_traffic(rows.drop_columns("owner")), fleet)
        own = rows.set_column(ROW_SCHEMA.get_field_index("agent"), "agent", rows["owner"])
        return self.job.answers(Crowd(**vars(as_traffic(own.drop_columns("owner")))), fleet)


def _sizes(spark: Any, rows: str) -> dict[str, int]:
    query = f"SELECT owner, count(*) AS size FROM ({rows}) GROUP BY owner HAVING bool_or(kind = 'request')"
    return {row.owner: row.size for row in spark.sql(query).collect()}


def _outlines(spark: Any, rows: str, names: list[str]) -> list[Outline]:
    wanted = set(names)
    return [Outline(**row.asDict()) for row in spark.sql(OUTLINES.format(rows=rows)).collect() if row.agent in wanted]


def _per_agent(rows: Any, shared: Any, task: _Task, fleet: Fleet) -> list[Answer]:
    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for agent, own in groupby(_by_owner(batches), itemgetter(0)):
            answers = task.answers(agent, map(itemgetter(1), own), shared.value, fleet)
            yield pa.record_batch({"json": pa.array(map(msgspec.json.encode, answers), pa.binary())})

    # Spark sorts on disk and hands over small batches. In order of time, each part of an agent is found quickly.
    in_order = rows.repartition("owner").sortWithinPartitions("owner", "start")
    found = in_order.mapInArrow(run, "json binary").collect()
    return [msgspec.json.decode(row.json, type=Answer) for row in found]


def _by_owner(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, pa.Table]]:
    schema = ROW_SCHEMA.append(pa.field("owner", pa.string()))
    for batch in batches:
        rows = pa.table(batch).select(schema.names).cast(schema)
        for agent in rows["owner"].unique().to_pylist():
            yield agent, rows.filter(pc.equal(rows["owner"], agent))


def _traffic(agent: str, rows: pa.Table, references: _References) -> Traffic:
    """An agent gets only its own tool lists, as from the store. Another's would lend it their spelling of a name."""
    catalogs, definitions, listings = references
    wanted = {*rows["catalog"].unique().to_pylist(), *rows["supplied"].unique().to_pylist()}
    wanted |= {listing.id for listing in listings.values()}
    own, delegated = split_delegated(rows)
    named = {key: catalogs[key] for key in sorted(wanted & catalogs.keys())}
    return Traffic(agent, own, named, definitions, listings, delegated=delegated)


def _references(files: dict[str, list[str]]) -> _References:
    def rows(table: str) -> list[dict[str, Any]]:
        return [row for file in files[table] for row in pq.ParquetFile(file).read().to_pylist()]

    catalogs, definitions = read_catalogs(rows("catalogs"))
    definitions |= {row["id"]: msgspec.json.decode(row["body"], type=Definition) for row in rows("definitions")}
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
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        with builder.getOrCreate() as spark:
            yield spark
    except (Py4JError, PySparkException) as error:
        cause = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("\t", " "))][-1]
        raise UserError(
            f"Spark at {master} failed ({cause}): check the master, and that workers have toolpin."
        ) from error
