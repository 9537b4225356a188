"""Model lookup, output validation and model writing for the commands."""

import os
import re
import stat
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from bnlearn_cli.api.load import load_with_bases
from bnlearn_cli.cli.console import print_notes, print_to_stderr
from bnlearn_cli.errors import BnlearnError, UsageError, format_list
from bnlearn_cli.formats.files import open_atomic, read_bytes
from bnlearn_cli.formats.registry import (
    FORMATS,
    RenderOptions,
    choose_format,
    describe_losses,
    detect_format,
    get_chart_format,
    get_extension,
)
from bnlearn_cli.network.network import Model, get_diagram
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.report.writers import render_model

_DECISION_AWARE_COMMANDS = "decide", "export", "show", "update"  # They use or preserve decisions.


type OutputFormats = Mapping[str, str]
"""The format of each file to write. `-` is standard output."""


def choose_outputs(paths: Sequence[str], format: str | None) -> OutputFormats:
    return {path or "-": choose_format(format, path) for path in paths or ["-"]}


def find_model(path: str | None, data: str | None = None, output: str | None = None) -> Model:
    """Load the model from `path`, else piped stdin, else the working directory's only `*.bn.json`.

    `output` is a path to be written, which must not be an input.
    """
    return load_model_and_path(path, data, {output: None} if output else {})[0]


def load_model_and_path(
    path: str | None, data: str | None, outputs: Mapping[str, str | None]
) -> tuple[Model, str]:
    """Load a model like `find_model`, and return it with the resolved path.

    One of the `outputs` may overwrite the model's file, if it has the same format.
    """
    if path == data == "-":
        raise UsageError("the model and the data cannot both come from standard input")
    if path is None and data != "-" and _is_stdin_redirected():
        path = "-"
    if path is None:
        candidate_paths = sorted(map(str, Path().glob("*.bn.json")))
        if not candidate_paths:
            raise UsageError(
                "no *.bn.json in the working directory; specify a model file, "
                "or create one with: bnlearn fit DATA -o model.bn.json"
            )
        if len(candidate_paths) > 1:
            raise UsageError(
                "the working directory has several models; specify one after the command: "
                f"{format_list(candidate_paths)}"
            )
        print_to_stderr(f"Using {(path := candidate_paths[0])}")
    for output, format in outputs.items():
        is_rewritten = (
            format
            and path != "-"
            and _is_same_file(path, output)
            and detect_format(read_bytes(path)) == format
        )
        check_output(output, format, data, None if is_rewritten else path)
    model = load_input(path, outputs)
    diagram = get_diagram(model)
    command = click.get_current_context().command.name
    if diagram and not diagram.pure_decisions and command not in _DECISION_AWARE_COMMANDS:
        print_notes([NoteKind.DECISIONS_IGNORED()])
    return model, path


def load_input(path: str, outputs: Collection[str]) -> Model:
    """Load a model, and reject `outputs` that would overwrite one of its base models."""
    model, bases = load_with_bases(path)
    for output in outputs:
        check_output(output, None, *bases)
    return model


def derive_title(path: str | None) -> str | None:
    """Return the file name without its extensions, as the title of the dataset."""
    name = Path(path).name if path and path != "-" else ""
    return re.sub(r"(\.bn)?\.\w+(\.gz)?$", "", name) or None


def check_render_options(render_options: RenderOptions, outputs: OutputFormats) -> None:
    """Reject the `render_options` that none of the `outputs` uses."""
    render_options.check_formats(*outputs.values())
    if render_options.title is not None and "html" not in outputs.values():
        raise UsageError("`title` applies only to the report, whose format is html")


def check_extension(output: str | None, *extensions: str) -> None:
    if get_extension(output) not in ("", *extensions):
        raise UsageError(
            f"the output format is {extensions[0].upper()}, "
            f"so {output} should end in .{extensions[0]}"
        )


def check_chart_output(output: str | None, *inputs: str) -> None:
    if output is not None:
        get_chart_format(output)
        check_output(output, None, *inputs)


def check_output(output: str | None, format: str | None, *inputs: str | None) -> None:
    """Reject an `output` that is unwritable or is one of the `inputs`, before any computation."""
    if output in (None, "-"):
        if format in ("png", "pdf") and sys.stdout.isatty():
            raise UsageError(f"a terminal cannot display {format}; add -o network.{format}")
        return
    target = Path(str(output))
    if target.is_dir() or not target.resolve().parent.is_dir():
        reason = "it is a directory" if target.is_dir() else "no such directory"
        raise BnlearnError(f"cannot write {output}: {reason}")
    for path in filter(None, [*inputs, click.get_current_context().meta.get("schema")]):
        if _is_same_file(path, output):
            raise UsageError(f"{output} is an input of this command; choose another output path")


def write_model(
    network: Model, outputs: OutputFormats, render_options: RenderOptions | None = None
) -> None:
    """Write visual formats last, and attempt every output even if an earlier one fails."""
    errors = []
    for output, format in sorted(
        outputs.items(), key=lambda path_and_format: FORMATS[path_and_format[1]].is_visual
    ):
        try:
            content = render_model(network, format, render_options)
            print_notes(describe_losses(network, format))
            with open_output(output) as file:
                file.write(content)
        except BnlearnError as error:
            errors.append(error if len(outputs) == 1 else type(error)(f"{output}: {error}"))
    if errors:
        raise type(errors[0])("; ".join(map(str, errors)))


@contextmanager
def open_output(output: str | None) -> Iterator[IO[bytes]]:
    if output is None or output == "-":
        yield sys.stdout.buffer
    else:
        with open_atomic(output) as file:
            yield file


def _is_same_file(path: str, output: str | None) -> bool:
    input_status = _stat_stdin() if path == "-" else os.stat(path) if os.path.exists(path) else None
    return bool(
        input_status
        and output
        and os.path.isfile(output)
        and os.path.samestat(input_status, os.stat(output))
    )


def _stat_stdin() -> os.stat_result | None:
    try:
        return os.fstat(sys.stdin.fileno())
    except AttributeError, OSError:  # stdin is closed or has no file descriptor.
        return None


def _is_stdin_redirected() -> bool:
    status = _stat_stdin()
    return status is not None and (stat.S_ISFIFO(status.st_mode) or stat.S_ISREG(status.st_mode))
