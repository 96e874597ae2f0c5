"""Handing out traffic one agent at a time, from the store or from exports."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from toolpin_collector.errors import UserError
from toolpin_collector.places import Projects
from toolpin_collector.plausible import START
from toolpin_collector.records import Definition
from toolpin_collector.rows import Crowd, Outline, Traffic
from toolpin_collector.store.arrivals import Arrivals, read_arrivals
from toolpin_collector.store.arrow import as_table, fetch
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.store.delegated import families, with_delegated, with_subagents
from toolpin_collector.store.export_files import TABLES, exported_files
from toolpin_collector.store.failures import DatabaseError, cause_of
from toolpin_collector.store.groups import fetch_groups, split_by_owner
from toolpin_collector.store.lookups import find_definition, rows_of_session
from toolpin_collector.store.ownership import CONTESTED, owned
from toolpin_collector.store.parts import in_parts
from toolpin_collector.store.projects import read_projects, under_project_names
from toolpin_collector.store.shortcuts import OUTLINES, Shortcuts
from toolpin_collector.store.tool_lists import ToolLists, listed_servers, with_tool_lists
from toolpin_collector.store.versions import Versions, read_versions

_Agent = dict[str, Any]  # a row of _AGENTS
_ROWS_A_FETCH, _ROWS_A_LEAN_FETCH = 100_000, 40_000  # of agents that are fetched together
_ROWS_A_CROWD = 4000  # each agent's counts pass over all of them
_VIEWS = {
    "records": "stored_traffic",
    "catalogs": "all_catalogs",
    "definitions": "all_definitions",
    "listings": "all_listings",
}
_AGENTS = """
    SELECT owner, count(*) AS size, hash(sum(hash(digest, imported, agent))) AS version, max(imported) AS last,
        bool_or(len(searches) > 0 OR list_bool_or([o.found IS NOT NULL FOR o IN outcomes]) IS TRUE) AS searches
    FROM ({owned}) GROUP BY owner HAVING bool_or(kind = 'request') ORDER BY searches DESC, owner
"""


class Extent(NamedTuple):
    """How many rows there are, and the times of the first and last in epoch seconds."""

    first: float
    last: float
    rows: int
    agents: int


class Reader:
    """With `exports`, it reads those folders in place of the store's own tables. `lean` trades time for memory."""

    def __init__(
        self, database: Database, exports: Sequence[Path] = (), lean: bool = False, shortcuts: Shortcuts | None = None
    ) -> None:
        self._database, self._exports, self.lean, self.shortcuts = database, exports, lean, shortcuts

    def traffic(
        self,
        since: float = 0,
        until: float | None = None,
        agent: str | None = None,
        among: Container[str] | None = None,
    ) -> Iterator[Traffic]:
        """Agents that search come first, by name. They also come before an `agent` that does not."""
        rows = owned(since, until)
        with self._snapshot() as connection, as_table(connection, "contested", fetch(connection, CONTESTED)):
            agents, family = _agents(connection, rows)
            crowd = self._crowd(connection, rows, agents) - {agent}
            agents = [each for each in agents if among is None or each["owner"] in among]
            if agent is not None:
                named = [each for each in agents if each["owner"] == agent]
                agents = [each for each in agents if named and each["searches"] > named[0]["searches"]] + named
            servers = listed_servers(connection)
            with as_table(connection, "families", family) if len(family) else nullcontext():
                alone = [a for a in agents if a["owner"] not in crowd]
                yield from self._one_by_one(connection, with_delegated(rows) if len(family) else rows, alone, servers)
            if agent is None:
                yield from _in_crowds(connection, rows, [a for a in agents if a["owner"] in crowd], servers)

    def _one_by_one(
        self, connection: Connection, rows: str, agents: list[_Agent], servers: dict[str, str]
    ) -> Iterator[Traffic]:
        most_rows = self.shortcuts.most_rows if self.shortcuts else math.inf
        # An agent that must be cut has to be alone in its group, however small the limit is.
        groups = list(_in_groups(agents, min(_ROWS_A_LEAN_FETCH if self.lean else _ROWS_A_FETCH, most_rows)))
        uncut = fetch_groups(connection, rows, [_names(group) for group in groups if group[0]["size"] <= most_rows])
        for group in groups:
            names = _names(group)
            if self.shortcuts and group[0]["size"] > most_rows:
                as_traffic = partial(with_tool_lists, connection, names[0], servers=servers)
                with in_parts(connection, rows, names[0], self.shortcuts.sample_rows) as parts:
                    yield parts.sample(as_traffic, group[0]["searches"], group[0]["last"])
                continue
            fetched = next(uncut)
            if len(groups) > 1:  # The rest wait on disk, and the analysis needs the memory more.
                self._database.shed_cache()
                pa.default_memory_pool().release_unused()
            lists, by_owner = ToolLists(connection, fetched, servers), split_by_owner(fetched)
            del fetched
            yield from (lists.traffic(name, by_owner.pop(name)) for name in names)
            del lists

    def _crowd(self, connection: Connection, rows: str, agents: list[_Agent]) -> set[str]:
        def outlines(names: list[str]) -> list[Outline]:
            query = OUTLINES.format(rows=f"FROM ({rows}) WHERE owner IN (SELECT unnest($names))")
            return [Outline(**each) for each in fetch(connection, query, names=names).to_pylist()]

        sizes = {each["owner"]: each["size"] for each in agents}
        return self.shortcuts.crowd(sizes, outlines) if self.shortcuts else set()

    def pooled(self, since: float, until: float | None, agents: Sequence[str]) -> Iterator[Traffic]:
        """The traffic of these agents as that of the first, in parts if it is very large. It lacks `delegated` rows."""
        rows = f"SELECT r.* REPLACE (m.pool AS owner) FROM ({owned(since, until)}) r JOIN pool_members m USING (owner)"
        with (
            self._snapshot() as connection,
            as_table(connection, "contested", fetch(connection, CONTESTED)),
            as_table(connection, "pool_members", pa.table({"owner": agents, "pool": [agents[0]] * len(agents)})),
        ):
            yield from self._one_by_one(connection, rows, _agents(connection, rows)[0], listed_servers(connection))

    def session(self, key: int) -> list[Traffic]:
        """For each agent, the rows that may belong to the session with this key."""
        with self._snapshot() as connection, as_table(connection, "near", rows_of_session(connection, key)):
            fetch(connection, "CREATE OR REPLACE TEMP VIEW traffic AS FROM near")
            with as_table(connection, "contested", fetch(connection, CONTESTED)):
                rows = fetch(connection, owned(0, None))
            owners = rows.filter(pc.equal(rows["kind"], "request"))["owner"].unique().to_pylist()
            lists, by_owner = ToolLists(connection, rows, listed_servers(connection)), split_by_owner(rows)
            return [lists.traffic(name, by_owner[name]) for name in owners]

    def definition(self, agent: str, wanted: str) -> Definition | None:
        with self._snapshot() as connection:
            return find_definition(connection, agent, wanted)

    def versions(self, since: float) -> Versions:
        with self._snapshot() as connection, as_table(connection, "contested", fetch(connection, CONTESTED)):
            agents, _ = _agents(connection, owned(since, None))
            return read_versions(connection, agents, self._crowd(connection, owned(since, None), agents))

    def uncrowded(self) -> "Reader":
        """A reader that gives each agent by itself, however small. A very large one still comes in parts."""
        shortcuts = self.shortcuts and self.shortcuts._replace(counts_suffice=lambda _: False)
        return Reader(self._database, self._exports, self.lean, shortcuts)

    def projects(self) -> Projects:
        with self._snapshot() as connection:
            return read_projects(connection)

    def extent(self) -> Extent | None:
        times = f"SELECT coalesce({START}, imported) AS t, agent FROM traffic WHERE kind <> 'outcome'"
        query = (
            f"SELECT min(t) AS first, max(t) AS last, count(*) AS rows, count(DISTINCT agent) AS agents FROM ({times})"
        )
        with self._snapshot() as connection:
            extent = Extent(**fetch(connection, query).to_pylist()[0])
        return extent if extent.rows else None

    def arrivals(self, marks: Mapping[str, float]) -> dict[str, Arrivals]:
        with self._snapshot() as connection:
            return read_arrivals(connection, marks)

    def latest(self) -> float | None:
        """About when the traffic ends: nineteen in twenty requests began by then, so no stray time moves it."""
        query = f"SELECT quantile_disc({START}, 0.95) AS latest FROM traffic WHERE kind = 'request'"
        with self._snapshot() as connection:
            latest: float | None = fetch(connection, query)["latest"][0].as_py()
        return latest

    def last_seen_before(self, moment: float) -> dict[str, float]:
        """The time of the last request of each agent that has had none since, the latest first."""
        query = f"""
            SELECT agent, max(coalesce({START}, imported)) AS last FROM traffic WHERE kind = 'request'
            GROUP BY agent HAVING last < $moment ORDER BY last DESC, agent
        """
        with self._snapshot() as connection:
            return dict(zip(*fetch(connection, query, moment=moment).to_pydict().values(), strict=True))

    def models(self) -> list[str]:
        """Every model's id, with those that ran only a pass of a request."""
        query = """
            SELECT DISTINCT unnest(list_append([each.model FOR each IN coalesce(passes, [])], model)) AS model
            FROM stored_traffic
        """
        with self._snapshot() as connection:
            return list(filter(None, fetch(connection, query)["model"].to_pylist()))

    def last_sent(self) -> dict[str, float]:
        """The time of the latest record under each name that a sender gave."""
        query = f"SELECT agent, max(least({START}, imported)) FROM stored_traffic GROUP BY agent"
        with self._snapshot() as connection:
            return dict(zip(*fetch(connection, query).to_pydict().values(), strict=True))

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        files = exported_files(self._exports) if self._exports else {}
        try:
            with self._database.transaction() as connection:
                for table in TABLES:
                    fetch(connection, f"CREATE TEMP VIEW {_VIEWS[table]} AS {_source(table, files.get(table))}")
                with under_project_names(connection):
                    yield connection
        except DatabaseError as error:
            if not files:
                raise
            raise UserError(f"Cannot read an export ({cause_of(error)}): remove or replace that file.") from error


def _agents(connection: Connection, rows: str) -> tuple[list[_Agent], pa.Table]:
    """With their `families`. An agent is read with its subagents' rows, so its size and version cover those too."""
    own = {each["owner"]: each for each in fetch(connection, _AGENTS.format(owned=rows)).to_pylist()}
    family = families(own)
    sizes = with_subagents({name: each["size"] for name, each in own.items()}, family)
    agents = {name: each | {"size": sizes[name]} for name, each in own.items()}
    for pair in family.to_pylist():
        agents[pair["parent"]]["version"] ^= own[pair["subagent"]]["version"]
    return list(agents.values()), family


def _source(table: str, files: list[str] | None) -> str:
    if files is None:
        return f"FROM {table}"
    # The store's own empty table supplies any column that an older export lacks.
    empty = f"(FROM {table} LIMIT 0)"
    quoted = ", ".join("'" + file.replace("'", "''") + "'" for file in files)
    parquet = f"FROM read_parquet([{quoted}], union_by_name = true, hive_partitioning = false)"
    return f"{empty} UNION ALL BY NAME {parquet}" if files else empty


def _in_groups(agents: list[_Agent], most_rows: float) -> Iterator[list[_Agent]]:
    group: list[_Agent] = []
    rows = 0
    for each in agents:
        if group and rows + each["size"] > most_rows:
            yield group
            group, rows = [], 0
        group.append(each)
        rows += each["size"]
    if group:
        yield group


def _names(agents: list[_Agent]) -> list[str]:
    return [each["owner"] for each in agents]


def _in_crowds(connection: Connection, rows: str, agents: list[_Agent], servers: dict[str, str]) -> Iterator[Crowd]:
    for fetched in fetch_groups(connection, rows, [*map(_names, _in_groups(agents, _ROWS_A_CROWD))]):
        own = fetched.set_column(fetched.schema.get_field_index("agent"), "agent", fetched["owner"])
        yield Crowd(**vars(with_tool_lists(connection, "", own.drop_columns("owner"), servers)))
