"""Options that several commands share."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import UsageError
from bnlearn_cli.formats.registry import WRITABLE_FORMATS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE_PATH = click.Path(allow_dash=True, readable=False)


def compose_decorators(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def is_given(name: str) -> bool:
    """Return whether the option `name` was specified on the command line."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def build_names_option(option: str, help: str, required: bool = False) -> Decorator:
    return click.option(option, metavar="NAME", multiple=True, required=required, help=help)


def build_data_option(help: str, required: bool = True) -> Decorator:
    return click.option("--data", type=FILE_PATH, metavar="DATA", required=required, help=help)


model_argument = click.argument("model", type=FILE_PATH, required=False)
x_option = build_names_option(
    "--x", "A variable; repeat it or use commas for a set.", required=True
)
y_option = build_names_option("--y", "The second variable or set.", required=True)
given_option = build_names_option("--given", "Variables to condition on.")
evidence_option = click.option(
    "--given",
    metavar="NAME=STATE",
    multiple=True,
    help="The evidence. A=a,A=b allows either state, and 'Age>=50' a range.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    help="Suppress progress output, but not notes.",
    callback=lambda context, _, value: context.meta.update(quiet=value),
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    help="The random seed.  [default: 0]",
)
effort_option = click.option(
    "--effort",
    type=float,
    default=1.0,
    metavar="N",
    help="Multiplier of the search budget.  [default: 1]",
)
jobs_option = click.option(
    "--jobs", type=int, metavar="N", help="CPU cores to use, or -1 for all.  [default: all]"
)
chart_option = click.option(
    "-o", "--output", type=FILE_PATH, metavar="FILE", help="Draw a chart, as SVG, PNG or PDF."
)
epsilon_option = click.option(
    "--epsilon",
    metavar="auto|NATS",
    help="The conditional mutual information (CMI) threshold for dependence.  "
    "[default: auto, or the model's]",
)
level_option = click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    metavar="P",
    help="The confidence or credible level of intervals.  [default: 0.95]",
)
output_option = click.option(
    "-o", "--output", type=FILE_PATH, metavar="FILE", help="Write to this file."
)
model_output_options = compose_decorators(
    click.option(
        "-o",
        "--output",
        type=FILE_PATH,
        metavar="FILE",
        multiple=True,
        help="Write to this file. Repeat it for several.",
    ),
    click.option(
        "--format",
        type=click.Choice(WRITABLE_FORMATS),
        help="The output format.  [default: from the file extension, or json]",
    ),
)

render_options = compose_decorators(
    click.option("--focus", metavar="NAME", help="Draw only this variable and its Markov blanket."),
    click.option("--bars", is_flag=True, help="Draw each variable's marginal distribution."),
    click.option(
        "--title",
        metavar="TEXT",
        help="The dataset's title in the report.  [default: the file name]",
    ),
)

_FILE_OPTIONS = compose_decorators(
    click.option("--encoding", metavar="NAME", help="The character encoding, such as cp1252."),
    click.option("--delimiter", metavar="CHAR", help="The field delimiter; 'tab' for a tab."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal separator."),
    click.option("--header/--no-header", default=None, help="Whether the first row is a header."),
    click.option(
        "--header-rows",
        type=int,
        metavar="N",
        help="The number of header rows (names, units or captions).",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--weight", metavar="COLUMN", help="A column of frequency weights."),
    click.option("--sampling-weight", metavar="COLUMN", help="A column of survey weights."),
    click.option("--group", metavar="COLUMN", help="A column of cluster identifiers."),
    click.option("--time", metavar="COLUMN", help="A column of timestamps."),
    click.option(
        "--independent-rows", is_flag=True, help="Do not auto-detect cluster or time columns."
    ),
    click.option(
        "--missing",
        metavar="TEXT",
        multiple=True,
        help="A missing-value token, in addition to the defaults (empty, ?, NA, ...).",
    ),
    click.option(
        "--not-missing",
        metavar="TEXT",
        multiple=True,
        help="A default missing-value token to read as a state.",
    ),
    click.option(
        "--schema",
        type=FILE_PATH,
        metavar="FILE.toml",
        help="Per-column read options, as written by inspect.",
    ),
)
_COLUMN_OPTIONS = compose_decorators(
    click.option(
        "--missing-as-state", is_flag=True, help="Treat missing values as an additional state."
    ),
    click.option("--verbatim", is_flag=True, help="Do not merge label variants."),
    build_names_option("--columns", "Use only these columns."),
    build_names_option("--exclude", "Exclude these columns."),
    build_names_option("--categorical", "Force these columns to be categorical."),
    build_names_option("--numeric", "Force these columns to be continuous."),
    click.option(
        "--bins",
        metavar="N|NAME=CUTS",
        multiple=True,
        help="The bin count of all continuous variables, or one column's bin edges: Age=18,45,65.",
    ),
)


def _parse_bins(texts: Iterable[str]) -> tuple[dict[str, Any], dict[str, list[float]]]:
    """Parse `--bins` into the `bins` keyword, if a bin count is given, and bin edges by column."""
    parsed: dict[str, Any] = {}  # The bin count is stored under the empty name.
    for text in texts:
        name, _, value_text = map(str.strip, text.rpartition("="))
        try:
            value = list(map(float, value_text.split(","))) if name else int(value_text)
        except ValueError:
            raise UsageError(
                f"--bins takes a number, or bin edges as in Age=18,45,65; got {text!r}"
            ) from None
        if name in parsed and parsed[name] != value:
            raise UsageError(
                f"--bins takes one value for {name or 'all columns'}, got {parsed[name]}, {value}"
            )
        parsed[name] = value
    return {"bins": parsed.pop("")} if "" in parsed else {}, parsed


def build_read_options(include_column_options: bool) -> Decorator:
    """Build a decorator that adds the read options, and passes them as the argument `reading`."""

    def collect_read_options(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def invoke_command(**arguments: Any) -> Any:
            read_arguments = {
                key: arguments.pop(key)
                for key in ReadOptions.__dataclass_fields__
                if key in arguments
            }
            for key in ("missing", "not_missing"):
                read_arguments[key] = [
                    part.strip() for text in read_arguments[key] for part in text.split(",")
                ]
            read_arguments["delimiter"] = {"tab": "\t", "\\t": "\t"}.get(
                read_arguments["delimiter"], read_arguments["delimiter"]
            )
            bin_count_keyword, bin_edges = _parse_bins(read_arguments.pop("bins", ()))
            click.get_current_context().meta["schema"] = read_arguments["schema"]
            return command(
                reading=ReadOptions(**read_arguments, **bin_count_keyword).set_bin_edges(bin_edges),
                **arguments,
            )

        return invoke_command

    return compose_decorators(
        _FILE_OPTIONS,
        _COLUMN_OPTIONS if include_column_options else compose_decorators(),
        quiet_option,
        collect_read_options,
    )
