"""Learns a DAG from a dataset, handling duplicate columns, knowledge, missing values and size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_cli._runtime.progress import ProgressCallback
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.errors import format_list
from bnlearn_cli.graph.dag import Dag, list_arcs
from bnlearn_cli.graph.edge_probabilities import CpdagSample, annotate_edge_probabilities
from bnlearn_cli.graph.structure import Structure
from bnlearn_cli.network.fit_metadata import SearchSettings
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.preprocessing.duplicate_columns import find_duplicate_columns
from bnlearn_cli.preprocessing.lags import interpolate_missing
from bnlearn_cli.scores.experiments import find_experimental_arcs, find_randomized_effects
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.effort import SearchEffort
from bnlearn_cli.search.order.candidates import select_candidate_arcs
from bnlearn_cli.search.order.refine import OrderSearchResult, search_orders
from bnlearn_cli.search.pruning import add_dependent_arcs, prune_parents
from bnlearn_cli.search.stepwise import select_parents_stepwise
from bnlearn_cli.search.three_phase.draft import compute_pairwise_gains
from bnlearn_cli.search.three_phase.phases import InitialGraph, run_three_phase
from bnlearn_cli.structure.calendar_arcs import find_calendar_arcs
from bnlearn_cli.structure.filter_arcs import find_filter_arcs
from bnlearn_cli.structure.posterior_sampling import (
    PosteriorDagSamples,
    label_dag,
    sample_posterior_dags,
)
from bnlearn_cli.structure.reconciliation import reconcile_with_posterior
from bnlearn_cli.structure.stages import SearchStage, TableFitDiagnosis, plan_stages
lazy from bnlearn_cli.parameters.em import impute_missing_values

_MAX_SEARCH_ROWS = 10_000  # with continuous variables; enough to determine the order
_SAMPLE_COUNT_RANGE = 40, 200  # minimum and maximum DAG samples under one score
_SAMPLED_EDGE_BUDGET = 4000  # total edges in those samples
_FULL_DATA_CANDIDATE_COUNT = 30  # candidate parents per variable, retested on all rows


@dataclass(frozen=True)
class LearnedDag:
    dag: dict[str, list[str]]
    structure: Structure
    notes: list[Note]
    cpdag_samples: Sequence[CpdagSample] = ()
    dag_samples: Sequence[Dag[str]] = ()  # the DAGs of the non-copula samples
    duplicate_groups: Sequence[Sequence[str]] = ()  # The first of each group gets all the edges.


def learn_structure(
    models: LocalModels,
    settings: SearchSettings,
    workers: WorkerPool,
    progress: ProgressCallback,
    initial_graph: InitialGraph | None = None,
    sample_count: int | None = None,
) -> LearnedDag:
    """Learn a DAG from the dataset of `models`, whose columns must be sorted by name.

    An `initial_graph` learned from similar data replaces phases 1 to 4 and the search for further
    candidate parents. By default, `sample_count` (of posterior DAGs) is larger for smaller graphs.
    """
    dataset = models.data
    constraints, duplicate_groups = _build_constraints(dataset, settings)
    notes = NoteKind.DUPLICATE_COLUMNS.build_notes(
        f"({format_list(group)})" for group in duplicate_groups
    )
    effects = find_randomized_effects(dataset, settings.epsilon)
    for cause, effect in effects:
        x = dataset.column_index[cause]
        y = dataset.column_index[effect]
        constraints.allowed[y, x] = y in constraints.required[x]
    rng = np.random.default_rng(settings.seed)
    effort = SearchEffort(
        settings.effort, workers, rng, progress, is_exploratory=initial_graph is None
    )
    posterior = PosteriorDagSamples()
    if settings.refine:
        assumed_arcs = [
            *find_calendar_arcs(models, constraints),
            *find_filter_arcs(models, constraints),
        ]
        dag, posterior = _refine_dag(
            models, initial_graph, constraints.require_arcs(assumed_arcs), effort, sample_count
        )
        if assumed_arcs:
            dag = prune_parents(models.test, dag, constraints)
            posterior = posterior.drop_arcs({(x, y) for x, y in assumed_arcs if x not in dag[y]})
    else:
        three_phase_graph = run_three_phase(
            models.test, compute_pairwise_gains(models.test), constraints, progress
        )
        dag = prune_parents(models.test, three_phase_graph.dag, constraints)
        colliders = (
            [dataset.names[index] for index in collider] for collider in three_phase_graph.conflicts
        )
        notes += NoteKind.OVERRULED_COLLIDERS.build_notes(
            f"{a} → {b} ← {c}" for a, b, c in colliders
        )
    names = dataset.names
    by_experiment = find_experimental_arcs(dataset, label_dag(dag, names), models.test, effects)
    by_noise = [(names[x], names[y]) for x, y in posterior.lingam_arcs]
    identified_arcs = [*by_experiment, *by_noise]
    cpdag_samples = posterior.build_cpdags(names, settings.knowledge, identified_arcs)
    if cpdag_samples:
        dag = reconcile_with_posterior(models, dag, cpdag_samples, constraints, identified_arcs)
    labeled_dag = label_dag(dag, names)
    selected_arcs = set(list_arcs(labeled_dag))
    structure = Structure.from_dag(
        labeled_dag,
        settings.knowledge,
        selected_arcs.intersection(by_experiment),
        selected_arcs.intersection(by_noise),
    )
    if cpdag_samples:
        structure = annotate_edge_probabilities(structure, cpdag_samples)
    dag_samples = [label_dag(sample, names) for sample in posterior.dags]
    return LearnedDag(labeled_dag, structure, notes, cpdag_samples, dag_samples, duplicate_groups)


def _refine_dag(
    models: LocalModels,
    initial_graph: InitialGraph | None,
    constraints: ArcConstraints,
    effort: SearchEffort,
    sample_count: int | None,
) -> tuple[dict[int, list[int]], PosteriorDagSamples]:
    """Return the DAG and its posterior samples. Each edge must pass its test on all observed
    rows."""
    dataset = models.data
    stages = plan_stages(dataset)
    search_models = _select_search_rows(models, effort.rng)
    if initial_graph is None:
        initial_test = IndependenceTest(stages[0].select_score(search_models))
        effort.progress("Drafting", 0, 0)
        if dataset.design.lagged_variables:
            initial_graph = select_parents_stepwise(initial_test, constraints)
        else:
            initial_graph = run_three_phase(
                initial_test, compute_pairwise_gains(initial_test), constraints, effort.progress
            )
    final_result, copula_result = _run_stages(
        stages, search_models, initial_graph, constraints, effort
    )
    dag = prune_parents(models.test, final_result.dag, constraints)
    if search_models is not models:
        arcs = set(
            select_candidate_arcs(
                initial_graph.pairwise_gains, constraints.allowed, _FULL_DATA_CANDIDATE_COUNT
            )
        )
        dag = prune_parents(
            models.test,
            add_dependent_arcs(models.test, models.screening_test, dag, constraints, arcs),
            constraints,
        )
    effort.progress("Sampling posterior graphs", 0, 0)
    dag_count = sample_count or int(
        np.clip(_SAMPLED_EDGE_BUDGET // (len(list_arcs(dag)) + 1), *_SAMPLE_COUNT_RANGE)
    )
    return dag, sample_posterior_dags(
        search_models, dag, final_result, copula_result, dag_count, effort.rng
    )


def _select_search_rows(models: LocalModels, rng: np.random.Generator) -> LocalModels:
    """Return models for the rows used in the order search, if there are continuous variables.

    Imputation recovers only the bin of a continuous value, so complete cases are preferred if they
    are the majority. Otherwise, a time series is interpolated.
    """
    dataset = models.data
    if not dataset.values:
        return models
    complete = dataset.drop_incomplete_rows() if dataset.has_missing else dataset
    if 2 * complete.effective_sample_size > dataset.effective_sample_size:
        dataset = complete
    elif dataset.design.time_steps is not None:
        dataset = interpolate_missing(dataset)
    if dataset.row_count > _MAX_SEARCH_ROWS:
        dataset = dataset.sort_rows_by_hash(rng, _MAX_SEARCH_ROWS)
    return models if dataset is models.data else models.replace_dataset(dataset)


def _run_stages(
    stages: Sequence[SearchStage],
    observed_models: LocalModels,
    initial_graph: InitialGraph,
    constraints: ArcConstraints,
    effort: SearchEffort,
) -> tuple[OrderSearchResult, OrderSearchResult | None]:
    """Run the stages, and return the results of the last non-copula stage and of any copula stage.

    Orders are comparable only on identical rows, so each stage imputes missing values using the
    previous graph.
    """
    models = observed_models
    graphs: list[Dag[int]] = []
    latest_dag = initial_graph.dag
    copula_result = diagnosis = None
    for stage in stages:
        if diagnosis and not stage.is_needed(diagnosis):
            continue
        if observed_models.data.has_missing and not stage.is_copula:
            pruned_dag = prune_parents(
                IndependenceTest(stages[0].select_score(observed_models)), latest_dag, constraints
            )
            models = _impute_models(observed_models, models, pruned_dag, effort)
        is_exploratory = effort.is_exploratory and stage.expands_candidates
        stage_effort = replace(
            effort,
            budget_factor=effort.budget_factor * stage.effort_fraction,
            is_exploratory=is_exploratory,
        )
        screening_test = models.screening_test if stage.is_screened else None
        result = search_orders(
            stage.select_score(models),
            screening_test,
            graphs or [latest_dag],
            initial_graph.pairwise_gains,
            constraints,
            stage_effort,
        )
        if stage.is_copula:
            copula_result = result
            continue
        final_result = result
        latest_dag = result.dag
        graphs.append(latest_dag)
        diagnosis = diagnosis or TableFitDiagnosis(observed_models, latest_dag)
    return final_result, copula_result


def _impute_models(
    observed_models: LocalModels, previous_models: LocalModels, dag: Dag[int], effort: SearchEffort
) -> LocalModels:
    dataset = observed_models.data.sort_rows_by_hash().split_frequency_rows(only_incomplete=True)
    return observed_models.replace_dataset(
        impute_missing_values(
            dataset, previous_models.data, label_dag(dag, dataset.names), effort.rng, effort.workers
        )
    )


def _build_constraints(
    dataset: Dataset, settings: SearchSettings
) -> tuple[ArcConstraints, list[list[str]]]:
    """Return the arc constraints and the groups of duplicate columns.

    In addition to the user's knowledge, constant columns get no edge, and a duplicate column gets
    only the edge from its original.
    """
    constraints = ArcConstraints.from_knowledge(settings.knowledge, dataset.names)
    constrained_names = {*settings.knowledge.names, *settings.knowledge.past}
    for constant in np.flatnonzero(dataset.state_counts == 1).tolist():
        constraints.isolate_node(constant)
    groups = []
    for group in find_duplicate_columns(dataset):
        if all(dataset.names[index] in dataset.design.lagged_variables for index in group):
            continue
        original, *duplicates = sorted(
            group, key=lambda index: dataset.names[index] not in constrained_names
        )
        for duplicate in duplicates:
            if dataset.names[duplicate] not in constrained_names:
                constraints.isolate_node(duplicate)
                constraints.allowed[original, duplicate] = True
        groups.append([dataset.names[index] for index in (original, *duplicates)])
    for child, parents in constraints.required.items():
        constraints.allowed[parents, child] = True
    return constraints, groups
