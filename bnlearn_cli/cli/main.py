"""The `bnlearn` entry point, with process setup and error handling."""

import codecs
import gc
import io
import os
import signal
import sys
from typing import Any

import click

from bnlearn_cli import __version__
from bnlearn_cli.cli.commands import COMMAND_LOADERS
from bnlearn_cli.cli.help import COMMAND_GROUPS
from bnlearn_cli.cli.keywords import replace_keywords_with_options
from bnlearn_cli.errors import BnlearnError, UsageError, escape_control_characters

COMMANDS = tuple(name for names in COMMAND_GROUPS.values() for name in names)


_ASCII_FALLBACKS = str.maketrans(
    {
        "─": "-",
        "—": "--",
        "–": "-",
        "→": "->",
        "←": "<-",
        "↔": "<->",
        "ε": "eps",
        "²": "^2",
        "…": "...",
    }
)


class LazyCommandGroup(click.Group):
    """A group that imports each subcommand's module on first use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return COMMAND_LOADERS[cmd_name]() if cmd_name in COMMAND_LOADERS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in COMMAND_GROUPS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{command.name:9}", command.get_short_help_str(200)) for command in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except BrokenPipeError:
            raise  # Click handles this without a message.
        except KeyboardInterrupt:
            message, exit_status = "interrupted", 130
        except MemoryError:
            message, exit_status = "there is not enough memory for this input", 1
        except (BnlearnError, OSError) as error:
            message = replace_keywords_with_options(str(error))
            exit_status = 2 if isinstance(error, UsageError) else 1
        click.echo(f"Error: {escape_control_characters(message)}", err=True)
        ctx.exit(exit_status)


@click.group(
    cls=LazyCommandGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="bnlearn")
def main() -> None:
    """Learn a Bayesian network from tabular data, and run inference on it.

    \b
    Example:
      bnlearn fit data.csv
      bnlearn dsep --x A --y B --given C
    """


def _replace_unencodable(error: UnicodeError) -> tuple[str, int]:
    """Replace unencodable symbols with ASCII fallbacks, or else with backslash escapes."""
    assert isinstance(error, UnicodeEncodeError)
    replacement = error.object[error.start : error.end].translate(_ASCII_FALLBACKS)
    return replacement.encode("ascii", "backslashreplace").decode(), error.end


def _exit_on_unraisable_interrupt(unraisable: Any) -> None:
    """Exit on a KeyboardInterrupt inside a JIT compiler callback, where it cannot propagate."""
    if not isinstance(unraisable.exc_value, KeyboardInterrupt):
        return sys.__unraisablehook__(unraisable)
    click.echo("Error: interrupted", err=True)
    os._exit(130)


def run() -> None:
    # Most runs take under a second, largely in imports. These three settings cut that time.
    sys.setswitchinterval(2e-4)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(5_000_000)
    # Arrow's default allocator reserves 1 GB of address space, which fails under `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    codecs.register_error("bnlearn", _replace_unencodable)
    sys.unraisablehook = _exit_on_unraisable_interrupt
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="bnlearn")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Run cleanup on SIGTERM too.
    try:
        main(prog_name="bnlearn")
    finally:
        gc.freeze()
