import gc
import os
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from toolpin.start_up import tune_process
from toolpin_exporter import _assignments, _destinations, _watchers, uninstrument
from toolpin_exporter._sinks import FileSink

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Many tests start toolpin afresh, which takes three times as long when no bytecode is kept.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

tune_process()

PROJECT = Path(__file__).resolve().parents[1]
REAL_TRAFFIC = PROJECT.parent / "shared" / "data"
# These run first, so that no worker begins a long file when the others are nearly done.
SLOW_FOLDERS = ("released", "scale", "server", "sources", "truth")
# The process that commands are forked from finds the tests' helpers only this way.
os.environ["PYTHONPATH"] = str(PROJECT)


def pytest_addoption(parser):
    parser.addoption("--require-programs", action="store_true", help="fail, not skip, when a test's program is absent")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "program" in item.fixturenames or item.path.is_relative_to(PROJECT / "tests/integration"):
            item.add_marker("integration")
    items.sort(key=lambda item: item.path.parent.name not in SLOW_FOLDERS)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk every module that any test imports


@pytest.fixture(scope="session")
def program(request):
    """Find a program, or skip the test and name it. A name with a slash is a path under `.programs/`."""

    def find(name):
        path = PROJECT / ".programs" / name if "/" in name else shutil.which(name)
        if path is None or not Path(path).exists():
            give_up = pytest.fail if request.config.getoption("--require-programs") else pytest.skip
            give_up(f"needs the program {name}")
        return str(path)

    return find


@pytest.fixture(scope="session")
def real_traffic():
    """Public recordings, which are read in place and are not part of the project."""
    if not REAL_TRAFFIC.is_dir():
        pytest.skip("needs the public recordings in ../shared/data")
    return REAL_TRAFFIC


@pytest.fixture(autouse=True)
def _without_the_developers_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TOOLPIN_")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _without_public_certificates(request, monkeypatch):
    """Each new HTTP client would spend 30 ms on loading them, and only integration tests install anything."""
    if not request.node.get_closest_marker("integration"):
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", os.devnull)


@pytest.fixture(autouse=True)
def _exporter_forgets(tmp_path_factory, monkeypatch):
    """The exporter's state belongs to the process, so an agent that one test instruments would meet the next test."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / f"cache-{uuid.uuid4().hex}"))
    yield
    uninstrument()
    for outbox in _destinations.outboxes.values():
        outbox._sink = FileSink(tmp_path_factory.getbasetemp() / "left-over.jsonl")  # its port is no longer the test's
    _destinations.outboxes.clear()
    _watchers.instrumented.__init__()
    _assignments.assignments.close()
