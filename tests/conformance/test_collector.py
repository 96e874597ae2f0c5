import json
from typing import get_args

import pytest

from tests.conformance import runner
from tests.conformance.runner import FIXTURES, SECRET, record_of, whole_line
from toolpin_collector.readers.wire.failure import ERROR_PATTERNS
from toolpin_collector.records import ErrorKind


@pytest.mark.parametrize("name", FIXTURES)
def test_the_collector_reads_the_whole_bodies(name):
    fixture = FIXTURES[name]
    line = whole_line(fixture)
    assert record_of(line) == fixture["record"]
    assert SECRET in json.dumps(line)
    assert SECRET not in json.dumps(fixture["record"])
    if "events" in fixture:
        text = "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in fixture["events"])
        assert record_of(line | {"response_sse": text}) == fixture["record"]


def test_the_error_patterns_are_those_that_the_exporters_hold():
    assert [[kind, list(phrases)] for kind, phrases in ERROR_PATTERNS] == runner.ERROR_PATTERNS


def test_every_kind_of_error_has_a_fixture():
    assert {fixture["record"].get("error") for fixture in FIXTURES.values()} == {None, *get_args(ErrorKind)}
