"""The setups that a cohort has or could have, named and set side by side."""

from typing import NamedTuple

from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.configs.pinned import Pinned
from toolpin_analysis.model.advice import SetupFigures
from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.result import CohortResult

STRATEGY_WORDS: dict[Strategy, str] = {"search": "tool search", "load_all": "load all tools", "unknown": "unknown"}
_BY_TASK = "search with pins by task"
FIGURE_COLUMNS = (
    ("first_prompt_tokens", "Tokens in the first prompt", display.tokens),
    ("definition_tokens", "Definition tokens per request", display.tokens),
    ("cost_usd", "Cost per session", display.usd),
    ("searches", "Searches per session", display.count),
    ("search_seconds", "Search time per session", display.seconds),
)


class Option(NamedTuple):
    """One row of the strategies side by side."""

    label: str
    figures: SetupFigures
    now: bool = False
    advised: bool = False

    @property
    def title(self) -> str:
        role = "Now" if self.now else "Advised" if self.advised else None
        return f"{role}: {self.label}" if role else self.label.capitalize()


def current_setup(cohort: CohortResult) -> str:
    strategy = cohort.verdict.current_strategy
    if cohort.verdict.current_task_pins:
        return _BY_TASK
    return pinned.in_use(cohort).as_setup if strategy == "search" else STRATEGY_WORDS[strategy]


def options(cohort: CohortResult) -> list[Option]:
    verdict, strategies = cohort.verdict, cohort.strategies
    switch = verdict.strategy if verdict.change and not verdict.namespaces else None
    by_tool = switch == "search" and verdict.servers is None
    has_pins = bool(verdict.pins or verdict.task_pins)
    rows = [
        Option(current_setup(cohort), strategies.current, now=True),
        Option("load all tools", strategies.load_all, advised=switch == "load_all"),
        Option("search with no pins", strategies.search, advised=by_tool and not has_pins),
    ]
    if cohort.state == "shared":  # its pins are the other agent's, and its other figures are not for those
        return _without_repeats(rows)
    if has_pins and strategies.pinned != strategies.servers:
        label = _BY_TASK if verdict.task_pins else Pinned(tuple(verdict.pins)).as_setup
        if verdict.servers is not None:
            label += ", each on its own"
        rows.append(Option(label, strategies.pinned, advised=by_tool))
    if strategies.servers is not None:
        rows.append(Option(pinned.best(cohort).as_setup, strategies.servers, advised=switch == "search"))
    if strategies.namespaces is not None:
        label = f"{_BY_TASK if verdict.task_pins else pinned.best(cohort).as_setup}, and namespaces"
        rows.append(Option(label, strategies.namespaces, advised=bool(verdict.namespaces)))
    return _without_repeats(rows)


def _without_repeats(rows: list[Option]) -> list[Option]:
    kept: list[Option] = []
    for row in sorted(rows, key=lambda row: (not row.now, not row.advised)):
        if row.advised or all((row.label, row.figures) != (other.label, other.figures) for other in kept):
            kept.append(row)
    return kept


def known_columns(setups: list[SetupFigures]) -> list[tuple[str, str, display.Unit]]:
    return [column for column in FIGURE_COLUMNS if any(getattr(setup, column[0]) for setup in setups)]


def has_curve(cohort: CohortResult) -> bool:
    """A curve is worth showing if pins change the wait, and both of its axes are known."""
    search, waits = cohort.strategies.search, {point.search_seconds for point in cohort.curve}
    return len(waits) > 1 and search.search_seconds is not None and search.definition_tokens is not None


def advised_figures(cohort: CohortResult) -> SetupFigures | None:
    return next((option.figures for option in options(cohort) if option.advised), None)
