"""The writers of the file formats, each imported on first use."""

from collections.abc import Callable

from bnlearn_cli.formats.registry import RenderOptions
lazy from bnlearn_cli.formats import bif, dagitty, edge_list, net, xdsl, xmlbif
lazy from bnlearn_cli.formats import model as model_file
lazy from bnlearn_cli.formats.toml import writing as toml_writing
lazy from bnlearn_cli.network.network import Model
lazy from bnlearn_cli.report import dot, page, picture

_WRITERS: dict[str, Callable[[Model, RenderOptions], str | bytes]] = {
    "json": lambda model, _: model_file.write_model_json(model),
    "toml": lambda model, _: toml_writing.write_toml(model),
    "xdsl": lambda model, _: xdsl.write_xdsl(model),
    "xmlbif": lambda model, _: xmlbif.write_xmlbif(model),
    "net": lambda model, _: net.write_net(model),
    "edges": lambda model, _: edge_list.write_edge_list(model),
    "dagitty": lambda model, _: dagitty.write_dagitty(model),
    "bif": lambda model, _: bif.write_bif(model),
    "dot": lambda model, view: dot.write(model, view),
    "html": lambda model, view: page.write(model, view),
    "svg": lambda model, view: picture.write(model, view, "svg"),
    "png": lambda model, view: picture.write(model, view, "png"),
    "pdf": lambda model, view: picture.write(model, view, "pdf"),
}


def render_model(model: Model, format: str, view: RenderOptions | None = None) -> bytes:
    content = _WRITERS[format](model, view or RenderOptions())
    return content.encode() if isinstance(content, str) else content
