import pytest

from toolpin_collector.store import Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "toolpin.duckdb") as opened:
        yield opened
