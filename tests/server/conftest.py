from contextlib import ExitStack, closing

import pytest
from starlette.testclient import TestClient

from toolpin.server.app import create_app
from toolpin.server.service import Service
from toolpin.settings import Settings
from toolpin_collector.store import Store


@pytest.fixture
def open_client(tmp_path):
    """The whole application on a real store, with no socket and no schedule. `client.service` is its Service."""
    with ExitStack() as stack:

        def open_with(generated=False, **settings):
            store = stack.enter_context(Store(tmp_path / "toolpin.duckdb"))
            service = stack.enter_context(closing(Service(store, Settings(**settings), generated)))
            client = stack.enter_context(TestClient(create_app(service), base_url="http://127.0.0.1:8741"))
            client.service = service
            return client

        yield open_with


@pytest.fixture
def client(open_client):
    return open_client()
