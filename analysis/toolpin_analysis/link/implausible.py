"""Setting aside values that cannot be true. The request stays, with that value unknown."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.display import plural
from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.model.evidence import Flags, Floats, Passes, Requests, Searches, SetAside
from toolpin_analysis.model.times import DAY
from toolpin_analysis.stats.strays import near_the_rest
from toolpin_collector.plausible import CLOCK_AHEAD_SECONDS, FIRST_INSTANT, MOST_SECONDS, MOST_TOKENS
from toolpin_collector.rows import TOKEN_COLUMNS

_COUNTS = (*TOKEN_COLUMNS, "definition_tokens")
_YEAR = 365 * DAY
# A guess at what marks an outage or a wait for a rate limit, which any other request could have met as well.
_STALL_SECONDS = 60
_SPIKE_TOKENS = 2_000_000  # in one pass: about twice the window of any model that searches
_FAR_BEYOND = 10  # times the largest of nine in ten
_TEXTS = {
    "future_time": "Set aside the time of {}, which is over a day in the future. Check the sender's clock.",
    "past_time": "Set aside the time of {}, which is before 2020 or over a year before the rest.",
    "token_count": f"Set aside the token counts of {{}}: over {MOST_TOKENS:,} is beyond any context window.",
    "token_spike": f"Set aside the token counts of {{}}: over {_SPIKE_TOKENS:,} a pass, and far beyond the rest.",
    "duration": f"Set aside the latency of {{}}, which is over {MOST_SECONDS // 3600} hours.",
    "long_session": (
        "Read {} in stretches, because a session is too long to hold at once. Advice and findings see at most its "
        "latest stretch. Check that each conversation has a session id of its own."
    ),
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
    stalled = _far_beyond_the_rest(searches.seconds, _STALL_SECONDS)
    if not (count := len(np.unique(searches.request[stalled]))):
        return searches, ()
    untimed = replace(searches, seconds=np.where(stalled, np.nan, searches.seconds))
    return untimed, (set_aside("search_time", count),)


def without_spikes(requests: Requests, passes: Passes) -> tuple[Requests, Passes, tuple[SetAside, ...]]:
    """A search that reads one such prompt again would outweigh what all the other sessions save."""
    spiked = _far_beyond_the_rest(np.fmax(requests.prompt, requests.output) / requests.pass_count, _SPIKE_TOKENS)
    if not spiked.any():
        return requests, passes, ()
    unknown: dict[str, Any] = {name: np.where(spiked, np.nan, getattr(requests, name)) for name in _COUNTS}
    kept = {field.name: getattr(passes, field.name)[~spiked[passes.request]] for field in fields(passes)}
    return replace(requests, **unknown), Passes(**kept), (set_aside("token_spike", int(spiked.sum())),)


def _far_beyond_the_rest(values: Floats, at_least: float) -> Flags:
    if not (values > at_least).any():
        return np.zeros(len(values), np.bool_)
    known = np.sort(values[~np.isnan(values)])
    beyond: Flags = values > max(at_least, _FAR_BEYOND * known[: -(len(known) // 10 + 1)].max(initial=0))
    return beyond


def set_aside(code: str, records: int) -> SetAside:
    return SetAside(code, records, _TEXTS[code].format(plural(records, "record")))


def _named(rows: pa.Table, faults: dict[str, Flags]) -> Iterator[SetAside]:
    for code, fault in faults.items():
        if fault.any():
            yield set_aside(code, len(rows["id"].filter(fault).unique()))


def _untimed(searches: Flat, chosen: Flags, rows: int) -> pa.Array:
    parts = list(searches.items.type)
    seconds = searches["seconds"].take(pa.array(np.arange(len(chosen)), mask=chosen))
    items = [seconds if field.name == "seconds" else searches[field.name] for field in parts]
    offsets = np.searchsorted(searches.row, np.arange(rows + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(items, fields=parts))
