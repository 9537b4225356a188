"""Converts existing CPTs to priors for new data."""

from dataclasses import replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.errors import BnlearnError, format_list
from bnlearn_cli.network.dirichlet import DirichletTable, Prior
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import check_table_size
from bnlearn_cli.notes import Note, NoteKind

DEFAULT_EQUIVALENT_SAMPLE_SIZE = 10.0  # per row of a CPT that specifies none


def build_prior_tables(
    network: Network,
    data: Dataset,
    prior: Prior,
    default_sample_size: float,
    only_expert_priors: bool,
) -> tuple[dict[str, DirichletTable], list[Note]]:
    """Return the CPTs that `data` update, extended with any new states.

    With `only_expert_priors`, return only the expert priors, without any counts added since.
    """
    tables = {}
    for name, node in network.nodes.items():
        table = node.table
        if name in network.diagram.pure_decisions or (
            only_expert_priors and not table.is_expert_prior
        ):
            continue
        if not isinstance(table, DirichletTable):
            table = _convert_to_dirichlet(network, node, default_sample_size)
        elif only_expert_priors:
            table = replace(table, counts=0 * table.counts, effective_counts=None)
        if not table.is_empty:
            tables[name] = _extend_table_states(network, replace(node, table=table), data, prior)
    expert_names = [name for name, table in tables.items() if table.is_expert_prior]
    notes = NoteKind.EXPERT_PRIOR.build_notes(expert_names)
    if defaulted_names := [name for name in expert_names if network.nodes[name].counts is None]:
        notes.append(
            NoteKind.DEFAULT_EQUIVALENT_SAMPLE_SIZE(names=defaulted_names, rows=default_sample_size)
        )
    return tables, notes


def _convert_to_dirichlet(
    network: Network, node: Node, equivalent_sample_size: float
) -> DirichletTable:
    """Convert an expert prior to pseudo-counts, or an imported CPT to counts."""
    zeros = np.zeros(node.cpt.shape)
    empty = DirichletTable(node.cpt, zeros, zeros[:1], network.shape(node.parents))
    if node.table.is_expert_prior:
        return replace(empty, pseudo_counts=equivalent_sample_size * node.cpt, is_expert_prior=True)
    return replace(empty, counts=equivalent_sample_size * node.cpt)


def _extend_table_states(
    network: Network, node: Node, data: Dataset, prior: Prior
) -> DirichletTable:
    old_table = node.table
    assert isinstance(old_table, DirichletTable)
    states = [data.variables[data.column_index[name]].states for name in node.family]
    old_shape = network.shape(node.family)
    shape = tuple(map(len, states))
    check_table_size(node.name, shape)
    state_indices = [
        list(map(new_states.index, network.nodes[name].states))
        for name, new_states in zip(node.family, states, strict=True)
    ]
    is_known = np.isin(data.codes[data.column_index[node.name]], state_indices[-1])
    if old_table.is_expert_prior and shape[-1] > old_shape[-1] and not is_known.any():
        new_labels = [state for state in states[-1] if state not in node.states]
        raise BnlearnError(
            f"the data show none of the states of {node.name} ({format_list(node.states)}), but "
            f"{format_list(new_labels)}; specify those states, or its bin edges"
        )

    def extend_array(tables: np.ndarray, fill_value: float | np.ndarray = 0.0) -> np.ndarray:
        extended = np.full((len(tables), *shape), fill_value)
        extended[np.ix_(range(len(tables)), *state_indices)] = tables.reshape(-1, *old_shape)
        return extended.reshape(len(tables), -1, shape[-1])

    counts = extend_array(old_table.counts[None])[0]
    pseudo_counts = old_table.pseudo_counts
    if not (prior.is_learned or old_table.is_expert_prior):
        pseudo_counts = prior.compute_pseudo_counts(counts, shape[:-1])
    elif shape != old_shape:
        # A new row gets the mean of the old rows. A new state gets the pseudo-count of the rarest
        # old state, at most 1.
        default_row = np.full(shape[-1], min(pseudo_counts.mean(axis=0).min(), 1))
        default_row[state_indices[-1]] = pseudo_counts.mean(axis=0)
        is_by_row = len(pseudo_counts) > 1
        pseudo_counts = (
            extend_array(pseudo_counts[None], default_row)[0] if is_by_row else default_row[None]
        )
    effective_counts = (
        None
        if old_table.effective_counts is None
        else extend_array(old_table.compute_equivalent_counts()[None])
    )
    return replace(
        old_table, counts=counts, pseudo_counts=pseudo_counts, effective_counts=effective_counts
    )
