"""Formats headlines, names and numbers for the terminal, images and the HTML report."""

import re

from bnlearn_cli.errors import escape_control_characters, format_count
from bnlearn_cli.graph.structure import Structure
from bnlearn_cli.network.network import (
    Model,
    Network,
    get_fit_metadata,
    get_target,
)
from bnlearn_cli.preprocessing.dynamics import parse_lagged_name


def format_headline(network: Model, graph: Structure, edge_noun: str) -> str:
    """Summarize the variable, displayed edge and row counts. `edge_noun` is "edge" or "link"."""
    metadata = get_fit_metadata(network)
    displayed_edges = graph.display_edges
    row_clause = f", from {metadata.rows:,} rows" if metadata and metadata.rows else ""
    undirected_count = sum(not edge.directed and edge.type != "<->" for edge in displayed_edges)
    qualifier = f" ({undirected_count:,} with no settled direction)" if undirected_count else ""
    if target := get_target(network):
        qualifier = f", chosen to predict {target}"
    node_clause = format_count(len(network.nodes), "variable")
    if isinstance(network, Network) and network.dynamics:
        series_count = len(network.nodes) - len(network.structure.knowledge.past)
        node_clause = (
            f"{series_count:,} series, looking {format_count(network.dynamics.lags, 'step')} back,"
        )
    return (
        f"{node_clause} and {format_count(len(displayed_edges), edge_noun)}{qualifier}{row_clause}"
    )


def format_lagged_names(text: str) -> str:
    """Replace lagged names in `text`: `sales[t-2]` becomes `sales 2 steps earlier`."""
    return re.sub(r"\[t-(\d+)\]", lambda lag: f" {format_count(int(lag[1]), 'step')} earlier", text)


def get_series_name(name: str) -> str:
    return parse_lagged_name(name)[0]


def truncate_text(text: str, max_length: int) -> str:
    text = escape_control_characters(text)
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def format_percent(probability: float) -> str:
    return f"{probability:.1%}"
