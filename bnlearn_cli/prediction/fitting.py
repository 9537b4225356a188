"""Fits a classifier network to a dataset."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.structure import Structure
from bnlearn_cli.network.fit_metadata import FitMetadata
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.prediction.additive import fit_additive_model
from bnlearn_cli.prediction.boosting import MAX_TREES, assign_folds, fit_ensemble
from bnlearn_cli.prediction.discretization import apply_fine_bins, select_bin_edges
from bnlearn_cli.prediction.graph import (
    build_chordal_families,
    can_join_any_pair,
    find_interacting_pairs,
)
from bnlearn_cli.prediction.regressor_fitting import fit_regressor
from bnlearn_cli.prediction.tables import build_classifier_nodes, collect_logit_terms
from bnlearn_cli.prediction.tree_kernels import ObliviousTrees
from bnlearn_cli.preprocessing.discretization import rebin_variables
from bnlearn_cli.preprocessing.notes import describe_bins
from bnlearn_cli.regression.loss import PredictionTarget
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.structure.edge_statistics import compute_edge_sign, compute_edge_statistics

_MAX_FEATURES = 150
_MAX_PILOT_TREES = 96  # per fold


def learn_classifier(
    dataset: Dataset, names: list[str], metadata: FitMetadata, workers: WorkerPool
) -> Network:
    """Learn a classifier whose nodes are in the order of `names`. `dataset` is from
    `select_labeled_rows`, with its columns sorted by name."""
    settings, target = metadata.settings, metadata.settings.target
    assert target is not None
    auto_binned, rng = (
        metadata.reading.filter_auto_binned(dataset.values),
        np.random.default_rng(settings.seed),
    )
    nodes = fit_classifier(dataset, target, auto_binned, settings.effort, rng, workers)
    regressor = fit_regressor(dataset, target, auto_binned, settings.effort, rng, workers)
    dag, binned = (
        {name: nodes[name].parents for name in dataset.names},
        apply_node_bins(nodes, dataset),
    )
    edges = compute_edge_statistics(
        Structure.from_dag(dag).edges,
        dag,
        dataset.column_index,
        IndependenceTest(LocalModels(binned, None, workers).table_score),
    )
    notes = [
        *metadata.notes,
        *describe_bins(
            nodes[name].variable for name in names if nodes[name].parents or name == target
        ),
        NoteKind.NOT_CAUSAL(target=target),
    ]
    return Network(
        {name: nodes[name] for name in names},
        Structure(names, [replace(edge, sign=compute_edge_sign(edge, nodes)) for edge in edges]),
        cleaning=metadata.reading.add_missing_tokens(()),
        origin=replace(metadata, notes=notes),
        regressor=regressor,
    )


def apply_node_bins(nodes: dict[str, Node], dataset: Dataset) -> Dataset:
    return rebin_variables(dataset, {name: nodes[name].variable.bins for name in dataset.values})


def fit_classifier(
    dataset: Dataset,
    target: str,
    auto_binned: Collection[str],
    effort: float,
    rng: np.random.Generator,
    workers: WorkerPool,
) -> dict[str, Node]:
    """Fit the nodes to a `dataset` without missing values. `auto_binned` columns get new edges."""
    observed_classes, classes = np.unique(
        dataset.codes[dataset.column_index[target]], return_inverse=True
    )
    loss = PredictionTarget.from_classes(classes)
    features = [name for name in dataset.names if name != target]
    fold_weights, fold_count = assign_folds(dataset, classes, len(observed_classes), rng)
    finely_binned, candidate_edges = apply_fine_bins(dataset.select_columns(features), auto_binned)
    additive = fit_additive_model(finely_binned, loss, fold_weights, fold_count, workers)
    all_features_mask = np.ones((1, len(features)), bool)
    # Trees add only nonlinearities and interactions.
    has_ordinal = any(variable.ordinal_state_count for variable in finely_binned.variables)
    max_trees = _MAX_PILOT_TREES * (
        has_ordinal or can_join_any_pair(finely_binned.state_counts.tolist(), len(observed_classes))
    )
    pilot_trees = fit_ensemble(
        finely_binned, loss, additive, all_features_mask, fold_weights, max_trees, rng, workers
    ).trees
    terms = [term.mean(axis=1) for term in additive.terms]
    bin_edges = {
        name: select_bin_edges(
            candidates,
            finely_binned.column_index[name],
            pilot_trees,
            terms[finely_binned.column_index[name]],
        )
        for name, candidates in candidate_edges.items()
    }
    binned = rebin_variables(dataset, bin_edges)

    selected = binned.select_columns(
        [
            features[feature_index]
            for feature_index in _select_important_features(pilot_trees, terms)
        ]
    )
    pairs = [
        (features[first], features[second]) for first, second in find_interacting_pairs(pilot_trees)
    ]
    families = build_chordal_families(
        [
            (selected.column_index[first], selected.column_index[second])
            for first, second in pairs
            if {first, second} <= selected.column_index.keys()
        ],
        selected.state_counts.tolist(),
        int(dataset.state_counts[dataset.column_index[target]]),
        dataset.effective_sample_size,
    )
    family_mask = np.eye(len(selected.names), dtype=bool)
    for child, parents in families.items():
        family_mask[child, list(parents)] = True

    # The pilot fit has no selection bias from the held-out rows, so it decides whether the additive
    # terms and the trees are used.
    if bin_edges or selected.names != features:
        has_additive_terms = any(term.any() for term in terms)
        additive = fit_additive_model(
            selected, loss, fold_weights, fold_count, workers, has_additive_terms
        )
    max_trees = math.ceil(MAX_TREES * effort) if len(pilot_trees.gains) else 0
    ensemble = fit_ensemble(
        selected, loss, additive, family_mask, fold_weights, max_trees, rng, workers
    )
    logit_terms = collect_logit_terms(
        ensemble, selected.state_counts.tolist(), np.argsort(list(families)).tolist()
    )
    unused = [name for name in features if name not in selected.column_index]
    return build_classifier_nodes(
        logit_terms,
        binned.select_columns([*selected.names, *unused, target]),
        list(families),
        observed_classes,
    )


def _select_important_features(trees: ObliviousTrees, terms: Sequence[np.ndarray]) -> list[int]:
    """Select features by their fractions of the trees' gain and of the additive terms' variance."""
    split_variables = trees.splits[..., 0]
    gains = np.bincount(
        split_variables[split_variables >= 0], trees.gains[split_variables >= 0], len(terms)
    )
    variances = np.array([term.var(axis=0).sum() for term in terms])
    importance = gains / (gains.sum() or 1) + variances / (variances.sum() or 1)
    return np.sort(np.argsort(-importance, kind="stable")[:_MAX_FEATURES]).tolist()
