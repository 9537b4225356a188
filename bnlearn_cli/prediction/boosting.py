"""Gradient boosting with cross-validated early stopping. The folds' models are averaged."""

from dataclasses import dataclass

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.prediction.additive import AdditivePredictor
from bnlearn_cli.prediction.tree_kernels import (
    VALIDATION_INTERVAL,
    BoostingData,
    BoostingFold,
    BoostingParameters,
    BoostingWorkspace,
    ObliviousTrees,
    grow_trees,
)
from bnlearn_cli.regression.loss import PredictionTarget

MAX_TREES = 300  # per fold, for an effort of 1
_FOLD_COUNT = 6
_OPERATION_BUDGET = 3e7  # cells × classes × held-out folds
_TREE_DEPTH = 5
_DEFAULT_PARAMETERS = BoostingParameters(
    learning_rate=0.2,
    l2_penalty=0.5,
    min_gain=0.15,
    feature_fraction=0.4,
    row_fraction=0.7,
    gain_jitter=2.0,
)
_EARLY_STOPPING_RATIO = 1.3  # boosting continues to this multiple of the best tree count
_TREE_BATCH_SIZE = 4 * VALIDATION_INTERVAL  # trees between early-stopping checks
_MAX_SAMPLED_ROWS = 20_000  # per tree, approximately


@dataclass(frozen=True)
class Ensemble:
    """An additive model, and each fold's trees, which add to its logits."""

    additive: AdditivePredictor
    fold_trees: list[ObliviousTrees]

    @property
    def trees(self) -> ObliviousTrees:
        """The trees of all folds, with leaf values scaled so that their sum is the folds' mean."""
        concatenated = ObliviousTrees(*map(np.concatenate, zip(*self.fold_trees, strict=True)))
        return concatenated._replace(leaf_values=concatenated.leaf_values / len(self.fold_trees))


def assign_folds(
    dataset: Dataset, strata: np.ndarray, output_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Return the weights by [fold, row], and how many folds the budget allows to be held out."""
    fold_count = int(
        np.clip(_OPERATION_BUDGET // (dataset.codes.size * output_count), 1, _FOLD_COUNT)
    )
    return dataset.design.split_folds(_FOLD_COUNT, strata, rng), fold_count


def fit_ensemble(
    dataset: Dataset,
    loss: PredictionTarget,
    additive: AdditivePredictor,
    families: np.ndarray,
    fold_weights: np.ndarray,
    max_trees: int,
    rng: np.random.Generator,
    workers: WorkerPool,
) -> Ensemble:
    """Boost up to `max_trees` trees per fold of `additive`, stopping early on the validation loss.

    Each tree uses the variables of only one of `families`, a mask by [family, variable].
    """
    boosting_data = _build_boosting_data(dataset, loss, families)
    row_weights = fold_weights.sum(axis=0)
    fold_count, output_count = additive.intercept.shape
    validation_weights = fold_weights[:fold_count]
    parameters = _DEFAULT_PARAMETERS._replace(
        row_fraction=min(_DEFAULT_PARAMETERS.row_fraction, _MAX_SAMPLED_ROWS / dataset.row_count)
    )
    seeds = rng.integers(2**63, size=(fold_count, 1), dtype=np.uint64)
    fold_states = [
        BoostingFold(
            row_weights - weights,
            weights,
            additive.logits[:, fold_index].astype(float),
            seeds[fold_index],
        )
        for fold_index, weights in enumerate(validation_weights)
    ]
    workspaces = [_allocate_workspace(boosting_data, output_count) for _ in range(fold_count)]
    trees = [_allocate_trees(max_trees + _TREE_BATCH_SIZE, output_count) for _ in range(fold_count)]
    additive_loss = (
        loss.compute_losses_and_gradients(additive.logits)[0] * validation_weights.T
    ).sum()
    tree_count = best_tree_count = 0
    while tree_count < min(_EARLY_STOPPING_RATIO * best_tree_count + _TREE_BATCH_SIZE, max_trees):
        calls = [
            (*fold_arguments, tree_count, tree_count + _TREE_BATCH_SIZE)
            for fold_arguments in zip(fold_states, workspaces, trees, strict=True)
        ]
        workers.map_items(
            lambda arguments: grow_trees(boosting_data, parameters, *arguments), calls
        )
        tree_count += _TREE_BATCH_SIZE
        losses = np.sum(
            [
                fold_trees.validation_losses[
                    VALIDATION_INTERVAL - 1 : tree_count : VALIDATION_INTERVAL
                ]
                for fold_trees in trees
            ],
            axis=0,
        )
        best_tree_count = VALIDATION_INTERVAL * loss.select_simplest_fit(
            np.append(additive_loss, losses), validation_weights.sum()
        )
    # An average of models overfits later than each model does.
    retained_count = min(int(_EARLY_STOPPING_RATIO * best_tree_count), tree_count)
    return Ensemble(
        additive,
        [ObliviousTrees(*(field[:retained_count] for field in fold_trees)) for fold_trees in trees],
    )


def _build_boosting_data(
    dataset: Dataset, loss: PredictionTarget, families: np.ndarray
) -> BoostingData:
    """Build the kernel's input. Unbinned ordinal states allow singleton splits: they may be
    codes."""
    ordinal_state_counts = [variable.ordinal_state_count for variable in dataset.variables]
    first_singleton_states = [
        variable.ordinal_state_count if variable.bins else int(variable.ordered)
        for variable in dataset.variables
    ]
    return BoostingData(
        np.ascontiguousarray(dataset.codes, np.uint16),
        dataset.state_counts,
        np.array(ordinal_state_counts),
        np.array(first_singleton_states),
        families,
        loss.classes,
        loss.numeric_values,
    )


def _allocate_trees(tree_count: int, output_count: int) -> ObliviousTrees:
    return ObliviousTrees(
        np.full((tree_count, _TREE_DEPTH, 3), -1),
        np.zeros((tree_count, _TREE_DEPTH)),
        np.zeros((tree_count, 2**_TREE_DEPTH, output_count)),
        np.zeros((tree_count, 2**_TREE_DEPTH)),
        np.zeros(tree_count),
    )


def _allocate_workspace(boosting_data: BoostingData, output_count: int) -> BoostingWorkspace:
    row_count, totals_size = boosting_data.codes.shape[1], 2**_TREE_DEPTH * 2 * output_count
    return BoostingWorkspace(
        sampled_rows=np.empty(row_count, np.uint32),
        derivatives=np.empty((row_count, 2 * output_count)),
        sample_leaves=np.empty(row_count, np.uint8),
        row_leaves=np.empty(row_count, np.uint8),
        histogram=np.empty(boosting_data.cardinalities.max() * totals_size),
        leaf_totals=np.empty(totals_size),
        left_totals=np.empty(totals_size),
        probabilities=np.empty(output_count + 1),
        is_family_allowed=np.empty(len(boosting_data.families), bool),
    )
