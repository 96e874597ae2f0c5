"""The result files of Anthropic's and OpenAI's batch APIs. They hold responses, and no requests."""

from functools import partial

from toolpin_collector.batch import Batch
from toolpin_collector.readers.bodies import RESPONSE, Bodies
from toolpin_collector.readers.format import Format, Json, StatelessReader, Unreadable
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.values import encode, parse
from toolpin_collector.records import Record, content_id


def _recognises(line: Json) -> bool:
    result, response = line.get("result"), line.get("response")
    of_anthropic = isinstance(result, dict) and "type" in result
    of_openai = "status_code" in response if isinstance(response, dict) else {"response", "error"} <= line.keys()
    return "custom_id" in line and (of_anthropic or of_openai)


def _read(options: ReadOptions, document: bytes, _where: str, batch: Batch) -> None:
    line = parse(document)
    if not _recognises(line):
        raise Unreadable("the line is no batch result: it needs `custom_id`, and `result` or `response`")
    result, response = line.get("result") or {}, line.get("response") or {}
    body = result.get("message") or result.get("error") or response.get("body")
    agent, naming = options.name_agent()
    record = Record(id="", agent=agent, naming=naming, source="batch", status=response.get("status_code"))
    # A request that expired or was cancelled has no body, and never reached a model.
    if not (body and Bodies(None, RESPONSE.decode(encode(body))).fill(record, options, batch)):
        batch.skipped += 1
        return
    record.id, record.tier = record.id or content_id(line), "batch"
    batch.add(record)


FORMAT = Format("batch results", _recognises, partial(StatelessReader, _read))
