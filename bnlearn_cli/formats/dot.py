"""Reads Graphviz's DOT language, with Graphviz. `report.dot` writes it."""

import html
import re
from typing import Any

from bnlearn_cli.formats.grammar import decode_text
from bnlearn_cli.formats.graphs import FALSE_VALUES, build_structure, parse_edge
from bnlearn_cli.formats.graphviz import parse_dot
from bnlearn_cli.graph.structure import Structure

_DIRECTIONS = {"forward": "->", "back": "<-", "both": "<>", "none": "--"}


def read_dot(content: bytes) -> Structure:
    """Parse DOT. Variables are named by label if labels are unique; invisible edges are ignored."""
    is_directed, nodes, edges = parse_dot(decode_text(content))
    names = {
        node: _parse_label(nodes[node].get("label") or "") or _parse_label(node) for node in nodes
    }
    if len(set(names.values())) < len(names):
        names = {node: _parse_label(node) for node in names}
    return build_structure(
        names.values(),
        (
            parse_edge(names[source], _get_edge_symbol(attributes, is_directed), names[target])
            for source, target, attributes in edges
            if "invis" not in (attributes.get("style") or "")
        ),
        [names[node] for node in nodes if _is_latent(nodes[node])],
        selection_variables=[names[node] for node in nodes if _has_flag(nodes[node], "selected")],
    )


def _is_latent(attributes: Any) -> bool:
    """Return whether a node is flagged as latent, including DoWhy's `observed=no`."""
    is_unobserved = (attributes.get("observed") or "").lower() in FALSE_VALUES
    return is_unobserved or any(
        _has_flag(attributes, flag) for flag in ("latent", "unobserved", "hidden")
    )


def _has_flag(attributes: Any, flag: str) -> bool:
    classes = (attributes.get("class") or "").split()
    return flag in classes or (attributes.get(flag) or "no").lower() not in FALSE_VALUES


def _get_edge_symbol(attributes: Any, is_directed: bool) -> str:
    endpoints = _DIRECTIONS.get(attributes.get("dir") or "", "->" if is_directed else "--")
    shapes = attributes.get("arrowtail"), attributes.get("arrowhead")
    return "".join(
        {"odot": "o", "none": "-"}.get(shape, endpoint) if endpoint != "-" else endpoint
        for endpoint, shape in zip(endpoints, shapes, strict=True)
    )


def _parse_label(label: str) -> str:
    """Return the label's text, or "" for an HTML table or the node-name placeholder."""
    if label == "\\N" or re.match(r"(?i)<?\s*<table", label):
        return ""
    return " ".join(
        html.unescape(
            re.sub(r"\\(.)", lambda match: " " if match[1] in "nlr" else match[1], label)
        ).split()
    )
