import pytest

from tests.support.provider_mock import ProviderMock
from tests.support.stub_collector import StubCollector
from toolpin_exporter import _outbox, _warnings, flush


@pytest.fixture(autouse=True)
def _fresh_exporter(monkeypatch, tmp_path):
    monkeypatch.setattr(_warnings, "_given", set())
    monkeypatch.setattr(_outbox, "FIRST_RETRY_SECONDS", 0.02)
    # A test that names no destination must not reach a collector that the developer is running.
    monkeypatch.setenv("TOOLPIN_EXPORT_FILE", str(tmp_path / "default.jsonl"))


@pytest.fixture
def provider():
    with ProviderMock() as mock:
        yield mock


@pytest.fixture
def collector():
    with StubCollector() as stub:
        yield stub


@pytest.fixture
def sent(collector):
    """Flush, and return every line that the collector has taken."""

    def lines():
        assert flush(60)
        return collector.lines

    return lines
