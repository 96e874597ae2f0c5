"""A subagent's requests are part of its parent's sessions. The SQL here runs in DuckDB and in Spark."""

from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from toolpin_collector.rows import ROW_SCHEMA

# The prefix of `kind` keeps these rows out of every count of the parent's own requests.
DELEGATED = "delegated "
_COLUMNS = ", ".join(f"r.{name}" for name in ROW_SCHEMA.names)
_AS_DELEGATED = ", ".join(
    {"agent": "r.owner AS agent", "kind": f"concat('{DELEGATED}', r.kind) AS kind"}.get(name, f"r.{name}")
    for name in ROW_SCHEMA.names
)


def families(agents: Iterable[str]) -> pa.Table:
    """Each `subagent` with each agent above it: `desk/search` works for `desk`, if there is such an agent."""
    known = set(agents)
    pairs = [(name, name[:end]) for name in sorted(known) for end, mark in enumerate(name) if mark == "/"]
    return pa.Table.from_pylist([{"subagent": name, "parent": parent} for name, parent in pairs if parent in known])


def with_subagents(sizes: Mapping[str, int], family: pa.Table) -> dict[str, int]:
    """An agent is read with its subagents' rows, so its size covers those too."""
    whole = dict(sizes)
    for pair in family.to_pylist():
        whole[pair["parent"]] += sizes[pair["subagent"]]
    return whole


def with_delegated(owned: str) -> str:
    """The rows of `owned`, and those of each subagent again with its parent as `owner`. It needs a table `families`."""
    return f"""
        SELECT {_COLUMNS}, r.owner FROM ({owned}) r
        UNION ALL SELECT {_AS_DELEGATED}, f.parent FROM ({owned}) r
        JOIN families f ON r.owner = f.subagent WHERE r.kind <> 'outcome'
    """


def split_delegated(rows: pa.Table) -> tuple[pa.Table, pa.Table | None]:
    """An agent's own rows, and those of its subagents as they are stored."""
    is_delegated = pc.starts_with(rows["kind"], DELEGATED)
    if not pc.any(is_delegated).as_py():
        return rows, None
    theirs = rows.filter(is_delegated)
    kind = pc.utf8_slice_codeunits(theirs["kind"], len(DELEGATED))
    return rows.filter(pc.invert(is_delegated)), theirs.set_column(rows.schema.get_field_index("kind"), "kind", kind)
