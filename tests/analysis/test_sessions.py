import numpy as np

from tests.analysis.test_link import CATALOG, linked, record
from tests.support.scripted import START
from toolpin.run import pipeline
from toolpin_analysis.link import link
from toolpin_collector.batch import Batch
from toolpin_collector.records import Call, Pass, Search

DAY = 86_400


def outcome(id, at, success, **fields):
    return record(id, at, kind="outcome", success=success, **fields)


def test_a_session_belongs_to_the_model_that_did_most_of_its_work():
    titles = [record(f"t{n}", n, session="s", model="small", uncached=200, output=5) for n in range(3)]
    evidence = linked(*titles, record("work", 9, session="s", model="large", uncached=9000, output=300))
    assert evidence.models[evidence.sessions.model[0]] == "large"


def test_a_label_on_any_record_marks_the_whole_session_and_the_first_stands():
    sessions = linked(
        record("1", 1, session="a"),
        record("2", 2, session="a", environment="staging", experiment="pins", arm="control"),
        record("3", 3, session="a", environment="production", experiment="other", arm="treatment"),
        record("4", 4, session="b"),
        outcome("5", 5, True, session="b", task="refund"),
    ).sessions
    assert (list(sessions.environment), list(sessions.task)) == (["staging", None], [None, "refund"])
    assert (list(sessions.experiment), list(sessions.arm)) == (["pins", None], ["control", None])


def test_the_latest_outcome_wins_and_makes_no_session():
    sessions = linked(
        outcome("early", -DAY, True, session="a"),
        record("1", 1, session="a"),
        record("2", 2, session="b"),
        outcome("first", 3, True, session="b"),
        outcome("late", 5 * DAY, False, session="b"),
        record("3", 3, trace="t"),
        outcome("traced", 4, True, trace="t"),
        record("4", 4, session="d", latency=100),
        outcome("alone", 6, True, session="nobody"),
    ).sessions
    np.testing.assert_equal(sessions.success, [1, 0, 1, np.nan])
    assert list(sessions.ended(START + 1850)) == [True, True, True, False]
    assert sessions.ended(START + 1950).all()
    assert list(sessions.ended(START + 60)) == [False, True, True, False]  # an early outcome ends nothing


def test_an_outcome_outside_the_period_counts_and_makes_no_agent():
    records = [
        record("1", session="a"),
        outcome("2", 9 * DAY, True, session="a"),
        outcome("3", 1, True, session="x", agent="other"),
    ]
    with pipeline.temporary_store() as store:
        store.writer.write(Batch(records=records))
        (traffic,) = store.reader.traffic(START - DAY, START + DAY)
    assert list(link(traffic).sessions.success) == [1]


def test_a_selection_is_what_its_sessions_alone_would_give():
    def session(name, at, model, tool):
        common = {"session": name, "model": model, "catalog": CATALOG.id, "uncached": 100 + at}
        return [
            record(f"{name}1", at, searches=[Search(True, found=[tool])], calls=[Call(tool)], **common),
            record(f"{name}2", at + 10, environment=model, **common),
            record(f"{name}3", at + 11, kind="totals", session=name, output=7),
        ]

    a, b, c = session("a", 0, "x", "a"), session("b", 1, "y", "b"), session("c", 2, "x", "a")
    chosen = linked(*a, *b, *c).select(np.array([True, False, True]))
    assert repr(chosen) == repr(linked(*a, *c))


def test_passes_are_counted_as_reported_else_by_the_blocks():
    reported = [Pass(uncached=10), Pass("advisor", "wise", uncached=70), Pass(uncached=20)]
    evidence = linked(
        record("1", 1, model="m", uncached=100, passes=reported, pass_count=5),
        record("2", 2, model="m", pass_count=3, calls=[Call("a", server_side=True, pass_index=1)]),
        record("3", 3, model="m", searches=[Search(True), Search(True, beside=True)]),
        record("4", 4, model="m"),
    )
    assert list(evidence.requests.pass_count) == [2, 3, 2, 1]
    assert [evidence.models[model] for model in evidence.passes.model] == ["m", "wise", "m"]
    assert (list(evidence.calls.server_side), list(evidence.calls.pass_index)) == ([True], [1])
