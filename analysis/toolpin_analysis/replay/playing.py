"""Playing a loading: how it changes each pass, and what each session then comes to."""

from typing import NamedTuple

import numpy as np

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.replay.billing import Billing, Change
from toolpin_analysis.replay.loading import Loading
from toolpin_analysis.replay.lookups import Lookups
from toolpin_analysis.replay.observed import Observed
from toolpin_analysis.replay.prefix import Prefixes
from toolpin_analysis.replay.rewrites import without_rewrites
from toolpin_analysis.stats.arrays import in_rows, sums

_MOST_FOUND = 0.9  # of a prompt: it must have had something in it before the search
_KEPT_PATTERNS = 4  # of searches; a plan's scenarios share one, and two plans are compared at a time


class Replayed(NamedTuple):
    """By session. Sessions that were not replayed hold zeros."""

    cost: Floats
    definition_tokens: Floats  # summed over `requests`
    first_prompt: Floats
    requests: Floats  # with each pass that follows a call which the provider ran
    searches: Floats
    timed_seconds: Floats
    untimed_trips: Floats
    added_searches: Floats  # those of `searches` that were not observed


class _Searching(NamedTuple):
    """What follows from how often each lookup happens, whatever it loads. By pass, but for `totals`."""

    text: Floats  # tokens of searches and their results that are first sent, against what was observed
    output: Floats
    added_passes: Floats
    added_turns: Floats  # those of `added_passes` that are requests
    follows_removed: Flags
    billed: Flags
    requests: Floats
    totals: tuple[Floats, ...]  # the fields of a Replayed, from `requests` on


class Player:
    """It plays several cases at once, each in a row, since a small agent's time goes on the calls to NumPy."""

    def __init__(
        self, evidence: Evidence, estimates: Estimates, prefixes: Prefixes, observed: Observed, lookups: Lookups
    ) -> None:
        self._observed, self._lookups, self._sessions = observed, lookups, len(evidence.sessions)
        self._search_text, self._server_side = estimates.sizes.search_text, estimates.search_rates.server_side
        self._billing = self._search_billing = Billing(observed, estimates.prices)
        if (searching := without_rewrites(evidence, observed, prefixes.pinnable)) is not observed:
            self._search_billing = Billing(searching, estimates.prices)
        self.layout: Ints = prefixes.of_setup[observed.setup]
        self._closes: Flags = np.append(observed.opens[1:], observed.opens[:1])
        # Results that come after their pass are first sent in the next, if there is one.
        self._delivered = ~(lookups.arrives_later & self._closes[lookups.made_in])
        self._arrives = lookups.made_in + (lookups.arrives_later & self._delivered)
        self._session_start: Ints = np.flatnonzero(observed.opens)[np.cumsum(observed.opens) - 1]
        working = np.flatnonzero(observed.works)
        self.first_passes: Ints = working[np.diff(observed.session[working], prepend=-1) != 0]
        # Where a search starts no new pass, what it adds is billed with the prompt that came before it.
        self.searches_within: Floats = self._arriving(lookups.observed)[self.first_passes]
        self._patterns: dict[tuple[bytes, bool], _Searching] = {}

    def play(self, loading: Loading, was: Loading) -> list[Replayed]:
        """One for each row of `loading`. `was` is how the sessions ran, with the same sizes."""
        observed, searching = self._observed, self._searching(loading)
        new_input = self._arriving(loading.found - was.found) + searching.text
        # No estimate may take more from a prompt than it held.
        prefix = np.fmax((loading.prefix - was.prefix).take(self.layout, axis=1) + loading.of_task, -observed.length)
        change = Change(
            prefix=prefix,
            history=self._earlier(new_input),
            new_input=new_input,
            output=searching.output,
            added_passes=searching.added_passes,
            follows_removed=searching.follows_removed,
        )
        cost = (self._search_billing if loading.searches else self._billing).cost(change) * searching.billed
        arriving = self._arriving(loading.found)
        up_front = loading.prefix.take(self.layout, axis=1) + loading.of_task
        in_context = (up_front + self._earlier(arriving) + arriving) * (observed.setup >= 0)
        tokens = self._over_passes(in_context * searching.requests - arriving * searching.added_turns)
        columns = (np.maximum(self._over_passes(cost), 0), tokens, self._first_prompts(prefix, was), *searching.totals)
        return list(map(Replayed._make, zip(*columns, strict=True)))

    def _first_prompts(self, prefix_change: Floats, was: Loading) -> Floats:
        observed, opening = self._observed, self.first_passes
        length = observed.length[opening] + prefix_change.take(opening, axis=1)
        if self.searches_within.any():
            results = self._arriving(was.found).take(opening, axis=-1) + self.searches_within * self._search_text
            length -= np.minimum(results, _MOST_FOUND * observed.length[opening])
        first_prompts = np.full((len(length), self._sessions), np.nan)
        first_prompts[:, observed.session[opening]] = length
        return first_prompts

    def _searching(self, loading: Loading) -> _Searching:
        times, on_client = loading.times, loading.bridge_added or not self._server_side
        key = (len(times).to_bytes(4) + times.tobytes(), on_client)
        known = self._patterns.pop(key, None) or self._trace_searches(times, on_client)
        self._patterns = dict([*self._patterns.items(), (key, known)][-_KEPT_PATTERNS:])
        return known

    def _trace_searches(self, times: Floats, on_client: bool) -> _Searching:
        lookups, observed, trips = self._lookups, self._observed, self._trips(times)
        first, session = lookups.trip_lookup, observed.session[lookups.made_in]
        trip_pass, untimed = lookups.made_in[first], np.isnan(lookups.trip_seconds)
        removed = np.zeros((len(times), len(self.layout)), np.bool_)
        row, gone = np.nonzero(lookups.own_pass[first] & (trips == 0))
        removed[row, trip_pass[gone]] = True
        follows_removed = np.zeros_like(removed)
        follows_removed[:, 1:] = (removed & ~self._closes)[:, :-1]
        more = times - lookups.observed
        rereads = ~lookups.observed[first] & (observed.search_rereads[trip_pass] | on_client)
        added_passes = self._per_pass(trip_pass, trips * rereads)
        added_turns = added_passes * on_client
        requests = (observed.takes_context & ~removed) + added_turns
        return _Searching(
            text=self._arriving(more * self._search_text),
            output=self._per_pass(lookups.made_in, more * lookups.output),
            added_passes=added_passes,
            added_turns=added_turns,
            follows_removed=follows_removed,
            billed=~(removed & self._closes),
            requests=requests,
            totals=(
                self._over_passes(requests),
                sums(session, times, self._sessions),
                sums(session[first], np.where(untimed, 0, lookups.trip_seconds * trips), self._sessions),
                sums(session[first], untimed * trips, self._sessions),
                sums(session, times * ~lookups.observed, self._sessions),
            ),
        )

    def _trips(self, times: Floats) -> Floats:
        """By trip: it is made as often as the most frequent of its lookups."""
        width = len(self._lookups.trip_lookup) + 1  # the first place takes the lookups that make no trip
        trips = np.zeros(len(times) * width)
        np.maximum.at(trips, in_rows(self._lookups.trip + 1, len(times), width), times.ravel())
        return trips.reshape(-1, width)[:, 1:]

    def _arriving(self, by_lookup: Floats | Flags) -> Floats:
        return self._per_pass(self._arrives, by_lookup * self._delivered)

    def _earlier(self, by_pass: Floats) -> Floats:
        """The total over the passes before each, within its session."""
        earlier: Floats = by_pass.cumsum(axis=1) - by_pass
        return earlier - earlier.take(self._session_start, axis=1)

    def _over_passes(self, by_pass: Floats) -> Floats:
        return sums(self._observed.session, by_pass, self._sessions)

    def _per_pass(self, at: Ints, values: Floats | Flags) -> Floats:
        return sums(at, values, len(self.layout))
