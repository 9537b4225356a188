"""bnlearn fit"""

import sys
from pathlib import Path
from typing import Any

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats.registry import RenderOptions
from bnlearn_cli.notes import NoteKind
lazy from bnlearn_cli.cli import models, summary
lazy from bnlearn_cli.cli.progress import show_progress
lazy from bnlearn_cli.formats import model


@click.command("fit", cls=GroupedHelpCommand)
@click.argument("data", type=options.FILE_PATH)
@options.model_output_options
@options.render_options
@click.option("--target", metavar="NAME", help="Learn the network that best predicts this column.")
@click.option(
    "--lags",
    type=int,
    default=0,
    metavar="N",
    help="Learn a dynamic Bayesian network with N lags.",
)
@click.option("--factors", is_flag=True, help="Add a latent factor for each group of indicators.")
@options.epsilon_option
@click.option(
    "--refine/--no-refine", default=True, help="--no-refine stops after edge orientation."
)
@options.effort_option
@click.option(
    "--require", type=(str, str), multiple=True, metavar="A B", help="Require the edge A → B."
)
@click.option(
    "--forbid", type=(str, str), multiple=True, metavar="A B", help="Forbid the edge A → B."
)
@click.option(
    "--tier",
    "tiers",
    metavar="A,B",
    multiple=True,
    help="The variables of one temporal tier. Repeatable, earliest first.",
)
@click.option(
    "--knowledge",
    type=options.FILE_PATH,
    metavar="FILE.toml",
    help="Required and forbidden edges, and tiers.",
)
@click.option(
    "--structure",
    type=options.FILE_PATH,
    metavar="GRAPH",
    help="Fit only the CPTs of this graph, after applying --require and --forbid.",
)
@click.option(
    "--hidden-causes", is_flag=True, help="Allow for latent confounders, and learn a PAG."
)
@click.option(
    "--intervened",
    metavar="COLUMN",
    help="A column of each row's intervention targets, separated by semicolons.",
)
@click.option(
    "--pseudo-count",
    type=float,
    metavar="A",
    help="Dirichlet pseudo-count per CPT cell.  [default: learned]",
)
@click.option(
    "--ess",
    type=float,
    metavar="N",
    help="Equivalent sample size of a BDeu prior, instead of --pseudo-count.",
)
@click.option(
    "--estimate",
    type=click.Choice(["mean", "mode"]),
    default="mean",
    help="The posterior mean, or the mode (MAP).  [default: mean]",
)
@click.option(
    "--bootstrap",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Estimate edge stability from N searches on half-size subsamples.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run those searches on this Dask cluster.")
@options.seed_option
@options.jobs_option
@options.build_read_options(include_column_options=True)
def command(
    data: str,
    output: tuple[str, ...],
    format: str | None,
    focus: str | None,
    bars: bool,
    title: str | None,
    structure: str | None,
    **settings: Any,
) -> None:
    """Learn a network from samples.

    DATA is a CSV, Excel, Parquet, SPSS, Stata, SAS or ARFF file, or - for standard input. On a
    terminal, the command prints a summary and saves the model as DATA's name with the extension
    .bn.json.

    \b
    Example:
      bnlearn fit data.csv -o network.png
    """
    uses_default_output = sys.stdout.isatty() and not output and not format
    output = (_choose_default_output(data),) if uses_default_output else output
    outputs = models.choose_outputs(output, format)
    for path, path_format in outputs.items():
        models.check_output(path, path_format, data, structure, settings["knowledge"])
    models.check_render_options(RenderOptions(focus, bars, title), outputs)
    graph = models.load_input(structure, outputs) if structure else None
    with show_progress() as progress:
        network = bnlearn_cli.fit(data, structure=graph, progress=progress, **settings)
    console.print_notes(network.notes)
    models.write_model(
        network, outputs, RenderOptions(focus, bars, title or models.derive_title(data))
    )
    if uses_default_output:
        summary.print_network(network, max_edges=40)
        summary.print_orientation_questions(network)
        console.print_to_stderr("", f"Saved the model as {output[0]}")


def _choose_default_output(data: str) -> str:
    """Return the default output path. An existing file must be a model that a fit can reproduce."""
    stem = "stdin" if data == "-" else Path(Path(data).name.removesuffix(".gz")).stem
    path = Path(f"{stem}.bn.json")
    if path.exists():
        try:
            fit_metadata = model.read_model(path.read_bytes()).origin
        except BnlearnError, UnicodeError:
            raise BnlearnError(
                f"{path} exists and this version can read no model from it; specify a path with -o"
            ) from None
        if fit_metadata is None or not fit_metadata.sha256:
            raise BnlearnError(f"{path} exists and was not created by fit; specify a path with -o")
        if len(fit_metadata.sha256) > 1 or any(
            note.kind is NoteKind.UPDATED for note in fit_metadata.notes
        ):
            raise BnlearnError(
                f"{path} was updated with additional data, which overwriting it would discard; "
                "specify a path with -o"
            )
    return str(path)
