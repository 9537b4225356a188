"""Progress reporting and log output for long-running commands."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click
lazy from rich import progress
lazy from rich.console import Console

from bnlearn_cli._runtime.progress import ProgressCallback, ignore_progress
from bnlearn_cli.cli.console import print_to_stderr


class _StderrLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_to_stderr(record.getMessage())


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    is_quiet = click.get_current_context().meta.get("quiet")
    logger = logging.getLogger("bnlearn_cli")
    logger.handlers, logger.propagate = [_StderrLogHandler()], False
    logger.setLevel(logging.WARNING if is_quiet else logging.INFO)
    with (
        _open_progress_bar()
        if sys.stderr.isatty() and not is_quiet
        else nullcontext(ignore_progress) as report_progress
    ):
        yield report_progress


@contextmanager
def _open_progress_bar() -> Iterator[ProgressCallback]:
    columns = (
        progress.SpinnerColumn(),
        "{task.description}",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Working", total=None)

        def update_progress(stage: str, completed: int, total: int) -> None:
            bar.tasks[task].total = total or None
            bar.update(task, description=stage, completed=completed)

        yield update_progress
