"""Formats CPT rows for the terminal and the HTML report."""

from dataclasses import dataclass
from itertools import islice

from bnlearn_cli.network.network import (
    Network,
    Node,
)


@dataclass(frozen=True)
class FormattedCell:
    probability: str
    count: str | None = None
    interval: str | None = None


def format_cpt_rows(
    network: Network, node: Node, level: float, max_rows: int
) -> list[tuple[tuple[str, ...], list[FormattedCell]]]:
    """Format the first `max_rows` CPT rows as (parent states, one cell per state of `node`)."""
    layers = [
        [[f"{probability:.3f}" for probability in row] for row in node.cpt[:max_rows].tolist()]
    ]
    if node.counts is not None:
        layers.append(
            [
                [f"{count:,.1f}".removesuffix(".0") for count in row]
                for row in node.counts[:max_rows].tolist()
            ]
        )
    if node.table.has_intervals:
        bounds = node.table.compute_intervals(level, max_rows).tolist()
        layers.append([[f"{low:.3f}–{high:.3f}" for low, high in row] for row in bounds])
    cells = [list(map(FormattedCell, *rows, strict=True)) for rows in zip(*layers, strict=True)]
    return list(zip(islice(network.combinations(node.parents), max_rows), cells, strict=False))
