from pathlib import Path

from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.formats.files import open_atomic
from bnlearn_cli.formats.registry import RenderOptions, choose_format, describe_losses
from bnlearn_cli.network.network import Model
from bnlearn_cli.report.writers import render_model


@validate_arguments
def save(
    network: Model,
    path: str | Path,
    format: str | None = None,
    *,
    focus: str | None = None,
    bars: bool = False,
    title: str | None = None,
) -> list[str]:
    """Write a network to a file. An existing file is replaced atomically.

    Returns notes on what the format could not represent exactly.

    Args:
        network: A network or, for images and the report, a bare graph.
        path: The output file. The extension `.gz` compresses it.
        format: A format of `bnlearn export`. By default, inferred from the file extension.
        focus: In an image, draw only this variable and its Markov blanket.
        bars: In an image, draw each variable's probabilities.
        title: The name of the dataset in the report.
    """
    format = choose_format(format, path)
    render_options = RenderOptions(focus, bars, title)
    render_options.check_formats(format)
    content = render_model(network, format, render_options)
    with open_atomic(path) as file:
        file.write(content)
    return describe_losses(network, format)
