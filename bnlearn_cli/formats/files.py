"""Size-limited reading of model files, and atomic writing."""

import gzip
import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bnlearn_cli import limits
from bnlearn_cli.errors import BnlearnError


@contextmanager
def open_atomic(path: str | Path) -> Iterator[IO[bytes]]:
    """Open a file that atomically replaces `path` on success. A `.gz` extension enables gzip."""
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe
            with open(path, "wb") as stream:
                yield stream
        else:
            with _open_temporary_file(Path(path).resolve()) as temporary_file:
                yield temporary_file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BnlearnError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def _open_temporary_file(target: Path) -> Iterator[IO[bytes]]:
    temporary_path = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}")
    try:
        with temporary_path.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary_path)
            if target.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as gzip_file:
                    yield gzip_file  # type: ignore[misc]
            else:
                yield file
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def read_bytes(path: str | Path) -> bytes:
    if path == "-":
        content = _read_limited(sys.stdin.buffer)
    else:
        with open(path, "rb") as file:
            content = _read_limited(file)
    return (
        _read_limited(gzip.open(io.BytesIO(content)))
        if content.startswith(b"\x1f\x8b")
        else content
    )


def _read_limited(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while block := stream.read(1 << 20):
        content.write(block)
        if content.tell() > limits.MAX_MODEL_BYTES:
            raise BnlearnError(f"the model exceeds the limit of {limits.MAX_MODEL_BYTES >> 20} MiB")
    return content.getvalue()
