"""However the traffic is shaped, only a bounded number of rows is linked at once. All traffic is generated."""

import weakref

import pyarrow as pa
import pytest
from msgspec.structs import replace

from tests.clients.test_company import session
from tests.scale.test_large_and_small_agents import codes, sampling
from tests.support.coding_sessions import analysed, listings
from tests.support.scripted import START, Script
from toolpin.run import pipeline, workers
from toolpin.run.one_session import sessions_with
from toolpin.run.spark import _Task
from toolpin_analysis.counts.pace import Window
from toolpin_analysis.link import link
from toolpin_analysis.model.document import entry_of
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.times import DAY
from toolpin_collector.batch import Batch
from toolpin_collector.errors import UserError
from toolpin_collector.rows import id_hash, to_rows
from toolpin_collector.store import Store, connections, lookups, parts
from toolpin_collector.store.reading import Reader

PART = 40
MOST_LINKED = 3 * PART


@pytest.fixture
def linked(monkeypatch):
    """The number of rows in each table that is linked."""
    for name, value in {"ROWS_A_PART": PART, "_LEAST_ROWS": 10}.items():
        monkeypatch.setattr(parts, name, value)
    sizes = []
    monkeypatch.setattr(workers, "link", lambda own, models: sizes.append(len(own.rows)) or link(own, models))
    return sizes


def scripted():
    script = Script({f"tool_{n}": 900 for n in range(6)}, server=lambda name: f"server_{name[-1] > '2'}")
    for number in range(50):
        script.session([f"tool_{number % 6}"], ["tool_0"])
    return script


def one_name(records):
    return [replace(record, session="default") for record in records]


def one_name_with_copies(records):
    """The copy that has only the request's id is logged later than several other requests."""
    named = [replace(record, request_id=f"request {record.id}") for record in one_name(records)]
    return named + [replace(r, id=r.request_id, source="zz-proxy", start=r.start + 9000) for r in named[::3]]


def one_chain(records):
    earlier = [None, *(record.id for record in records)]
    return [replace(record, session=None, previous=last) for record, last in zip(records, earlier, strict=False)]


def one_name_undated(records):
    return [replace(record, start=None, step=step) for step, record in enumerate(one_name(records))]


def one_trace(records):
    return [replace(record, trace="the only one") for record in records]


def one_response_id(records):
    return [replace(record, id="response") for record in records]


def one_among_many(records):
    return [*records[:30], *one_name(records[30:])]


def long_sessions(records):
    return [replace(record, session=f"long {number // 30}") for number, record in enumerate(records)]


def counts(result):
    used = [(each.name, each.calls, each.sessions) for each in (*result.tools, *result.servers)]
    return result.sessions, result.requests, result.tokens, used


@pytest.mark.parametrize(
    ("shape", "is_cut"),
    [
        *((each, True) for each in (one_name_with_copies, one_chain, one_name_undated, one_among_many, one_trace)),
        (one_response_id, False),
        (long_sessions, False),
    ],
)
def test_a_very_long_session_is_read_in_stretches_and_counted_once(shape, is_cut, linked):
    script = scripted()
    with pipeline.temporary_store() as store:
        store.writer.write(Batch(records=shape(script.records), catalogs=script.catalogs))
        job = workers.Job(Policy(), Window(START + 10**7), None, {})
        (in_parts,) = workers.recommend_in_turn(Reader(store.database, shortcuts=sampling(PART)).traffic(), job)
        assert in_parts.failure is None and max(linked) <= MOST_LINKED
        (whole,) = workers.recommend_in_turn(store.reader.traffic(), job)
    found, expected = entry_of(in_parts.result), entry_of(whole.result)
    assert counts(found) == counts(expected)
    assert "sampled" in codes(found)
    assert ("long_session" in [each.code for each in found.set_aside]) == is_cut
    if found.sessions == 1:
        assert found.verdict.strategy == "unknown"


@pytest.mark.parametrize("window_days", [28, 2])
@pytest.mark.parametrize("shortcuts", [None, sampling(PART)], ids=["whole", "cut"])
def test_a_session_that_goes_on_for_days_is_billed_once(shortcuts, window_days, linked):
    script = Script({"tool": 900})
    each = {"uncached": 10_000, "cache_read": 0, "cache_write": 0, "output": 0}  # three cents
    midnight, journals = START // DAY * DAY, {}
    with pipeline.temporary_store() as store:
        for day in range(5):
            for hour in range(24):
                script.request(start=midnight + day * DAY + hour * 3600, **each)
            store.writer.write(Batch(records=script.records[-24:], catalogs=script.catalogs))
            now = midnight + (day + 1) * DAY
            job = workers.Job(Policy(), Window(now), None, {}, journals=journals)
            traffic = Reader(store.database, shortcuts=shortcuts).traffic(now - (window_days + 0.5) * DAY)
            (answer,) = workers.recommend_in_turn(traffic, job)
            journals = {"agent": answer.journal}
    assert answer.result.bill_usd == pytest.approx(5 * 24 * 0.03)


def test_a_very_long_session_is_refused_by_itself(monkeypatch):
    monkeypatch.setattr(lookups, "_MOST_ROWS", PART)
    script = scripted()
    with pipeline.temporary_store() as store:
        store.writer.write(Batch(records=one_name(script.records), catalogs=script.catalogs))
        with pytest.raises(UserError, match="has 150 records"):
            sessions_with(store.reader, Policy(), id_hash("default"))


@pytest.mark.parametrize("serving", [False, True])
def test_a_command_gives_back_the_cache_of_a_scan_and_a_server_keeps_it(tmp_path, monkeypatch, serving):
    monkeypatch.setattr(connections, "_LEAST_MEMORY", "2MB")
    state = "SELECT sum(memory_usage_bytes), current_setting('memory_limit') FROM duckdb_memory()"
    with Store(tmp_path / "store.duckdb", serving=serving) as store, store.database.connect() as connection:
        connection.execute("CREATE TABLE filler AS SELECT hash(range) AS value FROM range(500000); CHECKPOINT")
        connection.execute("SELECT sum(value) FROM filler").fetchall()
        before, limit = connection.execute(state).fetchone()
        store.database.shed_cache()
        after, limit_after = connection.execute(state).fetchone()
    assert before > 2e6 and (after > 2e6) == serving and limit_after == limit


def test_projects_that_share_settings_are_judged_together_on_a_sample(tmp_path, monkeypatch, linked):
    monkeypatch.setattr(pipeline, "_shortcuts", lambda policy: sampling(PART))
    agents = analysed(tmp_path, [session(n) for n in range(60) if n % 12 < 6], listings(), min_sessions=8)
    (advised,) = (agent for agent in agents.values() if agent.verdict.change)
    assert advised.shared.sessions == 30 and "sampled" in codes(advised)
    assert max(linked) <= 2 * PART < sum(agent.requests for agent in agents.values())


def test_a_spark_task_lets_go_of_a_large_agents_rows_as_they_arrive(linked):
    script, arrived = scripted(), []

    def batches():
        for first in range(0, len(script.records), 10):
            assert sum(each() is not None for each in arrived) <= 1
            rows = to_rows(script.records[first : first + 10], START + 10**7)
            rows = rows.append_column("owner", pa.repeat("agent", len(rows)))
            arrived.append(weakref.ref(rows))
            yield rows

    task = _Task(workers.Job(Policy(), Window(START + 10**7), None, {}), set(), {"agent"}, set(), PART)
    (answer,) = task.answers("agent", batches(), (script.catalogs, {}, {}), ())
    assert (answer.result.requests, answer.result.sessions) == (150, 50)
    assert max(linked) <= MOST_LINKED
