"""Compute each continuous variable's within-bin moments, conditional on its neighbors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.dag import build_neighbor_map
from bnlearn_cli.network.bin_moments import BinMoments, compute_bin_origins
from bnlearn_cli.network.network import Node
from bnlearn_cli.network.tables import compute_cell_indices

_CELL_LIMIT_BOUNDS = 300, 3000  # The limit is one cell per two rows, clipped to these bounds.


def attach_bin_moments(nodes: Mapping[str, Node], data: Dataset) -> dict[str, Node]:
    neighbors = build_neighbor_map({name: node.parents for name, node in nodes.items()})
    continuous_names = [name for name in data.values if name not in data.design.lagged_variables]
    moments = {
        name: compute_bin_moments(
            data, name, _select_conditioning_variables(data, name, sorted(neighbors[name]))
        )
        for name in continuous_names
    }
    return {name: replace(node, moments=moments.get(name)) for name, node in nodes.items()}


def compute_bin_moments(
    data: Dataset, name: str, conditioning_variables: Sequence[str]
) -> BinMoments:
    """Compute the moments from the rows in which all these variables are observed and none is
    intervened on."""
    family = data.select_columns([*conditioning_variables, name])
    fit_weights = np.min([data.design.get_fit_weights(member) for member in family.names], axis=0)
    row_indices = np.flatnonzero(
        family.get_complete_mask() & np.isfinite(data.values[name]) & (fit_weights > 0)
    )
    bin_edges = family.variables[-1].bins
    shape = [*data.get_shape(conditioning_variables), len(bin_edges) + 1]
    codes = family.codes[:, row_indices]
    cells = compute_cell_indices(list(codes), shape, len(row_indices))
    offsets = data.values[name][row_indices] - compute_bin_origins(bin_edges)[codes[-1]]
    weights = fit_weights[row_indices]
    sums = (np.bincount(cells, weights * offsets**power, prod(shape)) for power in range(3))
    return BinMoments(
        tuple(conditioning_variables),
        *(_round_sums(power_sums.reshape(shape)) for power_sums in sums),
    )


def _select_conditioning_variables(data: Dataset, name: str, neighbors: Sequence[str]) -> list[str]:
    """Greedily select the neighbors that explain most within-bin variance, up to a cell limit."""
    excess_squares = {
        neighbor: compute_bin_moments(data, name, [neighbor]).compute_excess_sum_of_squares()
        for neighbor in neighbors
    }
    max_cells = np.clip(data.effective_sample_size / 2, *_CELL_LIMIT_BOUNDS)
    selected: list[str] = []
    for neighbor in sorted(excess_squares, key=lambda candidate: -excess_squares[candidate]):
        if prod(data.get_shape([*selected, neighbor, name])) <= max_cells:
            selected.append(neighbor)
    return selected


def _round_sums(sums: np.ndarray) -> np.ndarray:
    """Round to seven significant digits, so that the result does not depend on the row order."""
    return np.array([float(f"{value:.7g}") for value in sums.flat]).reshape(sums.shape)
