"""Fit each variable's CPT to data."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.network.dirichlet import IMPUTATION_COUNT, DirichletTable, Prior
from bnlearn_cli.network.network import Node
from bnlearn_cli.notes import Note
from bnlearn_cli.parameters.counts import FamilyCounts, PseudoCountFunction, count_families
from bnlearn_cli.parameters.design_effects import compute_inverse_design_effects
from bnlearn_cli.scores.experiments import add_intervention_indicators
lazy from bnlearn_cli.parameters.em import impute_counts


def fit_nodes(
    data: Dataset,
    dag: Dag[str],
    prior: Prior,
    rng: np.random.Generator,
    workers: WorkerPool,
    prior_tables: Mapping[str, DirichletTable] | None = None,
    imputed: Collection[str] = (),
    imputation_count: int = IMPUTATION_COUNT,
) -> tuple[dict[str, Node], list[Note]]:
    """Return the fitted nodes, and a note if EM did not converge.

    The data add to the counts of `prior_tables`, whose pseudo-counts are retained. The columns of
    the `imputed` variables only initialize EM. With `imputation_count=0`, intervals ignore the
    uncertainty from missing values.
    """
    prior_tables = prior_tables or {}
    parent_cardinalities = {name: tuple(data.get_shape(list(dag[name]))) for name in dag}

    def get_pseudo_counts(name: str, counts: np.ndarray) -> np.ndarray:
        if name in prior_tables:
            return prior_tables[name].likelihood_counts[0] + prior_tables[name].pseudo_counts
        return prior.compute_pseudo_counts(counts, parent_cardinalities[name])

    (counts, replicate_counts, inverse_design_effects), notes = _compute_counts(
        data, dag, get_pseudo_counts, imputed, imputation_count, rng, workers
    )

    def fit_node(name: str) -> Node:
        total_counts = counts[name]
        effective_counts = replicate_counts.get(
            name, total_counts[None]
        ) * inverse_design_effects.get(name, 1)
        if name in prior_tables:
            initial_table = prior_tables[name]
        else:
            zeros = np.zeros(total_counts.shape)
            initial_table = DirichletTable(
                zeros, zeros, get_pseudo_counts(name, effective_counts[0]), (), prior.is_learned
            )
        total_counts = total_counts + initial_table.counts
        effective_counts = effective_counts + initial_table.likelihood_counts
        has_raw_counts = len(effective_counts) == 1 and np.allclose(
            effective_counts[0], total_counts, rtol=0, atol=1e-6
        )
        if data.has_missing or imputed:  # More digits would only lengthen the model file.
            total_counts = total_counts.round(9)
            effective_counts = np.vstack(
                [effective_counts[:1].round(9), effective_counts[1:].round(2)]
            )
        table = replace(
            initial_table,
            probabilities=prior.estimate_probabilities(
                effective_counts[0] + initial_table.pseudo_counts
            ),
            counts=total_counts,
            parent_cardinalities=parent_cardinalities[name],
            effective_counts=None if has_raw_counts else effective_counts,
        )
        return Node(data.variables[data.column_index[name]], tuple(dag[name]), table)

    return {name: fit_node(name) for name in dag}, notes


def _compute_counts(
    data: Dataset,
    dag: Dag[str],
    get_pseudo_counts: PseudoCountFunction,
    imputed: Collection[str],
    imputation_count: int,
    rng: np.random.Generator,
    workers: WorkerPool,
) -> tuple[list[FamilyCounts], list[Note]]:
    """Return each CPT's counts, any imputation replicates and any inverse design effects."""
    augmented_data, augmented_dag = add_intervention_indicators(data, dag)

    def select_observational_rows(name: str, table: np.ndarray) -> np.ndarray:
        return table[..., : table.shape[-2] // 2, :] if name in data.design.intervened else table

    def get_augmented_pseudo_counts(name: str, table: np.ndarray) -> np.ndarray:
        if name not in dag:
            return np.ones(table.shape)
        observational_counts = select_observational_rows(name, table)
        return np.resize(
            np.broadcast_to(
                get_pseudo_counts(name, observational_counts), observational_counts.shape
            ),
            table.shape,
        )

    def drop_intervened_rows(tables: FamilyCounts) -> FamilyCounts:
        return {name: select_observational_rows(name, table) for name, table in tables.items()}

    inverse_design_effects = drop_intervened_rows(
        compute_inverse_design_effects(augmented_data, augmented_dag)
    )
    if not (data.has_missing or imputed):
        return [count_families(data, dag), {}, inverse_design_effects], []

    # The E-step conditions on whole rows, so it needs indicator parents, not per-variable weights.
    counts, replicate_counts, notes = impute_counts(
        augmented_data.sort_columns(),
        augmented_dag,
        get_augmented_pseudo_counts,
        imputed,
        imputation_count,
        rng,
        workers,
    )
    return [*map(drop_intervened_rows, (counts, replicate_counts)), inverse_design_effects], notes
