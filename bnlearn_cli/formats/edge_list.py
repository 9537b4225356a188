"""A graph without CPTs, as CSV with the header `from,to`. An empty `to` is an isolated node."""

import csv
import io
from pathlib import Path
from tempfile import TemporaryDirectory

from bnlearn_cli.data.labels import escape_formula, normalize_label
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.formats.graphs import build_structure, parse_edge
from bnlearn_cli.graph.structure import Structure
from bnlearn_cli.network.network import Model, get_intended_structure
lazy from bnlearn_cli.readers.text import read_text

# Spelled out, since a spreadsheet would parse `-->` or `+` as a formula.
_EDGE_TYPE_LABELS = {
    "-->": "directed",
    "---": "undirected",
    "<->": "bidirected",
    "o->": "partly directed",
    "o-o": "nondirected",
}
_CONFIDENCE_COLUMNS = "probability", "direction", "fixed_by"
_SIGN_LABELS = {"+": "positive", "-": "negative", None: None}


def write_edge_list(model: Model) -> str:
    graph, buffer = get_intended_structure(model), io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(
        ["from", "to", "type", "sign", "cmi", "epsilon", "strength", *_CONFIDENCE_COLUMNS]
    )
    for edge in graph.display_edges:
        writer.writerow(
            [
                escape_formula(edge.source),
                escape_formula(edge.target),
                _EDGE_TYPE_LABELS[edge.type],
                _SIGN_LABELS[edge.sign],
                edge.cmi,
                edge.epsilon,
                edge.strength,
                edge.probability,
                edge.direction,
                graph.get_orientation_basis(edge) if edge.directed and edge.direction else None,
            ]
        )
    node_types = dict.fromkeys(graph.unobserved, "latent") | dict.fromkeys(
        graph.selected, "selected"
    )
    writer.writerows(
        [escape_formula(name), None, node_types.get(name, ""), *[None] * 7]
        for name in graph.nodes
        if name in node_types or not graph.incident_edges[name]
    )
    return buffer.getvalue()


def read_edge_list(content: bytes) -> Structure:
    with TemporaryDirectory() as temporary_directory:
        Path(temporary_directory, "edges").write_bytes(content)
        table = read_text(Path(temporary_directory, "edges"), ReadOptions(header=True))
    cells = [
        column.map_labels(lambda block: list(map(normalize_label, block)), object).tolist()
        for column in table.columns[:3]
    ]
    types = cells[2] if table.names[2:3] == ["type"] else [""] * table.row_count
    symbols, rows = (
        {label: symbol for symbol, label in _EDGE_TYPE_LABELS.items()},
        list(zip(*cells[:2], types, strict=True)),
    )
    edges = (
        parse_edge(source, symbols.get(kind, "-->"), target)
        for source, target, kind in rows
        if source and target
    )
    latent = [source for source, target, kind in rows if kind == "latent" and not target]
    selection_variables = [
        source for source, target, kind in rows if kind == "selected" and not target
    ]
    names = (name for *endpoints, _ in rows for name in endpoints if name)
    return build_structure(names, edges, latent, selection_variables=selection_variables)
