"""Finds the groups of items that indicate a latent common cause, and adds a factor for each."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, count
from math import log, prod

import numpy as np
from scipy.special import xlogy

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.latent import FACTOR_PREFIX
from bnlearn_cli.latent.class_model import IndicatorView, LatentClassFit, LatentClassModel
from bnlearn_cli.latent.factor_analysis import find_item_groups
from bnlearn_cli.latent.imputation import (
    LATENT_STATE_NAMES,
    append_column,
    compute_signed_ranks,
    sample_classes,
    select_latent_classes,
    sort_classes,
    subsample_rows,
)
from bnlearn_cli.parameters.counts import count_families
from bnlearn_cli.regression.least_squares import solve_least_squares

ItemGroup = tuple[str, ...]
_MAX_PREDICTORS = 3  # observed columns in the CPT that an item's factor is compared with
_MAX_CANDIDATES = 30  # candidate predictors, ranked by their marginal association
_GIBBS_SWEEPS = 10
_MIN_RESIDUAL_VARIANCE = 0.1  # of a factor, given its predictors
_MAX_TABLE_CELLS = 100_000


def add_factor_columns(
    dataset: Dataset, excluded: Collection[str], rng: np.random.Generator
) -> tuple[Dataset, dict[str, list[str]]]:
    """Return the dataset with an imputed column per factor, and each factor's items.

    An item is an ordinal, continuous or binary variable that is not in `excluded`.
    """
    items = [
        variable.name
        for variable in dataset.variables
        if (variable.ordinal_state_count > 1 or len(variable.states) == 2)
        and variable.name not in excluded
    ]
    if not items:
        return dataset, {}
    sample = subsample_rows(dataset, rng)
    factors: dict[str, list[str]] = {}
    posteriors = {}
    index_groups = find_item_groups(
        _compute_correlations(sample.select_columns(items)), sample.effective_sample_size
    )
    groups = [tuple(items[index] for index in group) for group in index_groups]
    for group, class_fit in _select_supported_groups(sample, groups, rng).items():
        name = _generate_factor_name(group, [*dataset.names, *dataset.excluded_columns, *factors])
        factors[name] = list(group)
        posterior = LatentClassModel(dataset, _build_views(group)).compute_posterior(class_fit)
        posteriors[name] = sort_classes(posterior, dataset.select_columns(group))
    grouped = {item for names in factors.values() for item in names}
    other_columns = [name for name in dataset.names if name not in grouped]
    for name, codes in _sample_plausible_values(posteriors, dataset, other_columns, rng).items():
        dataset = append_column(dataset, name, LATENT_STATE_NAMES[posteriors[name].shape[1]], codes)
    return dataset, factors


def _select_supported_groups(
    dataset: Dataset, groups: Sequence[ItemGroup], rng: np.random.Generator
) -> dict[ItemGroup, LatentClassFit]:
    """Select the groups whose factor predicts their items better than observed columns do.

    Items of another selected group are not used as predictors, since the two factors may be
    correlated.
    """
    selected = {group: select_latent_classes(dataset, _build_views(group), rng) for group in groups}
    factor_gains = {
        group: _compute_factor_gain(dataset, _build_views(group), selected[group])
        for group in groups
    }
    while True:
        ungrouped = set(dataset.names).difference(*selected)
        rejected = [
            group
            for group in selected
            if factor_gains[group]
            <= sum(_compute_predictor_gain(dataset, item, {*ungrouped, *group}) for item in group)
        ]
        if not rejected:
            return selected
        selected = {
            group: class_fit for group, class_fit in selected.items() if group not in rejected
        }


def _build_views(group: ItemGroup) -> list[IndicatorView]:
    return [IndicatorView([item]) for item in group]


def _sample_plausible_values(
    posteriors: Mapping[str, np.ndarray],
    dataset: Dataset,
    other_columns: Sequence[str],
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Sample each factor's class codes as plausible values (Mislevy 1991).

    Factors sampled from their own items alone would have attenuated correlations and would not
    separate their neighbors. Each is therefore sampled in turn, conditional on a linear regression
    on the other factors and columns.
    """
    weights = dataset.design.effective_weights / dataset.design.effective_weights.sum()
    row_order = dataset.compute_hash_order()
    codes = {
        name: sample_classes(posterior, row_order, rng) for name, posterior in posteriors.items()
    }
    scores = np.hstack(
        [
            np.zeros((dataset.row_count, len(codes))),
            dataset.select_columns(other_columns).compute_standardized_ranks(),
        ]
    )
    for _ in range(_GIBBS_SWEEPS):
        for index, (name, posterior) in enumerate(posteriors.items()):
            levels = np.arange(posterior.shape[1]) - weights @ codes[name]
            levels /= np.sqrt(weights @ levels[codes[name]] ** 2) or 1
            factor_scores = levels[codes[name]]
            correlations = np.abs((weights * factor_scores) @ scores)
            correlations[index] = 0
            top_indices = np.argsort(-correlations)[:_MAX_CANDIDATES]
            predictors = scores[
                :,
                top_indices[
                    correlations[top_indices] ** 2 * dataset.effective_sample_size
                    > log(dataset.effective_sample_size)
                ],
            ]
            predicted = predictors @ solve_least_squares(predictors, factor_scores, weights)
            variance = max(weights @ (factor_scores - predicted) ** 2, _MIN_RESIDUAL_VARIANCE)
            prior_ratios = np.exp((levels**2 - (levels - predicted[:, None]) ** 2 / variance) / 2)
            codes[name] = sample_classes(posterior * prior_ratios, row_order, rng)
            scores[:, index] = levels[codes[name]]
    return codes


def _compute_correlations(dataset: Dataset) -> np.ndarray:
    """Return the correlation matrix of the ranks, from pairwise complete rows."""
    weights = dataset.design.effective_weights
    ranks = compute_signed_ranks(dataset)
    is_observed = (dataset.codes < dataset.state_counts[:, None]).T
    ranks -= is_observed * (weights @ ranks) / (weights @ is_observed).clip(1e-12)
    weighted = ranks.T * weights
    squares = (weighted * ranks.T) @ is_observed
    correlations = weighted @ ranks / np.sqrt(squares * squares.T).clip(1e-12)
    np.fill_diagonal(correlations, 1)
    return correlations


def _compute_factor_gain(
    dataset: Dataset, views: Sequence[IndicatorView], class_fit: LatentClassFit
) -> float:
    """Return the gain from predicting each item from the others through the factor, in nats in
    excess of the null expectation."""
    model = LatentClassModel(dataset, views)
    independence_fit = model.fit_classes(1, np.random.default_rng(0))
    return (
        model.compute_pseudo_likelihood(class_fit)
        - independence_fit.log_likelihood
        - (class_fit.parameter_count - independence_fit.parameter_count)
    )


def _compute_predictor_gain(dataset: Dataset, item: str, columns: set[str]) -> float:
    """Return the gain from predicting `item` with a CPT on `columns` selected by BIC, in nats in
    excess of the null expectation."""
    candidates = sorted(columns - {item})
    selected: list[str] = []
    best_bic = excess_gain = 0.0
    while len(selected) < _MAX_PREDICTORS:
        scored = []
        for name in candidates:
            if (
                name not in selected
                and prod(dataset.get_shape([*selected, name, item])) <= _MAX_TABLE_CELLS
            ):
                gain, degrees_of_freedom = _compute_log_likelihood_ratio(
                    dataset, item, [*selected, name]
                )
                scored.append(
                    (
                        gain - degrees_of_freedom / 2 * log(dataset.effective_sample_size),
                        gain - degrees_of_freedom / 2,
                        name,
                    )
                )
        scored.sort(reverse=True)
        if not scored or scored[0][0] <= best_bic:
            break
        best_bic, excess_gain, name = scored[0]
        selected.append(name)
        candidates = [name for *_, name in scored[:_MAX_CANDIDATES]]
    return excess_gain


def _compute_log_likelihood_ratio(
    dataset: Dataset, name: str, given: Sequence[str]
) -> tuple[float, int]:
    """Return the row count times the mutual information, and its degrees of freedom."""
    counts = count_families(dataset, {name: given})[name]
    row_totals = counts.sum(axis=1)
    state_totals = counts.sum(axis=0)
    total = row_totals.sum()
    gain = sum(
        sign * xlogy(values, values).sum()
        for sign, values in ((1, counts), (-1, row_totals), (-1, state_totals), (1, total))
    )
    return float(gain), int(
        (np.count_nonzero(row_totals) - 1) * (np.count_nonzero(state_totals) - 1)
    )


def _generate_factor_name(items: Sequence[str], existing_names: Collection[str]) -> str:
    """Name a factor after its items' majority stem, such as `Factor_N` for N1, N2 and N3."""
    stems = Counter(re.sub(r"[\W_\d]+$|(?<=\w)[\W_].*", "", item) for item in items)
    ((stem, stem_count),) = stems.most_common(1)
    stem_names = [FACTOR_PREFIX + stem] if stem and 2 * stem_count > len(items) else []
    numbered_names = (f"{FACTOR_PREFIX}{number}" for number in count(1))
    return next(name for name in chain(stem_names, numbered_names) if name not in existing_names)
