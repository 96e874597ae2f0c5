"""Whatever the input, a reader ends in records or a named rejection, and no content gets out."""

import copy
import gzip
import json
import random

import msgspec
import pytest

from tests.support.client_logs import samples
from tests.support.exchanges import SECRET, joined, jsonl, read_files, read_log
from toolpin_collector.errors import UserError
from toolpin_collector.readers.exchange import read_body
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.rows import to_rows

ODD = [None, True, -1, 1.5, 10**30, float("nan"), "", "\0", "\ud83d", "x" * 2000, [], [None], [[]], {}, {"type": []}]
ROUNDS = 300


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield value, key
        yield from places(child)


def with_odd_values(lines, rng):
    lines = copy.deepcopy(lines)
    for owner, key in rng.sample(list(places(lines)), 3):
        if isinstance(owner, dict) and rng.random() < 0.2:
            del owner[key]
        else:
            owner[key] = rng.choice(ODD)
    return jsonl(lines)


def with_odd_bytes(lines, rng):
    content = rng.choice([jsonl(lines), json.dumps(lines, indent=1).encode(), gzip.compress(jsonl(lines), mtime=0)])
    for _ in range(3):
        at = rng.randrange(len(content))
        content = (
            content[:at] + rng.choice([rng.randbytes(1), b"\n", b"}", b'"', b""]) + content[at + rng.randrange(9) :]
        )
    return content


@pytest.mark.parametrize("damage", [with_odd_values, with_odd_bytes])
@pytest.mark.parametrize("kind", samples())
def test_fuzzing(tmp_path, kind, damage):
    rng, lines, path, batches = random.Random(kind), samples()[kind], tmp_path / "log", []
    for _ in range(ROUNDS):
        path.write_bytes(content := damage(lines, rng))
        batches.append(read_body(content, ReadOptions(keep_queries=True)))
        try:
            batches.append(read_files(path, keep_queries=True))
        except UserError as error:
            assert SECRET not in str(error)
    whole = joined(batches)
    assert to_rows(whole.records, 0).num_rows > ROUNDS
    assert len(whole.rejected) > ROUNDS / 10
    assert all(rejection.where and rejection.reason for rejection in whole.rejected)
    assert SECRET.encode() not in msgspec.json.encode(whole.rejected)


@pytest.mark.parametrize("kind", samples())
def test_no_content_reaches_a_batch_and_a_query_only_when_asked_for(tmp_path, kind):
    lines = samples()[kind]
    assert SECRET.encode() not in msgspec.json.encode(read_log(tmp_path, lines))
    kept = read_log(tmp_path, lines, keep_queries=True)
    lookups = [lookup for record in kept.records for lookup in (*record.searches, *record.tool_results)]
    assert SECRET in {lookup.query for lookup in lookups}
    for lookup in lookups:
        lookup.query = None
    assert kept == read_log(tmp_path, lines, "another-name.jsonl")


@pytest.mark.parametrize("kind", samples())
def test_no_value_is_quoted_in_a_rejection(tmp_path, kind):
    lines, rejected = samples()[kind], []
    for owner, key in list(places(lines)):
        original, owner[key] = owner[key], SECRET
        rejected += read_log(tmp_path, lines).rejected
        owner[key] = original
    assert len(rejected) > 10
    assert SECRET.encode() not in msgspec.json.encode(rejected)
