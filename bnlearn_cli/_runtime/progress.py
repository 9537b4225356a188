"""Progress reporting for long-running operations."""

from collections.abc import Callable

ProgressCallback = Callable[[str, int, int], None]
"""Called with the stage's name, the completed step count, and the total (0 if unknown)."""


def ignore_progress(stage: str, done: int, total: int) -> None:
    """Report nothing."""
