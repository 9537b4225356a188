"""bnlearn export"""

import click

from bnlearn_cli.cli import options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.formats.registry import RenderOptions
lazy from bnlearn_cli.cli import models


@click.command("export", cls=GroupedHelpCommand)
@options.model_argument
@options.model_output_options
@options.render_options
@options.quiet_option
def command(
    model: str | None,
    output: tuple[str, ...],
    format: str | None,
    focus: str | None,
    bars: bool,
    title: str | None,
) -> None:
    """Write a model in another format.

    \b
    Example:
      bnlearn export model.json -o report.html
    """
    outputs = models.choose_outputs(output, format)
    models.check_render_options(RenderOptions(focus, bars, title), outputs)
    network, path = models.load_model_and_path(model, None, outputs)
    models.write_model(
        network, outputs, RenderOptions(focus, bars, title or models.derive_title(path))
    )
