"""Setting aside values that cannot be true. The request stays, with that value unknown."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.counts.pace import DAY, near_the_rest
from toolpin_analysis.display import plural
from toolpin_analysis.evidence import Flags, Searches, SetAside
from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import Flat
from toolpin_collector.plausible import CLOCK_AHEAD_SECONDS, FIRST_INSTANT, MOST_SECONDS, MOST_TOKENS
from toolpin_collector.rows import TOKEN_COLUMNS

_COUNTS = (*TOKEN_COLUMNS, "definition_tokens")
_YEAR = 365 * DAY
# A guess at what marks an outage or a wait for a rate limit, which any other request could have met as well.
_STALL_SECONDS, _STALL_MULTIPLE = 60, 10
_TEXTS = {
    "future_time": "Set aside the time of {}, which is over a day in the future. Check the sender's clock.",
    "past_time": "Set aside the time of {}, which is before 2020 or over a year before the rest.",
    "token_count": f"Set aside the token counts of {{}}: over {MOST_TOKENS:,} is beyond any context window.",
    "duration": f"Set aside the latency of {{}}, which is over {MOST_SECONDS // 3600} hours.",
    "search_time": "Set aside the search time of {}, which is over a minute and far beyond the rest.",
}


def without_implausible(rows: pa.Table) -> tuple[pa.Table, tuple[SetAside, ...]]:
    start, imported = columns.floats(rows["start"]), columns.floats(rows["imported"])
    is_request = columns.flags(pc.equal(rows["kind"], "request"))
    future, past = start > imported + CLOCK_AHEAD_SECONDS, start < FIRST_INSTANT
    dated = is_request & ~(future | past | np.isnan(start))
    if dated.any():
        usual = np.median(start[dated])
        past |= dated & (start < usual) & ~near_the_rest(start, start[dated], 1, _YEAR)
        # Else the time of import would stand in, and make a long-finished agent look active.
        imported = np.where((future | past) & is_request, usual, imported)

    passes, searches = Flat.of(rows["passes"]), Flat.of(rows["searches"])
    counts = is_request & np.any([columns.floats(rows[name]) > MOST_TOKENS for name in _COUNTS], axis=0)
    counts[passes.row[np.any([columns.floats(passes[name]) > MOST_TOKENS for name in TOKEN_COLUMNS[:-1]], 0)]] = True
    long_search = columns.floats(searches["seconds"]) > MOST_SECONDS
    waits = is_request & np.any([columns.floats(rows[name]) > MOST_SECONDS for name in ("latency", "ttft")], axis=0)
    waits[searches.row[long_search]] = True

    faults = {"future_time": future, "past_time": past, "token_count": counts, "duration": waits}
    if not (named := tuple(_named(rows, faults))):
        return rows, ()
    changed = {"imported": pa.array(imported), "searches": _untimed(searches, long_search, len(rows))}
    for names, fault in ((("start",), future | past), ((*_COUNTS, "passes"), counts), (("latency", "ttft"), waits)):
        changed |= {name: rows[name].take(pa.array(np.arange(len(rows)), mask=fault)) for name in names}
    return pa.table([changed.get(name, rows[name]) for name in rows.column_names], schema=rows.schema), named


def without_stalls(searches: Searches) -> tuple[Searches, tuple[SetAside, ...]]:
    """A search that took many times as long as nine in ten counts as one of the usual length."""
    timed = np.sort(searches.seconds[~np.isnan(searches.seconds)])
    usual = timed[: -(len(timed) // 10 + 1)].max(initial=0)
    stalled = searches.seconds > max(_STALL_SECONDS, _STALL_MULTIPLE * usual)
    if not (count := len(np.unique(searches.request[stalled]))):
        return searches, ()
    untimed = replace(searches, seconds=np.where(stalled, np.nan, searches.seconds))
    return untimed, (set_aside("search_time", count),)


def set_aside(code: str, records: int) -> SetAside:
    return SetAside(code, records, _TEXTS[code].format(plural(records, "record")))


def _named(rows: pa.Table, faults: dict[str, Flags]) -> Iterator[SetAside]:
    for code, fault in faults.items():
        if fault.any():
            yield set_aside(code, len(rows["id"].filter(fault).unique()))


def _untimed(searches: Flat, chosen: Flags, rows: int) -> pa.Array:
    fields = list(searches.items.type)
    seconds = searches["seconds"].take(pa.array(np.arange(len(chosen)), mask=chosen))
    items = [seconds if field.name == "seconds" else searches[field.name] for field in fields]
    offsets = np.searchsorted(searches.row, np.arange(rows + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(items, fields=fields))
