"""JIT decorators for kernels, which are compiled once, cached on disk, and release the GIL.

This is the only module that uses numba's private API: the option `_nrt` and the cache classes.
pyproject.toml therefore caps numba at the newest version that the tests have passed on.
"""

import logging
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from llvmlite import binding, ir
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

# Kernels work in arrays that their callers own, so they need no reference counts (`_nrt`).
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only Python calls.

    It and all its callees must be in files named `*kernels.py` in one directory. A change to any of
    those files invalidates the cache.
    """
    compiled = njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # No cache directory is writable, so every run compiles.
        compiled._cache = _NoCache()
    return cast(Function, compiled)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined, as arrays are slow to pass."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def jit_inline_ir[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline a function into its single caller at the numba IR level.

    A separately compiled function has all its callees optimised again, so each level of calls adds
    seconds to the first run.
    """
    return cast(Function, njit(inline="always", **_OPTIONS)(function))


def jit_fastmath[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `jit_inline`, but separately, and allow reassociation so that sums vectorise."""
    options = {"fastmath": {"reassoc", "contract", "arcp"}, **_OPTIONS}
    return cast(Function, njit(no_cpython_wrapper=True, **options)(function))


_compile_hooks: list[Callable[[], None]] = []


@contextmanager
def register_compile_hook(hook: Callable[[], None] | None) -> Iterator[None]:
    """Within this context, make the first kernel cache miss call `hook` and retry the lookup."""
    _compile_hooks[:] = [hook] if hook else []
    try:
        yield
    finally:
        _compile_hooks.clear()


@cache
def _announce_compiling() -> None:
    logging.getLogger("bnlearn_cli").info("Compiling. This takes 10 to 20 seconds, only once.")


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce_compiling()


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's disk cache, with faster loading. Any failure is treated as a cache miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        sources = sorted(Path(function.__code__.co_filename).parent.glob("*kernels.py"))
        source_checksums = [zlib.crc32(source.read_bytes()) for source in sources]
        self._cache_file = _ChecksummedCacheFile(
            self._cache_path, self._impl.filename_base, source_checksums
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        overload = self._load_without_refresh(signature, context)
        if overload is None:
            _announce_compiling()
        if overload is None and _compile_hooks:
            _compile_hooks.pop()()
            return self._load_without_refresh(signature, context)
        return overload

    def _load_without_refresh(self, signature: Any, context: Any) -> Any:
        # A refresh imports the whole compiler, which takes a third of a short run, and which
        # kernels without `_nrt` do not need. numba holds its compiler lock here.
        context.refresh, overload = lambda: None, None
        try:
            overload = super().load_overload(signature, context)
        except Exception:  # Unpickling a corrupt file can raise any exception.
            with suppress(OSError):
                self.flush()
        finally:
            del context.refresh
        return overload

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # For example, a full disk or an irreplaceable corrupt index.
            super().save_overload(signature, compiled)


def _strip_bitcode(bitcode: bytes) -> bytes:
    """Return a stub module that defines the same symbols as `bitcode`.

    numba stores the full module for linking into other compiled functions, which no kernel needs,
    and parsing it takes half of a kernel's load time.
    """
    full_module, stub_module = binding.parse_bitcode(bitcode), ir.Module()
    for symbol in (*full_module.functions, *full_module.global_variables):
        if symbol.name and not symbol.is_declaration:
            ir.GlobalVariable(stub_module, ir.IntType(8), symbol.name).initializer = ir.IntType(8)(
                0
            )
    return binding.parse_assembly(str(stub_module)).as_bitcode()


class _ChecksummedCacheFile(IndexDataCacheFile):  # type: ignore[misc]
    """Stores machine code with zlib's checksum, since corrupt code would crash the process.

    numba reuses the names of data files, and writes the index first. After an interrupted or
    concurrent write, the index can refer to a file with other code, so each file stores its
    identity.
    """

    def save(self, key: Any, data: Any) -> None:
        (library, kind, (machine_code, bitcode)), *remaining_fields = data
        stripped_data = (library, kind, (machine_code, _strip_bitcode(bitcode))), *remaining_fields
        super().save(key, (self._get_identity(key), stripped_data))

    def load(self, key: Any) -> Any:
        identity, data = super().load(key) or (None, None)
        return data if identity == self._get_identity(key) else None

    def _get_identity(self, key: Any) -> tuple[Any, ...]:
        return self._version, self._source_stamp, key

    def _save_data(self, name: str, data: Any) -> None:
        with self._open_for_write(self._data_path(name)) as file:
            file.write(zlib.compress(self._dump(data), level=0))

    def _load_data(self, name: str) -> Any:
        return pickle.loads(zlib.decompress(Path(self._data_path(name)).read_bytes()))
