"""Checks a model's graph and CPTs against data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.diagnostics.data import apply_test_bins
from bnlearn_cli.diagnostics.fit_scores import FitScores, compute_fit_scores
from bnlearn_cli.diagnostics.i_map import IndependenceFinding, find_removable_edges, find_violations
from bnlearn_cli.network.dirichlet import (
    IMPUTATION_COUNT,
    Prior,
)
from bnlearn_cli.network.network import Model, Network
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.parameters.estimation import fit_nodes
from bnlearn_cli.parameters.prior_conflicts import (
    Contradiction,
    find_contradictions,
    list_specified_nodes,
)
from bnlearn_cli.preprocessing.outliers import drop_multivariate_outliers
from bnlearn_cli.scores.local_models import LocalModels


@dataclass(frozen=True)
class CheckResult:
    rows: int
    tests: int
    undecided: int
    violations: list[IndependenceFinding]  # implied independencies that the data contradict
    removable: list[IndependenceFinding]  # edges whose CMI is not above ε, as `fit` judges them
    contradictions: list[Contradiction]  # rows of user-specified CPTs that the data contradict
    scores: FitScores
    notes: Sequence[str]

    @property
    def i_map(self) -> bool:
        return not self.violations

    @property
    def minimal(self) -> bool:
        return self.i_map and not self.removable


def check_model(
    network: Model, dataset: Dataset, prior: Prior, epsilon: float | None, alpha: float
) -> CheckResult:
    """Score the model under `prior`, and test it at the family-wise error rate `alpha`."""
    has_specified_cpts = isinstance(network, Network) and bool(list_specified_nodes(network))
    rng = np.random.default_rng(0)
    fitted_nodes, _ = fit_nodes(
        dataset,
        network.dag,
        prior,
        rng,
        WorkerPool(),
        imputation_count=IMPUTATION_COUNT * has_specified_cpts,
    )
    scores = compute_fit_scores(network, dataset, fitted_nodes, prior)
    contradictions = (
        find_contradictions(network, fitted_nodes, alpha) if isinstance(network, Network) else []
    )
    test_data = drop_multivariate_outliers(apply_test_bins(network, dataset))
    models = LocalModels(test_data, epsilon, WorkerPool())
    violations, test_count, undecided_count = find_violations(network, models, epsilon, alpha)
    removable = find_removable_edges(network, test_data, models.test)
    notes = [*test_data.notes]
    if test_data.has_missing:
        notes.append(NoteKind.SCORES_USE_IMPUTATION())
    return CheckResult(
        dataset.effective_sample_size,
        test_count,
        undecided_count,
        violations,
        removable,
        contradictions,
        scores,
        notes,
    )
