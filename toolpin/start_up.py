"""Setting up a process of toolpin's own. Loading libraries is most of a short command's time."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

from toolpin_collector.variables import set_own

_OBJECTS_OF_LIBRARIES = 500_000
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# Each is imported by a library that toolpin needs, for features that toolpin seldom or never uses.
_LOADED_WHEN_USED = frozenset(
    {
        "httpx2",  # by genai-prices
        "numpy.f2py",  # this and the next two by SciPy
        "numpy.polynomial",
        "numpy.testing",
        "scipy.stats",  # by scikit-learn
    }
)


def start_up(serving: bool = False) -> None:
    """Call this before the libraries are imported."""
    tune_process()
    # A worker starts as `python -c`, which would run a file such as `signal.py` from the user's folder.
    set_own("PYTHONSAFEPATH", "1")
    atexit.register(_skip_last_collection)
    sys.meta_path.insert(0, _WithoutPandas())
    # Two threads must not be the first to use a lazy module at the same time, and a server analyses in several.
    if not serving:
        sys.meta_path.insert(0, _WhenUsed())


def tune_process() -> None:
    # The matrices are small, so linear algebra on several threads only competes with the rest of the work.
    set_own("OPENBLAS_NUM_THREADS", "1")
    # Modules are not garbage, so the first search for cycles waits until they are loaded.
    gc.set_threshold(_OBJECTS_OF_LIBRARIES)
    gc.callbacks.append(_collect_more_often)


def _collect_more_often(*_: object) -> None:
    """Reading makes many short-lived objects and no cycles. Python's own threshold would cost a sixth of its time."""
    # This moves all that is loaded to the oldest generation, which is seldom searched, without looking at it.
    gc.freeze()
    gc.unfreeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.callbacks.remove(_collect_more_often)


def _skip_last_collection() -> None:
    """The interpreter's last act would be to search every loaded module for cycles."""
    gc.callbacks.clear()
    gc.freeze()


class _WithoutPandas:
    """Arrow and DuckDB load pandas wherever it is installed, which takes half a second. Only Spark needs it."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas" and "pyspark" not in sys.modules:
            raise ModuleNotFoundError(name, name=name)


class _WhenUsed:
    def find_spec(self, name: str, path: Sequence[str] | None, *_: object, **__: object) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _LOADED_WHEN_USED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec
