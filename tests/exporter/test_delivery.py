import json
import os
import subprocess
import sys
import threading
import time

import pytest

from tests.support.sdk_agents import anthropic_tools, run_session
from tests.support.stub_collector import StubCollector, http_answer
from toolpin_exporter import _collector, _outbox, flush, instrument, record, stats

TOOLS = anthropic_tools("server")


def report(number, tools=TOOLS, **destination):
    request = {"model": "m", "tools": tools, "messages": [{"role": "user", "content": "Hello"}]}
    record(request, {"id": f"msg_{number}", "type": "message", "content": []}, **destination)


def numbers(lines):
    return [int(line["response"]["id"].removeprefix("msg_")) for line in lines]


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def work(provider, url):
    client = instrument(provider.anthropic(), url=url)
    for number in range(2):
        answer = run_session(provider, client, "messages", number, stream=bool(number))
        assert answer.content[0].text == "PLANTED-answer"
    assert len(provider.received) == 6


def test_records_wait_for_a_collector_that_is_down(provider, caplog):
    with StubCollector(listening=False) as collector:
        work(provider, collector.url)
        assert not flush(0.05)
        wait_until(lambda: stats()["retries"] >= 3)
        assert stats()["queued"] == 6
        collector.listen()
        wait_until(lambda: stats()["sent"] == 6)
    assert numbers(collector.lines) == [1, 2, 3, 4, 5, 6]
    assert caplog.text.count("cannot send") == 1


def test_calls_return_while_the_collector_hangs(provider, collector, sent):
    release = threading.Event()
    collector.misbehave = lambda lines: release.wait(60) and None
    report(0, url=collector.url)
    wait_until(lambda: collector.posts)
    work(provider, collector.url)
    assert not flush(0.05)
    release.set()
    assert numbers(sent()) == [0, 1, 2, 3, 4, 5, 6]


def test_a_post_that_times_out_is_repeated(collector, sent, monkeypatch):
    monkeypatch.setattr(_collector, "_TIMEOUT_SECONDS", 0.2)
    collector.misbehave = lambda lines: None if stats()["retries"] else wait_until(lambda: stats()["retries"]) or b""
    report(1, url=collector.url)
    assert set(numbers(sent())) == {1}
    assert stats()["retries"] >= 1


GARBAGE = {
    "nothing": b"",
    "binary": bytes(range(256)),
    "login page": http_answer(200, b"<html>Sign in</html>"),
    "other JSON": http_answer(200, b'{"accepted": "many"}'),
    "deep JSON": http_answer(200, b'{"x":' + b"[" * 100_000),
    "cut short": b'HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\n{"acc',
    "proxy 400": http_answer(400, b"<html>Bad request</html>"),
    "redirect": http_answer(302, Location="/elsewhere"),
    "401": http_answer(401),
    "500": http_answer(500),
    "503": http_answer(503, Retry_After="soon"),
}


@pytest.mark.parametrize("garbage", GARBAGE)
def test_records_outlast_a_collector_that_answers_garbage(garbage, provider, collector, sent):
    collector.misbehave = lambda lines: GARBAGE[garbage]
    work(provider, collector.url)
    assert not flush(0.01)
    wait_until(lambda: stats()["retries"])
    collector.misbehave = lambda lines: None
    assert numbers(sent()) == [1, 2, 3, 4, 5, 6]
    assert "tools" in collector.lines[0]["request"]
    assert stats()["sent"] == stats()["recorded"] == 6


def test_pauses_grow_and_retry_after_is_obeyed(collector, sent, monkeypatch):
    pauses, back_off = [], _outbox.Outbox._back_off

    def noting(outbox, batch, error, pause):
        pauses.append((pause, error.retry_after))
        back_off(outbox, batch, error, pause)

    monkeypatch.setattr(_outbox.Outbox, "_back_off", noting)
    answers = [http_answer(500), http_answer(500), http_answer(429, Retry_After=1)]
    collector.misbehave = lambda lines: answers.pop(0) if answers else None
    report(1, url=collector.url)
    assert numbers(sent()) == [1]
    assert pauses == [(0.02, 0), (0.04, 0), (0.08, 1)]


def test_a_full_queue_drops_the_oldest_and_counts_them(monkeypatch, caplog):
    monkeypatch.setattr(_outbox, "MAX_LINE_BYTES", 30_000)
    with StubCollector(listening=False) as collector:
        for number in range(300):
            report(number, url=collector.url)
        wait_until(lambda: stats()["dropped"])
        collector.listen()
        assert flush(60)
    counts = stats()
    assert counts["sent"] == len(collector.lines) == 300 - counts["dropped"]
    assert numbers(collector.lines)[-20:] == list(range(280, 300))
    assert "tools" in collector.lines[0]["request"]
    assert caplog.text.count("the queue is full") == 1


def test_an_exchange_too_big_to_hold_is_dropped(collector, monkeypatch):
    monkeypatch.setattr(_outbox, "MAX_CAPTURE_BYTES", 1000)
    report(1, url=collector.url)
    assert flush(60)
    assert stats()["dropped"] == 1


def test_one_refused_record_costs_no_others(collector, sent):
    collector.misbehave = lambda lines: http_answer(413) if 13 in numbers(lines) else None
    for number in range(40):
        report(number, url=collector.url)
    assert numbers(sent()) == [number for number in range(40) if number != 13]
    assert (stats()["sent"], stats()["rejected"]) == (39, 1)


def test_rejections_are_counted_and_explained(collector, caplog):
    answer = {"accepted": 0, "rejected": [{"where": "line 1", "reason": "the name is too long"}]}
    collector.misbehave = lambda lines: http_answer(200, json.dumps(answer).encode())
    report(1, url=collector.url)
    assert flush(60)
    assert (stats()["sent"], stats()["rejected"]) == (0, 1)
    assert "the name is too long" in caplog.text


def test_a_catalog_travels_once_and_again_when_forgotten(collector, sent):
    for number, tools in enumerate([TOOLS, TOOLS, TOOLS[::-1], TOOLS]):
        report(number, tools, url=collector.url)
    assert ["tools" in line["request"] for line in sent()] == [True, False, True, False]
    collector.catalogs.clear()
    report(4, url=collector.url)
    assert [(*numbers([line]), "tools" in line["request"]) for line in sent()[4:]] == [(4, False), (4, True)]
    assert stats()["sent"] == 5


def test_variables_name_the_collector_and_token(collector, sent, monkeypatch):
    monkeypatch.setenv("TOOLPIN_URL", collector.url + "/")
    monkeypatch.setenv("TOOLPIN_INGEST_TOKEN", "secret\n")
    monkeypatch.delenv("TOOLPIN_EXPORT_FILE")
    report(1)
    assert numbers(sent()) == [1]
    assert collector.posts[0][0]["Authorization"] == "Bearer secret"


def test_a_rotated_file_gets_its_catalog_again(tmp_path):
    path = tmp_path / "default.jsonl"
    for number in range(3):
        report(number)
        assert flush(60)
        if number == 1:
            path.rename(tmp_path / "old.jsonl")
    assert ["tools" in line["request"] for line in read(tmp_path / "old.jsonl") + read(path)] == [True, False, True]


def test_records_wait_for_a_file_that_cannot_be_written(tmp_path):
    path = tmp_path / "taken"
    path.mkdir()
    report(1, file=path)
    wait_until(lambda: stats()["retries"])
    path.rmdir()
    assert flush(60)
    assert numbers(read(path)) == [1]


def run_program(source, url):
    preamble = (
        "import sys, toolpin_exporter as toolpin\n"
        "def report(n): toolpin.record({'input': 'x'}, {'id': f'msg_{n}', 'object': 'response'}, url=sys.argv[1])\n"
    )
    done = subprocess.run([sys.executable, "-c", preamble + source, url], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def test_exit_flushes(collector):
    assert run_program("report(1)", collector.url).stderr == ""
    assert numbers(collector.lines) == [1]


def test_exit_does_not_wait_for_a_collector_that_is_down():
    with StubCollector(listening=False) as collector:
        done = run_program("toolpin._outbox.EXIT_SECONDS = 1000\nreport(1)", collector.url)
    assert "not sent before exit: 1" in done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_children_send_their_own_records_only(collector):
    source = """
import multiprocessing, os
report(1)
if os.fork() == 0:
    report(2)
    sys.exit(toolpin.stats()["recorded"] - 1)
assert os.wait()[1] == 0
worker = multiprocessing.get_context("fork").Process(target=report, args=(3,))
worker.start()
worker.join()
report(4)
"""
    run_program(source, collector.url)
    assert sorted(numbers(collector.lines)) == [1, 2, 3, 4]


def test_it_imports_nothing_heavy(collector):
    loaded = set(run_program("print(*sys.modules)", collector.url).stdout.split())
    assert "msgspec" in loaded
    assert not loaded & {"anthropic", "openai", "httpx2", "pydantic", "duckdb", "toolpin", "toolpin_collector"}
