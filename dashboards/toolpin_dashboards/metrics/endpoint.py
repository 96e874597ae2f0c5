"""Joins the three sources of metrics into one answer."""

import gzip
import time
from collections.abc import Iterable
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest

from toolpin_analysis.model.result import Result
from toolpin_collector.records import Record
from toolpin_dashboards.metrics.advice import AdviceText
from toolpin_dashboards.metrics.service import Health, service_families
from toolpin_dashboards.metrics.traffic import LiveTraffic


class Metrics:
    """Any thread may call any method."""

    def __init__(self, max_agents: int = 1000) -> None:
        self._advice_text = AdviceText(max_agents)
        self._traffic = LiveTraffic(max_agents)
        self._advice = b""
        self._started_at = time.time()
        self._reported_at: float | None = None

    def observe(self, new_requests: Iterable[Record]) -> None:
        """Takes the first sighting of each request, once it is stored."""
        self._traffic.observe(new_requests, time.time())

    def show(self, result: Result) -> None:
        """Takes each new analysis. It is written out here, once, because it is most of a scrape."""
        self._advice = self._advice_text.of(result).encode()
        self._traffic.search_tools = {agent.agent: agent.search.tools for agent in result.agents}

    def forget(self, agent: str) -> None:
        """Frees the live series of an agent that has given up its place."""
        self._traffic.forget(agent)

    def report_made(self, at: float) -> None:
        self._reported_at = at

    def scrape(self, health: Health, accept_encoding: str = "") -> tuple[bytes, dict[str, str]]:
        """The body and the headers of the answer."""
        service = _text(service_families(health, self._started_at, self._reported_at))
        body = service + self._traffic.text().encode() + self._advice
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4, "Vary": "Accept-Encoding"}
        if "gzip" in accept_encoding:
            return gzip.compress(body, compresslevel=1), headers | {"Content-Encoding": "gzip"}
        return body, headers


@dataclass(frozen=True)
class _Families:
    families: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return (family for family in self.families if family.samples)


def _text(families: Iterable[Metric]) -> bytes:
    return generate_latest(_Families(families))
