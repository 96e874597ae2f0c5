"""The answer to a query, as a table or as JSON."""

from collections import Counter
from datetime import datetime

import msgspec
import pyarrow as pa
from rich import box
from rich.table import Table

from toolpin.views.terminal.console import open_console, print_json, print_table, text
from toolpin_analysis import display

_MOST_ROWS = 1000
_WIDEST_CELL = 60


def print_rows(rows: pa.Table, as_json: bool) -> None:
    rows = rows.rename_columns(_distinct(rows.column_names))
    if as_json:
        # A sum of integers is a decimal in DuckDB, and would otherwise be written as a string.
        print_json(msgspec.Raw(msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode(rows.to_pylist())))
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for field in rows.schema:
        is_number = (
            pa.types.is_integer(field.type) or pa.types.is_floating(field.type) or pa.types.is_decimal(field.type)
        )
        table.add_column(
            text(field.name), justify="right" if is_number else "left", max_width=_WIDEST_CELL, overflow="fold"
        )
    for row in rows.slice(0, _MOST_ROWS).to_pylist():
        table.add_row(*(text("null", "dim") if value is None else text(_written(value)) for value in row.values()))
    console = open_console()
    # A wide answer runs past the window, because squeezing every column makes it unreadable.
    console.width = max(console.width, (_WIDEST_CELL + 3) * rows.num_columns)
    print_table(console, table)
    count = display.plural(len(rows), "row")
    console.print(
        text(f"The first {_MOST_ROWS:,} of {count}. Add --json for all." if len(rows) > _MOST_ROWS else count, "dim")
    )


def _distinct(names: list[str]) -> list[str]:
    """A join can give two columns one name, and a JSON object would keep only the last."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return distinct


def _written(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.6g}" if abs(value) < 1e6 else f"{value:.0f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case list():
            return ", ".join(map(_written, value))
    return str(value)
