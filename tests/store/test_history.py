from datetime import UTC, datetime, timedelta

from toolpin.backend.history import KEPT_ANALYSES, KEPT_DAYS, History, surplus
from toolpin_analysis.result import Result


def test_recent_analyses_and_the_last_of_each_day_are_kept():
    first = datetime(2025, 1, 1, tzinfo=UTC)
    times = [(first + timedelta(hours=hour)).isoformat() for hour in range(500 * 24)]
    kept = sorted(set(times) - surplus(times))
    assert kept[-KEPT_ANALYSES:] == times[-KEPT_ANALYSES:]
    assert all("T23:00" in time for time in kept[:-KEPT_ANALYSES])
    assert len({time[:10] for time in kept}) == KEPT_DAYS


def test_saving_thins_what_is_stored(store, monkeypatch):
    monkeypatch.setattr("toolpin.backend.history.KEPT_ANALYSES", 2)
    history = History(store.documents)
    for hour in range(5):
        history.save(Result(analyzed_at=datetime(2026, 1, 1, hour, tzinfo=UTC)))
    assert len(store.documents.names("history")) == 2
    assert history.latest().analyzed_at.hour == 4


def test_a_result_of_an_earlier_shape_is_passed_over(store):
    store.documents.put("result", "latest", b'{"schema": 1}')
    assert History(store.documents).latest() is None
