"""Setting up a process of toolpin's own. Loading libraries is most of a short command's time."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

_OBJECTS_OF_LIBRARIES = 500_000
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# SciPy imports every part of NumPy, and genai-prices imports an HTTP client for updates that toolpin never asks for.
# Two threads must not be the first to use one of these at the same time, so list nothing that a server uses.
_LOADED_WHEN_USED = frozenset({"numpy.f2py", "numpy.testing", "numpy.polynomial", "httpx2"})


def start_up() -> None:
    """Call this before the libraries are imported."""
    tune_process()
    sys.meta_path.insert(0, _OnlyWhatIsUsed())
    atexit.register(gc.freeze)  # or the interpreter's last act is to search every loaded module for cycles


def tune_process() -> None:
    # The matrices are small, so linear algebra on several threads only competes with the rest of the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Modules are not garbage, so the first search for cycles waits until they are loaded.
    gc.set_threshold(_OBJECTS_OF_LIBRARIES)
    gc.callbacks.append(_collect_more_often)


def _collect_more_often(*_: object) -> None:
    """Reading makes many short-lived objects and no cycles. Python's own threshold would cost a sixth of its time."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.callbacks.remove(_collect_more_often)


class _OnlyWhatIsUsed:
    """Keeps libraries from loading other libraries that toolpin has no use for."""

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object, **__: object) -> ModuleSpec | None:
        # Arrow and DuckDB load pandas wherever it is installed, which takes half a second. Only Spark needs it.
        if name == "pandas" and "pyspark" not in sys.modules:
            raise ModuleNotFoundError(name, name=name)
        spec = PathFinder.find_spec(name, path) if name in _LOADED_WHEN_USED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec
