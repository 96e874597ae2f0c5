"""The totals of a Copilot CLI run, which `session.shutdown` gives by model and, in newer builds, by agent."""

from collections import Counter

from toolpin_collector.batch import Batch
from toolpin_collector.readers.clients.copilot_thread import CopilotThread
from toolpin_collector.readers.clients.thread import add_or_reject
from toolpin_collector.readers.format import Json
from toolpin_collector.readers.token_counts import Stated, set_counts
from toolpin_collector.readers.values import count_in
from toolpin_collector.records import content_id

_COUNTS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")


class RunTotals:
    """A resumed session shuts down again. Some builds then count on from the earlier totals, and some from zero."""

    def __init__(self) -> None:
        self._before: dict[tuple[str, str], Counter[str]] = {}

    def add(self, data: Json, threads: dict[str, CopilotThread], where: str, batch: Batch) -> None:
        by_agent = data.get("agentMetrics") or {}
        apart = bool(by_agent) and all(run in threads for run in by_agent)
        for run, metrics in by_agent.items() if apart else [("main", data)]:
            sharing = [threads[run]] if apart else list(threads.values())
            for model, figures in (metrics.get("modelMetrics") or {}).items():
                self._add_model(run, model, figures, sharing, where, batch)
        for thread in threads.values():
            thread.responses = []

    def _add_model(
        self, run: str, model: str, figures: Json, sharing: list[CopilotThread], where: str, batch: Batch
    ) -> None:
        """Input that several conversations share cannot be split, and goes to the first of them."""
        logged = [(thread, record) for thread in sharing for record in thread.responses if record.model == model]
        counts = self._added(run, model, figures, len(logged))
        owner = logged[0][0] if logged else sharing[0]
        itemised = any(thread.itemises for thread in sharing) and all(r.uncached is not None for _, r in logged)
        if itemised or not (counts["inputTokens"] and owner.record):
            return
        totals = owner.new_record(content_id(["totals", owner.record.id, model]), model, kind="totals")
        totals.start, totals.gaps = owner.record.start, ["defer_flag"]
        set_counts(totals, Stated(counts["inputTokens"], counts["cacheReadTokens"], counts["cacheWriteTokens"]))
        others = sum(record.output or 0 for thread, record in logged if thread is not owner)
        totals.output = max(counts["outputTokens"] - others, 0)
        add_or_reject(totals, where, batch)

    def _added(self, run: str, model: str, figures: Json, logged: int) -> Counter[str]:
        usage = figures.get("usage") or {}
        now = Counter({key: count_in(usage, key) or 0 for key in _COUNTS})
        now["requests"] = count_in(figures.get("requests") or {}, "count") or 0
        before, self._before[run, model] = self._before.get((run, model), Counter()), now
        counts_on = now["requests"] >= before["requests"] + logged and now >= before
        return now - before if counts_on else now
