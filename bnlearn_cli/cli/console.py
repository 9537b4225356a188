"""Console output. Control characters in user-supplied text are always escaped."""

import sys
from collections.abc import Iterable, Mapping, Sequence

import click
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.text import Text

from bnlearn_cli.cli.keywords import replace_keywords_with_options
from bnlearn_cli.errors import escape_control_characters
lazy from bnlearn_cli.cli.json_output.base import JsonObject
lazy from bnlearn_cli.scores.independence_testing import MIN_P_VALUE

MAX_PRINTED_ALTERNATIVES = 4


def print_lines(*lines: str) -> None:
    for line in lines:
        click.echo(escape_control_characters(line))


def print_to_stderr(*lines: str) -> None:
    for line in lines:
        # Not click.echo: the progress bar redirects sys.stderr.
        print(escape_control_characters(line), file=sys.stderr, flush=True)


def print_notes(notes: Iterable[str]) -> None:
    print_to_stderr(*map(format_note, notes))


def format_note(text: str) -> str:
    return f"Note: {replace_keywords_with_options(text)}"


def print_evidence(given: Mapping[str, Sequence[str]]) -> None:
    if given:
        print_lines(
            "Given "
            + ", ".join(f"{name} = {' or '.join(states)}" for name, states in given.items())
        )


def print_alternative(arcs: Iterable[tuple[str, str]], weight: float) -> None:
    arc_list = ", ".join(f"{source} → {target}" for source, target in arcs)
    print_lines("", f"If {arc_list}", f"({weight:.0%} of the posterior graph samples)")


def print_omitted_alternatives(count: int) -> None:
    if count > MAX_PRINTED_ALTERNATIVES:
        print_lines(
            "",
            f"--json also lists the other {count - MAX_PRINTED_ALTERNATIVES:,}, "
            "of equal or lower probability.",
        )


def print_json(output: JsonObject) -> None:
    click.echo(output.to_json())


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left_aligned: int) -> None:
    """Print untruncated columns: the first `left_aligned` left-aligned, the rest right-aligned."""
    escaped_rows = [list(map(escape_control_characters, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*escaped_rows, strict=True)]
    lines = []
    for row in escaped_rows:
        paddings = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = (
            cell + padding if column_index < left_aligned else padding + cell
            for column_index, (cell, padding) in enumerate(zip(row, paddings, strict=True))
        )
        lines.append("  ".join(cells).rstrip())
    print_heading(lines[0])
    click.echo("\n".join(["  ".join("─" * width for width in widths), *lines[1:]]))


def print_heading(text: str) -> None:
    if not sys.stdout.isatty():
        return print_lines(text)
    Console().print(Text(escape_control_characters(text), "bold cyan"), soft_wrap=True)


def format_p_value(value: float, prefix: str = "") -> str:
    return f"{prefix}{value:.4g}" if value > MIN_P_VALUE else f"< {MIN_P_VALUE:g}"


def format_optional_number(value: float | None, format_spec: str = ".4g") -> str:
    return "" if value is None else format(value, format_spec)
