from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from toolpin_analysis.counts.activity import measure_activity
from toolpin_analysis.link import link
from toolpin_analysis.model.activity import Activity, SearchOutcomes
from toolpin_collector.records import Call, Catalog, Entry, Record, Search
from toolpin_collector.rows import Traffic, to_rows

NOW, HOUR, DAY = 1_800_000_000, 3600, 86_400
CATALOG = Catalog.of([Entry("search", kind="search", unit="none"), Entry("read", deferred=True)])


def activity(*requests):
    """Each request is (seconds ago, fields), and a session of its own unless the fields name one."""
    common = {"agent": "a", "source": "test", "catalog": CATALOG.id}
    records = [
        Record(id=f"r{index}", start=None if ago is None else NOW - ago, **common | {"session": f"s{index}"} | fields)
        for index, (ago, fields) in enumerate(requests)
    ]
    return measure_activity(link(Traffic("a", to_rows(records, NOW), {CATALOG.id: CATALOG}, {}, {})), NOW)


def searching(found, seconds=None, calls=()):
    return {"searches": [Search(True, found=found, seconds=seconds)], "calls": [Call(name) for name in calls]}


def test_the_last_day_is_kept_apart_from_the_week_before():
    measured = activity(
        (HOUR, {"uncached": 60, "cache_read": 20, "cache_write": 20}),
        (2 * HOUR, {"uncached": 5000}),
        (DAY + 1, {"uncached": 10, "cache_read": 90}),
        (8 * DAY + 1, {"uncached": 1000, "cache_read": 0}),
    )
    assert (measured.recent.requests, measured.recent.cache_hit_ratio) == (2, 0.2)
    assert (measured.baseline.requests, measured.baseline.cache_hit_ratio) == (1, 0.9)
    assert (measured.last_request, measured.longest_pause_seconds) == (NOW - HOUR, 7 * DAY)


def test_what_is_not_reported_is_unknown():
    measured = activity((HOUR, {"uncached": 10}))
    assert measured.recent.cache_hit_ratio is measured.recent.search_median_seconds is None
    assert measured.longest_pause_seconds is None


def test_undated_and_future_requests_are_no_activity():
    assert activity((None, {}), (-DAY, {})) == Activity()


def test_searches_by_outcome_and_their_median_wait():
    recent = activity(
        (HOUR, searching(["read"], 1, calls=["read"])),
        (HOUR, searching(["read"], 2)),
        (HOUR, searching([], 9)),
        (HOUR, searching(None)),
    ).recent
    assert recent.searches == SearchOutcomes(useful=1, unused=1, empty=1, unknown=1)
    assert (recent.timed_searches, recent.search_median_seconds) == (3, 2)


def test_a_search_is_not_fruitless_while_its_session_goes_on():
    measured = activity((HOUR, searching(["read"]) | {"session": "open"}), (60, {"session": "open"}))
    assert measured.recent.searches == SearchOutcomes(unknown=1)


@given(
    st.lists(st.tuples(st.integers(0, 8 * DAY - 1), st.sampled_from([None, [], ["read"]]), st.booleans()), min_size=1)
)
def test_every_search_has_one_period_and_one_outcome(drawn):
    measured = activity(*((ago, searching(found, calls=["read"] * called)) for ago, found, called in drawn))
    counts = astuple(measured.recent.searches) + astuple(measured.baseline.searches)
    assert sum(counts) == len(drawn) and min(counts) >= 0
