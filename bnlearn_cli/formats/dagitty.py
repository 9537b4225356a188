"""The dagitty graph format, as written by its R package and web application."""

from itertools import product
from typing import Any

from bnlearn_cli.errors import escape_control_characters
from bnlearn_cli.formats.grammar import decode_text, parse_statements, strip_quotes
from bnlearn_cli.formats.graphs import FALSE_VALUES, build_structure, parse_edge
from bnlearn_cli.graph.structure import Edge, Structure
from bnlearn_cli.network.network import Model, get_intended_structure

_GRAMMAR = r"""
start: NAME NAME? group
group: "{" ((chain | _setting) ";"?)* "}"
chain: (NAME | group) (ARROW (NAME | group))* options?
_setting: setting
setting: NAME "=" NAME
options: "[" ((NAME | setting) ("," | ";")?)* "]"

ARROW: /<->|<-@|@->|@-@|@--|--@|->|<-|--/
NAME: /"(?:[\\]"|[^"])*"|-?[\w.]+/
%ignore /\s+/
"""
_EDGE_SYMBOLS = {"-->": "->", "---": "--", "<->": "<->", "o->": "@->", "o-o": "@-@"}


def write_dagitty(model: Model) -> str:
    graph = get_intended_structure(model)
    edges = graph.display_edges
    kind = (
        "pag"
        if graph.pag is not None
        else "dag"
        if all(edge.directed for edge in edges)
        else "pdag"
    )
    lines = [
        _quote_name(name)
        + " [latent]" * (name in graph.unobserved)
        + " [selected]" * (name in graph.selected)
        for name in graph.nodes
    ]
    lines += [
        f"{_quote_name(edge.source)} {_EDGE_SYMBOLS[edge.type]} {_quote_name(edge.target)}"
        for edge in edges
    ]
    return "\n".join([f"{kind} {{", *lines, "}\n"])


def read_dagitty(content: bytes) -> Structure:
    edges: list[Edge] = []
    latent: list[str] = []
    selection_variables: list[str] = []

    def visit_subtree(subtree: Any) -> list[str]:
        """Return the variables of a name or group, collecting edges and latent or selection
        flags."""
        if isinstance(subtree, str):
            return [strip_quotes(subtree).replace('\\"', '"').strip()]
        names = []
        for chain in (child.children for child in subtree.children if child.data == "chain"):
            options = chain.pop().children if getattr(chain[-1], "data", "") == "options" else []
            operands = list(map(visit_subtree, chain[::2]))
            for left, arrow, right in zip(operands, chain[1::2], operands[1:], strict=False):
                edges.extend(
                    parse_edge(source, arrow, target) for source, target in product(left, right)
                )
            flags = _parse_flags(options) if len(operands) == 1 else set()
            if flags & {"latent", "unobserved", "u", "l"}:
                latent.extend(operands[0])
            if "selected" in flags:
                selection_variables.extend(operands[0])
            names += [name for operand in operands for name in operand]
        return names

    kind, *_, body = parse_statements(_GRAMMAR, decode_text(content))
    return build_structure(
        visit_subtree(body), edges, latent, kind.lower() in ("pag", "mag"), selection_variables
    )


def _parse_flags(options: list[Any]) -> set[str]:
    """Return the option keys that have no value, or a value outside `FALSE_VALUES`."""
    pairs = ((option, "1") if isinstance(option, str) else option.children for option in options)
    return {
        strip_quotes(key).lower()
        for key, value in pairs
        if strip_quotes(value).lower() not in FALSE_VALUES
    }


def _quote_name(name: str) -> str:
    """Quote `name`, escaping only quotes. A trailing space protects names that parse as syntax."""
    text = escape_control_characters(name).replace('"', '\\"')
    return f'"{text} "' if name in ("graph", "node") or text.endswith("\\") else f'"{text}"'
