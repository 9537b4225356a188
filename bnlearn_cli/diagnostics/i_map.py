"""Tests whether a graph is a minimal I-map of the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.dag import Dag, build_child_map, find_reachable
from bnlearn_cli.network.network import Model
from bnlearn_cli.scores.independence import IndependenceResults, IndependenceTest
from bnlearn_cli.scores.independence_testing import (
    compute_p_values,
    favours_independence,
    run_independence_test,
)
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.scores.missingness_weights import MissingnessModel
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.structure.edge_statistics import (
    build_edge_query,
    compute_edge_statistics,
    is_supported,
)
from bnlearn_cli.structure.stages import TableFitDiagnosis

_MAX_VARIABLES_FOR_PAIRS = 50  # In larger networks, non-descendants are tested only singly.
# In pairs × rows. Above it, categorical data are screened by regression only if CPTs fit poorly.
_SCREENING_OPERATION_BUDGET = 2e8


@dataclass(frozen=True)
class IndependenceFinding:
    x: str
    y: str
    given: Sequence[str]
    cmi: float
    epsilon: float
    p_value: float


def find_violations(
    network: Model, models: LocalModels, epsilon: float | None, alpha: float
) -> tuple[list[IndependenceFinding], int, int]:
    """Test the local Markov property, with a Bonferroni correction of `alpha`.

    Return the violations, the number of tests, and the number of undecided tests.
    """
    dataset, test = models.data, models.test
    test_count = undecided_count = 0
    candidates: list[IndependenceFinding] = []
    dag = {
        dataset.column_index[y]: [dataset.column_index[x] for x in parents]
        for y, parents in network.dag.items()
    }
    needs_regressions = (
        len(dag) ** 2 * dataset.row_count <= _SCREENING_OPERATION_BUDGET
        or dataset.values
        or TableFitDiagnosis(models, dag).needs_regressions
    )
    screening_test = (
        models.screening_test if needs_regressions else IndependenceTest(models.table_score)
    )
    for single_queries, pair_queries in _iter_local_markov_queries(dag, dataset):
        for queries in (single_queries, pair_queries):
            # There are many tests, so a cheaper score screens them.
            screened = screening_test(queries)
            is_undecided = ~favours_independence(screened, epsilon)
            is_tested = screened.is_dependent | (
                screened.passes_screening & (queries is single_queries)
            )
            results = test(queries[is_tested])
            is_undecided[is_tested] = ~results.is_dependent & ~favours_independence(
                results, epsilon
            )
            test_count += len(queries)
            undecided_count += int(is_undecided.sum())
            candidates += _build_findings(
                dataset, queries[is_tested], results, results.is_dependent
            )
            if results.is_dependent.any():
                break  # The pair tests would only repeat this violation.
    significant = [finding for finding in candidates if finding.p_value * test_count < alpha]
    return (
        _confirm_violations(dataset, significant, epsilon, alpha / max(test_count, 1)),
        test_count,
        undecided_count,
    )


def find_removable_edges(
    network: Model, dataset: Dataset, test: IndependenceTest
) -> list[IndependenceFinding]:
    """Return the edges whose CMI does not exceed ε."""
    weak_edges = [
        edge
        for edge in compute_edge_statistics(network.edges, network.dag, dataset.column_index, test)
        if not is_supported(edge)
    ]
    queries = pack_families(
        [build_edge_query(edge, network.dag, dataset.column_index) for edge in weak_edges]
    )
    findings = _build_findings(dataset, queries, test(queries), np.ones(len(weak_edges), bool))
    return [
        replace(finding, cmi=edge.cmi or 0, epsilon=edge.epsilon or 0)
        for finding, edge in zip(findings, weak_edges, strict=True)
    ]


def _confirm_violations(
    dataset: Dataset,
    candidates: list[IndependenceFinding],
    epsilon: float | None,
    significance_level: float,
) -> list[IndependenceFinding]:
    """Return the strongest finding per pair, unless selection by missingness explains it."""
    missingness, violations = MissingnessModel(dataset), dict[frozenset[str], IndependenceFinding]()
    for finding in sorted(candidates, key=lambda finding: finding.epsilon - finding.cmi):
        if (pair := frozenset((finding.x, finding.y))) in violations:
            continue
        if missingness.weight_complete_cases([finding.x], [finding.y], finding.given):
            weighted_result = run_independence_test(
                dataset, [finding.x], [finding.y], finding.given, epsilon, missingness
            )
            if (
                weighted_result.verdict != "dependent"
                or weighted_result.p_value >= significance_level
            ):
                continue
            finding = replace(
                finding,
                cmi=weighted_result.cmi,
                epsilon=weighted_result.epsilon,
                p_value=weighted_result.p_value,
            )
        violations[pair] = finding
    return list(violations.values())


def _iter_local_markov_queries(
    dag: Dag[int], dataset: Dataset
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each variable's test queries against its non-descendants: singly, and in pairs."""
    children = build_child_map(dag)
    for y, parents in dag.items():
        if dataset.names[y] in dataset.design.lagged_variables:
            continue
        is_nondescendant = np.ones(len(dag), bool)
        is_nondescendant[[*find_reachable([y], children.__getitem__), *parents]] = False
        nondescendants = np.flatnonzero(is_nondescendant).astype(np.int32)
        single_queries = pack_families([(0, y, *parents)]).repeat(len(nondescendants), axis=0)
        single_queries[:, 0] = nondescendants
        second_indices, first_indices = np.triu_indices(
            len(nondescendants) if len(dag) <= _MAX_VARIABLES_FOR_PAIRS else 0, 1
        )
        yield (
            single_queries,
            np.column_stack([single_queries[first_indices], nondescendants[second_indices]]),
        )


def _build_findings(
    dataset: Dataset, queries: np.ndarray, results: IndependenceResults, mask: np.ndarray
) -> list[IndependenceFinding]:
    cmi = results.cmi[mask]
    epsilon = results.epsilon[mask]
    p_value = compute_p_values(
        results.g2[mask], results.df[mask], results.model_family[mask] != "table"
    )
    # G² is not χ² in a sparse table. There 1 / (Bayes factor) may be the safer p-value.
    bayes_factor_bound = np.exp(-results.gain[mask].clip(0)) / len(dataset.names)
    p_value = np.where(results.is_sparse[mask], np.maximum(p_value, bayes_factor_bound), p_value)
    query_names = (
        [dataset.names[index] for index in query if index >= 0] for query in queries[mask].tolist()
    )
    statistics = zip(cmi.tolist(), epsilon.tolist(), p_value.tolist(), strict=True)
    return [
        IndependenceFinding(x, y, given, *values)
        for (x, y, *given), values in zip(query_names, statistics, strict=True)
    ]
