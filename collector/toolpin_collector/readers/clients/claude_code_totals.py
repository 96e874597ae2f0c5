"""The totals in Claude Code's `result` lines, each of which closes one prompt of a stream-json run."""

from collections.abc import Iterable

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.claude_code_lines import USAGE, Line
from toolpin_collector.readers.clients.claude_code_thread import ClaudeThread
from toolpin_collector.readers.clients.thread import add_or_reject
from toolpin_collector.readers.token_counts import DISAGREE
from toolpin_collector.readers.values import count_in, parse_raw
from toolpin_collector.readers.wire.usage import read_usage
from toolpin_collector.records import Record, content_id

_PROMPT_PARTS = ("uncached", "cache_read", "cache_write")


class ResultTotals:
    """Within one process, each `result` line's figures by model and its model time include the earlier lines'."""

    def __init__(self) -> None:
        self._output_so_far: dict[str, int] = {}
        self._seconds_so_far = 0.0

    def add(self, line: Line, main: ClaudeThread, subagents: Iterable[ClaudeThread], where: str, batch: Batch) -> None:
        """The line's `usage` is the main agent's, and its `modelUsage` is everyone's."""
        usage, models = USAGE.decode(line.usage or b"null"), _models(main)
        logged, main.responses = main.responses, []
        if not (usage and models and main.record):
            return
        by_model, seconds = self._since_last(line, usage.output_tokens or 0)
        if not (usage.output_tokens or by_model.get(models[-1])):
            return
        runs = [thread for thread in subagents if thread.responses]
        totals = main.new_record(content_id(["totals", main.record.id]), models[-1], kind="totals")
        read_usage(totals, usage)
        totals.start, totals.latency, totals.first_pass = main.last_time, seconds, None
        if _prompt([totals]) < _prompt(logged):
            _count_omitted(totals, logged, runs, by_model)
        if len(models) > 1:
            totals.uncached = totals.cache_read = totals.cache_write = totals.cache_write_long = None
            totals.passes = []
        add_or_reject(totals, where, batch)
        if len(models) == 1 and len(runs) == 1 and len(_models(runs[0])) == 1 and DISAGREE not in totals.gaps:
            _add_subagent(runs[0], totals, by_model, where, batch)
        for thread in runs:
            thread.responses = []

    def _since_last(self, line: Line, own_output: int) -> tuple[dict[str, int], float | None]:
        by_model = parse_raw(line.model_usage) or {}
        output = {model: count_in(counts, "outputTokens") or 0 for model, counts in by_model.items()}
        if not (own_output or output):
            return {}, None
        seconds = (line.duration_api_ms or 0) / 1000
        runs_on = sum(output.values()) >= sum(self._output_so_far.values()) + own_output
        output_before, seconds_before = (self._output_so_far, self._seconds_so_far) if runs_on else ({}, 0)
        self._output_so_far, self._seconds_so_far = output, seconds
        added = {model: count - output_before.get(model, 0) for model, count in output.items()}
        return added, round(seconds - seconds_before, 3) if seconds > seconds_before else None


def _count_omitted(totals: Record, logged: list[Record], runs: list[ClaudeThread], by_model: dict[str, int]) -> None:
    """A run that is stopped leaves its last request out of `usage`. Its output is then only in the figures by model."""
    for part in _PROMPT_PARTS:
        setattr(totals, part, sum(getattr(record, part) or 0 for record in logged))
    own = {record.model or "" for record in logged}
    if own <= by_model.keys() and all(own.isdisjoint(_models(run)) for run in runs):
        totals.output = max(totals.output or 0, sum(by_model[model] for model in own))
    else:
        totals.gaps = [DISAGREE]


def _add_subagent(run: ClaudeThread, main: Record, by_model: dict[str, int], where: str, batch: Batch) -> None:
    """The only subagent wrote what the main agent did not."""
    last = run.responses[-1]
    output = by_model.get(last.model or "", 0) - ((main.output or 0) if last.model == main.model else 0)
    if output > 0:
        fields = {"kind": "totals", "start": run.last_time, "output": output}
        add_or_reject(run.new_record(content_id(["totals", last.id]), last.model, **fields), where, batch)


def _models(thread: ClaudeThread) -> list[str]:
    return list(dict.fromkeys(record.model or "" for record in thread.responses))


def _prompt(records: list[Record]) -> int:
    return sum(getattr(record, part) or 0 for record in records for part in _PROMPT_PARTS)
