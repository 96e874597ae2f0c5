import subprocess
import sys

from tests.support.load import exporter_line

ANALYZE = """
import atexit, sys
from toolpin.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


def test_analyze_loads_no_slow_library_when_it_has_nothing_to_fit(tmp_path):
    (tmp_path / "log.jsonl").write_bytes(b"\n".join(exporter_line(number, False) for number in range(8)))
    command = [sys.executable, "-c", ANALYZE, "analyze", "log.jsonl"]
    loaded = set(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr.split())
    assert "duckdb" in loaded and not loaded & {"alembic", "pandas", "scipy", "sklearn", "sqlalchemy"}


def test_a_library_that_is_held_back_loads_when_it_is_used():
    program = """
import sys
from toolpin.start_up import start_up
start_up()
import genai_prices, pyarrow, sklearn.feature_extraction.text
pyarrow.array([1])
assert not sys.modules.keys() & {"pandas", "numpy.f2py.rules", "scipy.stats._stats_py", "httpx2._client"}
import httpx2, numpy
numpy.testing.assert_equal(httpx2.URL("http://example.test/path").path, "/path")
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_worker_runs_no_file_from_the_folder_and_an_mcp_server_still_may(tmp_path):
    (tmp_path / "signal.py").write_text("open('ran', 'w')")
    program = """
import sys
sys.path.remove("")  # as it is for the installed command
import concurrent.futures, multiprocessing
from toolpin.start_up import start_up
start_up()
print(concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")).submit(abs, -1).result())
from toolpin_collector.mcp_catalog.config import Server
assert "PYTHONSAFEPATH" not in Server(command="python").environment()
"""
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ran.stdout == "1\n" and not (tmp_path / "ran").exists()
