"""The result as CSV: the rows of the fleet's table, with their figures."""

import csv
from typing import TextIO

from toolpin.views.subjects import Subject, fleet_rows
from toolpin_analysis.model.advice import SetupFigures
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.result import Result

Cell = str | float | bool | None
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def write_csv(result: Result, file: TextIO) -> None:
    rows = [_row(subject, result.generated) for subject in fleet_rows(result.agents)]
    writer = csv.DictWriter(file, list(rows[0]) if rows else ["agent"], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({column: _inert(cell) for column, cell in row.items()} for row in rows)


def _row(subject: Subject, generated: bool) -> dict[str, Cell]:
    agent, cohort, verdict = subject.agent, subject.cohort, subject.cohort.verdict
    row: dict[str, Cell] = {
        "agent": agent.agent,
        "team": agent.team,
        "generated": generated,
        "sessions": agent.sessions,
        "requests": agent.requests,
        "current_strategy": verdict.current_strategy,
        "strategy": verdict.strategy,
        "change": verdict.change,
        "pins": ", ".join(verdict.pins),
        "servers": ", ".join(verdict.servers or ()),
        "summary": verdict.summary,
    }
    for field in ("cost_usd", "search_seconds", "context_tokens"):
        row |= _figure(f"weekly_saving_{field}", getattr(cohort.weekly_saving, field, None))
    for strategy in ("current", "load_all", "search", "pinned"):
        for field in SetupFigures.__struct_fields__:
            row |= _figure(f"{strategy}_{field}", getattr(getattr(cohort.strategies, strategy), field))
    return row | {"model": cohort.model, "environment": cohort.environment, "cohort_sessions": cohort.sessions}


def _figure(name: str, figure: Figure | None) -> dict[str, Cell]:
    parts = {"": "value", "_low": "low", "_high": "high", "_basis": "basis"}
    return {name + suffix: getattr(figure, part, None) for suffix, part in parts.items()}


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
