"""Updates a network's parameters with new rows, keeping its graph."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.fitting.edge_update import has_observed_counts, recompute_edge_statistics
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.network.dirichlet import DirichletTable, Prior
from bnlearn_cli.network.fit_metadata import FitMetadata
from bnlearn_cli.network.network import Network, Node, get_target
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.parameters.bin_moments import compute_bin_moments
from bnlearn_cli.parameters.estimation import fit_nodes
from bnlearn_cli.parameters.expert_priors import build_prior_tables
from bnlearn_cli.parameters.prior_conflicts import describe_contradictions
from bnlearn_cli.preprocessing.bins import compute_bin_means
from bnlearn_cli.structure.edge_statistics import compute_edge_sign
from bnlearn_cli.structure.given_graph import GivenGraph
lazy from bnlearn_cli.latent.imputation import impute_latent_variables


def update_network(network: Network, dataset: Dataset, prior_rows: float) -> Network:
    """Add the counts of `dataset` to the network's.

    `prior_rows` is the equivalent sample size of each row of a CPT that has no counts.
    """
    metadata = network.origin
    prior = network.prior
    notes = [*dataset.notes]
    chance_nodes = (
        node for node in network.nodes.values() if node.name not in network.diagram.decisions
    )
    if any(node.counts is None and not node.table.is_expert_prior for node in chance_nodes):
        prior = replace(prior, pseudo_count=0.0, ess=None)
        notes.append(NoteKind.CPTS_AS_PRIOR(rows=prior_rows))
    if network.equations or network.regressor:
        notes.append(NoteKind.STALE_EQUATIONS())
    if get_target(network):
        notes.append(NoteKind.STALE_PRIOR())
    if any(edge.strength is not None or edge.probability is not None for edge in network.edges):
        notes.append(NoteKind.STALE_PROBABILITIES())
    prior_tables, prior_notes = build_prior_tables(
        network, dataset, prior, prior_rows, only_expert_priors=False
    )
    notes += [note for note in prior_notes if note not in network.notes]
    metadata = metadata or FitMetadata(rows=0, columns=len(network.nodes), searched=False)
    nodes, warnings = _refit_nodes(network, dataset, prior, prior_tables, metadata.settings.seed)
    notes += warnings
    added_case_count = dataset.design.case_count
    case_count = metadata.rows + added_case_count
    nodes |= {
        name: _pool_bin_means(network.nodes[name], nodes[name], dataset) for name in dataset.values
    }
    can_recompute_statistics = not dataset.values and all(
        has_observed_counts(node, case_count) for node in nodes.values()
    )
    if not can_recompute_statistics and any(edge.cmi is not None for edge in network.edges):
        notes.append(NoteKind.STALE_CMI())
    metadata = replace(
        metadata,
        rows=case_count,
        sha256=(*metadata.sha256, dataset.compute_digest()),
        notes=(*metadata.notes, NoteKind.UPDATED(rows=added_case_count), *notes),
    )
    updated = replace(network, nodes=nodes, prior=prior, origin=metadata)
    edges = (
        recompute_edge_statistics(updated, metadata) if can_recompute_statistics else network.edges
    )
    edges = [replace(edge, sign=compute_edge_sign(edge, nodes)) for edge in edges]
    return replace(updated, structure=replace(network.structure, edges=edges))


def _refit_nodes(
    network: Network,
    dataset: Dataset,
    prior: Prior,
    prior_tables: Mapping[str, DirichletTable],
    seed: int,
) -> tuple[dict[str, Node], list[Note]]:
    rng = np.random.default_rng(seed)
    latent = [
        name
        for name in network.latent
        if not dataset.select_columns([name]).get_complete_mask().any()
    ]
    if latent:
        dataset = impute_latent_variables(
            replace(GivenGraph.from_structure(network, Knowledge()), latent=latent), dataset, rng
        )
    nodes, notes = fit_nodes(dataset, network.dag, prior, rng, WorkerPool(), prior_tables, latent)
    return nodes, [*notes, *describe_contradictions(network, nodes)]


def _pool_bin_means(old_node: Node, new_node: Node, dataset: Dataset) -> Node:
    """Return `new_node` with each bin's mean and moments pooled over the previous rows and
    `dataset`."""
    if not old_node.variable.means or old_node.counts is None:
        return new_node
    codes, bin_count = (
        dataset.codes[dataset.column_index[old_node.name]],
        len(old_node.variable.means),
    )
    means = compute_bin_means(
        old_node.variable, codes, dataset.values[old_node.name], dataset.weights
    )
    old_counts, new_counts = (
        old_node.counts.sum(axis=0)[:bin_count],
        np.bincount(codes, dataset.weights, bin_count)[:bin_count],
    )
    pooled = np.average(
        [old_node.variable.means, means], axis=0, weights=[old_counts + 1e-9, new_counts]
    )
    variable = replace(new_node.variable, means=tuple(pooled.tolist()))
    moments = old_node.moments and old_node.moments.merge_moments(
        compute_bin_moments(dataset, old_node.name, old_node.moments.conditioning_variables)
    )
    return replace(new_node, variable=variable, moments=moments)
