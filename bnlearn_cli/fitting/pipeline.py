"""The second half of a fit: learns the graph, the CPTs and the edge statistics from a dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.progress import ProgressCallback
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.fitting.preparation import PreparedFit
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.graph.structure import Structure
from bnlearn_cli.latent.identification import annotate_identifiability
from bnlearn_cli.network.dirichlet import Prior
from bnlearn_cli.network.fit_metadata import FitMetadata, SearchSettings
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.parameters.bin_moments import attach_bin_moments
from bnlearn_cli.parameters.estimation import fit_nodes
from bnlearn_cli.parameters.expert_priors import DEFAULT_EQUIVALENT_SAMPLE_SIZE, build_prior_tables
from bnlearn_cli.parameters.prior_conflicts import describe_contradictions
from bnlearn_cli.preprocessing.discretization import discretize_by_neighbors
from bnlearn_cli.preprocessing.notes import describe_bins
from bnlearn_cli.preprocessing.outliers import drop_multivariate_outliers
from bnlearn_cli.scores.experiments import find_experimental_arcs, find_randomized_effects
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.structure.edge_statistics import (
    compute_edge_sign,
    compute_structure_statistics,
    is_supported,
)
from bnlearn_cli.structure.given_graph import GivenGraph
from bnlearn_cli.structure.learning import LearnedDag, learn_structure
lazy from bnlearn_cli.latent.imputation import impute_latent_variables
lazy from bnlearn_cli.latent.structure import find_factors, learn_factor_structure
lazy from bnlearn_cli.structure.latent_confounders import attach_pag
lazy from bnlearn_cli.timeseries.equations import fit_equations


def learn_network(
    prepared: PreparedFit, prior: Prior, workers: WorkerPool, progress: ProgressCallback
) -> Network:
    """Search for a graph, unless one is given, and fit its CPTs."""
    given_graph = prepared.given_graph
    dataset, metadata, factors = _add_latent_columns(prepared, progress)
    settings = metadata.settings
    latent = list(given_graph.latent if given_graph else factors)
    names = list(dict.fromkeys([*prepared.data.names, *latent]))

    search_dataset = drop_multivariate_outliers(dataset)
    if search_dataset.values:  # makes floating-point results independent of the row order
        search_dataset = search_dataset.sort_rows_by_hash()
    models = LocalModels(search_dataset, settings.epsilon, workers)
    if given_graph:
        learned = _adopt_given_graph(given_graph, models, settings)
    elif factors:
        learned = learn_factor_structure(search_dataset, factors, settings, workers, progress)
    else:
        learned = learn_structure(models, settings, workers, progress)

    progress("Fitting tables", 0, 0)
    fixed_network = given_graph.network if given_graph else None
    binned = discretize_by_neighbors(
        dataset, learned.dag, metadata.reading.filter_auto_binned(dataset.values)
    )
    nodes, cpt_notes = _fit_cpts(
        binned, learned.dag, prior, fixed_network, latent, settings.seed, workers
    )
    nodes = {name: nodes[name] for name in names}
    unlagged_variables = [
        node.variable for name, node in nodes.items() if name not in dataset.design.lagged_variables
    ]
    notes = [
        *search_dataset.notes,
        *learned.notes,
        *describe_bins([] if fixed_network else unlagged_variables),
        *cpt_notes,
    ]

    edges = compute_structure_statistics(learned.structure, dataset.column_index, models.test)
    edges = [replace(edge, sign=compute_edge_sign(edge, nodes)) for edge in edges]
    notes += NoteKind.UNSUPPORTED_EDGES.build_notes(
        str(edge) for edge in edges if not is_supported(edge)
    )
    notes += NoteKind.PROBIT_NOT_CONVERGED.build_notes(models.unconverged_variables)
    structure = replace(learned.structure, nodes=names, edges=edges, unobserved=latent)
    if settings.hidden_causes:
        progress("Seeking hidden causes", 0, 0)
        structure = attach_pag(structure, learned.dag_samples, search_dataset, models.test)

    preprocessing = (
        fixed_network.cleaning if fixed_network else metadata.reading.add_missing_tokens(())
    )
    network = Network(nodes, structure, prior, preprocessing, dynamics=prepared.dynamics)
    if network.dynamics:
        network = replace(network, equations=fit_equations(dataset, network.dag))
    network, latent_notes = annotate_identifiability(network, models.test, dataset.column_index)
    return replace(
        network,
        origin=replace(metadata, notes=[*notes, *latent_notes], copies=learned.duplicate_groups),
    )


def _add_latent_columns(
    prepared: PreparedFit, progress: ProgressCallback
) -> tuple[Dataset, FitMetadata, dict[str, list[str]]]:
    """Return the dataset, sorted by column name and with an imputed column per latent variable, its
    metadata, and the items of any factors."""
    metadata = prepared.metadata
    dataset = replace(prepared.data.sort_columns(), notes=metadata.notes)
    if metadata.settings.factors:
        progress("Seeking factors", 0, 0)
        return find_factors(dataset, metadata)
    if prepared.given_graph and prepared.given_graph.latent:
        dataset = impute_latent_variables(
            prepared.given_graph, dataset, np.random.default_rng(metadata.settings.seed)
        )
    return dataset, metadata, {}


def _fit_cpts(
    dataset: Dataset,
    dag: Dag[str],
    prior: Prior,
    fixed_network: Network | None,
    latent: Sequence[str],
    seed: int,
    workers: WorkerPool,
) -> tuple[dict[str, Node], list[Note]]:
    """Fit the CPTs. The expert priors of `fixed_network`, if any, replace `prior`."""
    expert_priors, notes = (
        build_prior_tables(
            fixed_network, dataset, prior, DEFAULT_EQUIVALENT_SAMPLE_SIZE, only_expert_priors=True
        )
        if fixed_network
        else ({}, [])
    )
    nodes, warnings = fit_nodes(
        dataset, dag, prior, np.random.default_rng(seed), workers, expert_priors, latent
    )
    contradictions = describe_contradictions(fixed_network, nodes) if fixed_network else []
    return attach_bin_moments(nodes, dataset), [*notes, *warnings, *contradictions]


def _adopt_given_graph(
    given_graph: GivenGraph, models: LocalModels, settings: SearchSettings
) -> LearnedDag:
    dataset = models.data
    dag = {name: given_graph.dag.get(name, []) for name in dataset.names}
    experimental_arcs = find_experimental_arcs(
        dataset, dag, models.test, find_randomized_effects(dataset, settings.epsilon)
    )
    unlisted_names = (
        name
        for name in dag
        if name not in given_graph.dag and name not in dataset.design.lagged_variables
    )
    structure = Structure.from_dag(dag, settings.knowledge, experimental_arcs)
    return LearnedDag(dag, structure, NoteKind.NOT_IN_GRAPH.build_notes(unlisted_names))
