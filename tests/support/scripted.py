"""Sessions written out by hand, with tools whose token counts are given, so that results can be worked out on paper."""

from toolpin_analysis.counts.pace import Window
from toolpin_analysis.link import link
from toolpin_analysis.model.document import entry_of
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.recommend import recommend
from toolpin_analysis.replay.forecast import forecast_for
from toolpin_collector.records import Call, Catalog, Entry, Record, Search
from toolpin_collector.rows import Traffic, to_rows

START = 1_790_000_000.0
SEARCH_TEXT = 100


class Script:
    """`tools` maps names to tokens. With `pins` given, the other tools are deferred behind a client-side search."""

    def __init__(self, tools, pins=None, search_tool=200, server=None, **defaults):
        self.tools, self.records, self.catalogs, self.sessions = tools, [], {}, 0
        self.defaults = {"model": "claude-sonnet-4-6", "provider": "anthropic", "api": "messages", **defaults}
        self._search_tool, self._server = search_tool, server or (lambda name: None)
        self.set_up(pins)

    def set_up(self, pins):
        unit = "tool" if self.defaults.get("host", "api") == "api" else "server"
        entries = [
            Entry(
                name, unit=unit, server=self._server(name), deferred=pins is not None and name not in pins, tokens=size
            )
            for name, size in self.tools.items()
        ]
        if pins is not None:
            entries.append(Entry("find", kind="search", unit="none", deferred=False, tokens=self._search_tool))
        self.catalog = Catalog.of(entries)
        self.catalogs[self.catalog.id] = self.catalog
        self.prefix = sum(entry.tokens for entry in entries if not entry.deferred)

    def open_session(self):
        self.sessions += 1

    def request(self, *, calls=(), finds=None, server_side=False, **fields):
        number = len(self.records)
        defaults = {"start": START + self.sessions * 3600 + number, "latency": 2.0, "catalog": self.catalog.id}
        self.records.append(
            Record(
                id=f"response-{number}",
                agent="agent",
                source="test",
                session=f"session-{self.sessions}",
                calls=[Call(name, f"call-{number}-{index}") for index, name in enumerate(calls)],
                searches=[] if finds is None else [Search(server_side, f"search-{number}", list(finds))],
                **{**self.defaults, **defaults, **fields},
            )
        )

    def session(self, *steps, base=1500, seconds=3.0):
        """Each step is a list of tools called, or a tuple of tools found by a search. The cache is always warm."""
        self.open_session()
        read, size = self.prefix + base - 100, self.prefix + base
        for step in (*steps, []):
            usage = {"uncached": 0, "cache_read": read, "cache_write": size - read, "output": 50}
            if isinstance(step, tuple):
                self.request(finds=step, latency=seconds, **usage)
                growth = SEARCH_TEXT + sum(self.tools[name] for name in step)
            else:
                self.request(calls=step, **usage)
                growth = 300
            read, size = size, size + growth
        return self

    def evidence(self):
        return link(Traffic("agent", to_rows(self.records, START + 10**7), self.catalogs, {}, {}))

    def assess(self, **policy):
        return forecast_for(self.evidence(), Policy(**policy))

    def recommend(self, previous=None, fleet=(), **policy):
        return entry_of(recommend(self.evidence(), Policy(**policy), fleet, previous, Window(START + 10**7)))


def pinning(forecast, *names):
    return Plan.pinning(index for index, tool in enumerate(forecast.plans.tools) if tool.name in names)
