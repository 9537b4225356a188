"""Imports numba and the kernel modules in the background. The import takes as long as most
searches."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def preload_module(module: str) -> Iterator[None]:
    """Import `module` in a thread. The body should release the GIL, and must not import numba."""
    thread = threading.Thread(target=import_module, args=[module])
    thread.start()
    try:
        yield
    finally:
        thread.join()
