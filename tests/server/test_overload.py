"""Small input that would be costly to read. `benchmarks/overload.py` measures what refusing it takes."""

import asyncio
import gzip
import json

import pytest
import uvicorn
import zstandard
from uvicorn.server import ServerState

from tests.support.load import exporter_line
from tests.support.oversized import EMPTY, SAME_NAMED, SHAPES, exchange, request_for, tool_list
from toolpin.server.connections import BoundedHeaders
from toolpin_collector.batch import Ingest, Rejection
from toolpin_collector.ingest import limits
from toolpin_collector.readers.exchange import read_body
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.otlp.sizes import has_heavy_json_item


@pytest.mark.parametrize("tool", [EMPTY, SAME_NAMED])
def test_every_route_refuses_a_flood_of_tools(client, tool):
    tools = tool_list(tool, 600_000)
    for shape in SHAPES:
        route, headers, body = request_for(shape, tools)
        answer = client.post(route, content=gzip.compress(body, 1), headers=headers)
        assert answer.status_code == 413 and b"48 MiB" in answer.content, shape
    assert client.post("/v1/exchanges", content=exporter_line(0)).json()["accepted"] == 1


def test_objects_are_limited_across_a_bodys_entries(client):
    for body in (b"{}\n" * 2_000_001, gzip.compress(b"{}\n" * 2_000_001)):
        assert "2,000,000 JSON objects" in client.post("/v1/exchanges", content=body).json()["detail"]


def test_many_light_spans_are_not_taken_for_a_heavy_one():
    assert not has_heavy_json_item((b'{"timeUnixNano":"1","attributes":[' + b"{}," * 1000 + b"{}]},") * 700)


@pytest.mark.parametrize(
    ("tools", "says"),
    [
        (tool_list(SAME_NAMED, 200), "repeats the same names"),
        (tool_list(SAME_NAMED, 12_001), "has 12,001 tools"),
        (f'[{{"type":"namespace","name":"n","tools":{tool_list(EMPTY, 250_000)}}}]', "250,000 JSON objects"),
    ],
    ids=["repeated", "long", "nested"],
)
def test_a_list_past_a_limit_costs_only_its_entry(tools, says):
    twice = json.dumps([{"name": f"t{n}"} for n in range(300)] * 2)
    batch = read_body(f"{exchange(tools)}\n{exchange(twice)}".encode(), ReadOptions())
    assert says in batch.rejected[0].reason
    assert [len(catalog.entries) for catalog in batch.catalogs.values()] == [300]


@pytest.mark.parametrize("opening", ["", "["])
@pytest.mark.parametrize("compress", [zstandard.compress, gzip.compress], ids=["zstd", "gzip"])
def test_a_small_archive_of_a_huge_document_keeps_what_came_before(tmp_path, compress, opening):
    content = f"{opening}{exchange('[]')}\n{exchange(tool_list(EMPTY, 700_000))}"
    (tmp_path / "log").write_bytes(compress(content.encode()))
    (batch,) = read_paths([str(tmp_path / "log")], ReadOptions())
    (rejection,) = batch.rejected
    assert len(batch.records) == 1 and rejection.where.endswith("log:2") and "inflates" in rejection.reason


def test_an_archive_of_endless_bad_lines_is_given_up(tmp_path):
    (tmp_path / "log").write_bytes(zstandard.compress(exchange("[]").encode() + b"\n{}" * 10**6))
    rejected = [each for batch in read_paths([str(tmp_path / "log")], ReadOptions()) for each in batch.rejected]
    assert len(rejected) < 10_000 and "the rest of the archive" in rejected[-1].reason


def test_the_list_of_rejections_is_bounded_and_the_count_is_whole(client):
    receipt = client.post("/v1/exchanges", content=b"{}\n" * 1500 + exporter_line(0)).json()
    assert (receipt["accepted"], len(receipt["rejected"]), receipt["unlisted_rejections"]) == (1, 1000, 500)
    assert client.service.committer.counts.rejected == 1500
    assert len(client.post("/v1/records", json={"records": [{"source": "x" * 10**5}]}).content) < 2000

    total = Ingest()
    for _ in range(3):
        total.add(Ingest(rejected=[Rejection("here", "bad")] * 600, unlisted_rejections=1))
    assert (len(total.rejected), total.rejections) == (1000, 1803)


WHOLE = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"


@pytest.mark.parametrize(
    ("pieces", "seconds", "answers"),
    [
        ([], 0.2, 0),
        ([WHOLE[:-4]], 0.2, 0),
        ([WHOLE, WHOLE[:-4]], 0.2, 1),
        ([WHOLE, b"\r\n"], 0.2, 1),
        ([WHOLE[:-4] + b"a" * 2000], 3600, 0),
    ],
    ids=["silent", "half sent", "half of the second", "a blank line", "too large"],
)
def test_unfinished_headers_close_the_connection(monkeypatch, pieces, seconds, answers):
    monkeypatch.setattr(limits, "MAX_HEADER_SECONDS", seconds)
    monkeypatch.setattr(limits, "MAX_HEADER_BYTES", 1000)

    async def slow_app(scope, receive, send):
        await asyncio.sleep(0.25)  # an answer may take longer than headers may
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    async def talk():
        config = uvicorn.Config(slow_app, log_config=None, timeout_keep_alive=3600)
        loop = asyncio.get_running_loop()
        async with await loop.create_server(
            lambda: BoundedHeaders(config, ServerState(), {}), "127.0.0.1", 0
        ) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            heard = b""
            for piece in pieces:
                writer.write(piece)
                if piece == WHOLE:
                    heard += await reader.readuntil(b"\r\n\r\n")
            heard += await reader.read()
            writer.close()
            return heard

    assert asyncio.run(asyncio.wait_for(talk(), 60)).count(b" 204 ") == answers
