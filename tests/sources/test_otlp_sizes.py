import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import spans
from toolpin_collector.ingest import otlp
from toolpin_collector.ingest.limits import Refusal
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.otlp.sizes import has_more_items

SIZE = 16 * 2**20


def field(number, content):
    size = len(content)
    return bytes([number << 3 | 2, *(size >> shift & 0x7F | 0x80 for shift in (0, 7, 14)), size >> 21]) + content


@pytest.mark.parametrize(
    "make",
    [
        lambda: field(1, field(2, b"\x12\x00" * (SIZE // 2))),
        lambda: field(1, b"\x12\x00" * (SIZE // 2)),
        lambda: b'{"resourceSpans":[{"scopeSpans":[{"spans":[' + b"{}," * (SIZE // 3) + b"{}]}]}]}",
    ],
    ids=["spans", "scopes", "json"],
)
def test_a_body_of_empty_spans_is_refused_before_it_is_decoded(make, monkeypatch):
    for decoder in ("from_protobuf", "parse"):
        monkeypatch.setattr(otlp, decoder, lambda *_: pytest.fail("the body was decoded"))
    body = make()
    with pytest.raises(Refusal, match=r"over the limit of|over 48 MiB") as refusal:
        otlp._read("traces", body[:1] != b"{", body, ReadOptions())
    assert refusal.value.status == 413


@given(st.lists(st.integers(0, 4), min_size=1, max_size=4).filter(lambda sizes: sum(sizes) > 3))
def test_items_are_counted_exactly(sizes):
    groups = ([spans.span("call", 0, 1, spans.chat()) for _ in range(size)] for size in sizes)
    export = b"".join(spans.protobuf(spans.traces(*group)) for group in groups)
    assert (has_more_items(export, sum(sizes) - 1), has_more_items(export, sum(sizes))) == (True, False)
