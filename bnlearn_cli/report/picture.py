"""SVG, PNG and PDF output, rendered by the Graphviz bundled in the pygraphviz wheel."""

from bnlearn_cli.formats.graphviz import render_dot
from bnlearn_cli.formats.registry import RenderOptions
from bnlearn_cli.network.network import Model
from bnlearn_cli.report import dot
from bnlearn_cli.report.fonts import find_fonts


def render_picture(dot_source: str, format: str) -> bytes:
    if format != "svg":
        find_fonts([dot_source])
    return render_dot(dot_source, format)


def write(network: Model, view: RenderOptions, format: str) -> bytes:
    return render_picture(dot.write(network, view), format)
