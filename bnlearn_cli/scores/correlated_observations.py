"""Corrects the local models for clustered or serially correlated observations.

All local models assume independent rows. The additive part of a family is therefore refitted by
generalised least squares over the error strata, so that a within-cluster edge is tested on the
rows, and a between-cluster edge on the clusters. A model's gain beyond that part is divided by the
child's design effect, and bears the full penalty of its additional parameters.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.preprocessing.lags import find_nonstationary_series
from bnlearn_cli.scores.columns import NO_PARENT, ScoreColumns
from bnlearn_cli.scores.regressions.models import allocate_selection
from bnlearn_cli.scores.regressions.rows_kernels import CONTINUOUS, MAX_TERMS
from bnlearn_cli.scores.regressions.strata_kernels import (
    StrataWorkspace,
    StratifiedProducts,
    fit_strata,
)
from bnlearn_cli.scores.regressions.terms import ResponseScale, VariableTerms
from bnlearn_cli.scores.score import FamilyFits, LocalModel
from bnlearn_cli.scores.strata import ErrorStrata

# The Gram matrix of all terms is cached if it and the design matrix each fit in this many cells.
_MAX_GRAM_CELLS = 1 << 25
_MIN_ROWS = 4


class DependenceCorrection:
    """A `ScoreCorrection` for clustered or serially correlated observations."""

    def __init__(
        self, columns: ScoreColumns, terms: Sequence[VariableTerms], workers: WorkerPool
    ) -> None:
        self._data = dataset = columns.data
        self._terms = terms
        self._workers = workers
        self._variable_data = replace(
            dataset,
            variables=dataset.variables[: columns.variable_count],
            codes=dataset.codes[: columns.variable_count],
        )
        has_time_variable = dataset.design.time_column in dataset.column_index
        self._strata = ErrorStrata(
            dataset.design, self._variable_data.compute_standardized_values(), has_time_variable
        )
        self._term_counts = np.array([len(column_terms.basis) for column_terms in terms])

    def __call__(
        self, families: np.ndarray, models: Sequence[LocalModel], model_fits: Sequence[FamilyFits]
    ) -> list[FamilyFits]:
        inverse_design_effects = 1 / self._design_effects[families[:, 0]]
        stratified_fits = FamilyFits.create_unfitted(len(families))
        pooled_fits = FamilyFits.create_unfitted(len(families))
        is_independent = (
            (inverse_design_effects == 1)
            & (self._data.design.cluster_ids is None)
            & bool(self._data.design.lagged_variables)
        )
        for family_indices in self._split_batches(families, np.flatnonzero(~is_independent)):
            self._fit_batch(families, family_indices, stratified_fits, pooled_fits)
        for fits in (stratified_fits, pooled_fits):
            fits.log_bayes_factor[np.isinf(fits.log_bayes_factor)] = 0
        return [
            _combine_fits(fits, stratified_fits, pooled_fits, inverse_design_effects)
            for fits in model_fits
        ]

    def _split_batches(self, families: np.ndarray, family_indices: np.ndarray) -> list[np.ndarray]:
        """Batch the families that have the same complete cases, as far as memory allows."""
        is_key_column = self._data.has_missing_by_column | (not self._fits_in_memory)
        is_key_member = is_key_column[families[family_indices]] & (
            families[family_indices] != NO_PARENT
        )
        batches = defaultdict(list)
        for position in np.flatnonzero(is_key_member.any(axis=1)).tolist():
            batches[
                frozenset(families[family_indices[position], is_key_member[position]].tolist())
            ].append(family_indices[position])
        default_batch = family_indices[~is_key_member.any(axis=1)]
        return [*map(np.array, batches.values()), *[default_batch] * bool(len(default_batch))]

    def _fit_batch(
        self, families: np.ndarray, family_indices: np.ndarray, *results: FamilyFits
    ) -> None:
        """Write to `results` at `family_indices`: the per-stratum and the pooled-variance fits."""
        batch = families[family_indices]
        members = np.unique(batch[batch != NO_PARENT])
        incomplete_members = members[self._data.has_missing_by_column[members]]
        if len(incomplete_members):
            is_complete = (
                self._data.codes[incomplete_members]
                < self._data.state_counts[incomplete_members, None]
            ).all(axis=0)
            if is_complete.sum() < _MIN_ROWS:
                return
            product_pair = self._build_products(members, np.flatnonzero(is_complete))
        else:
            product_pair = (
                self._full_products if self._fits_in_memory else self._build_products(members)
            )
        for products, result in zip(product_pair, results, strict=True):
            batch_fits = _fit_stratified(products, batch, self._workers)
            for statistic, batch_statistic in zip(result, batch_fits, strict=True):
                statistic[family_indices] = batch_statistic

    @cached_property
    def _fits_in_memory(self) -> bool:
        term_count = int(self._term_counts.sum())
        return term_count * max(term_count // 2, self._data.row_count) <= _MAX_GRAM_CELLS

    @cached_property
    def _full_products(self) -> tuple[StratifiedProducts, StratifiedProducts]:
        return self._build_products(np.arange(len(self._terms)))

    def _build_products(
        self, members: np.ndarray, row_indices: np.ndarray | None = None
    ) -> tuple[StratifiedProducts, StratifiedProducts]:
        """Return the cross-products of the terms of `members`, by stratum and pooled."""
        terms = np.vstack([self._evaluate_terms(member) for member in members]).T
        strata = self._strata if row_indices is None else self._strata.take_rows(row_indices)
        decomposition = strata.decompose_columns(
            terms if row_indices is None else terms[row_indices]
        )
        term_counts = np.zeros_like(self._term_counts)
        term_counts[members] = self._term_counts[members]
        stratified = StratifiedProducts(
            np.stack(
                [stratum.components.T @ stratum.components for stratum in decomposition], axis=-1
            ),
            np.array([stratum.degrees_of_freedom for stratum in decomposition], float),
            np.array([stratum.is_between for stratum in decomposition]),
            float(strata.design.effective_weights.sum()),
            np.cumsum(term_counts) - term_counts,
            term_counts,
            *self._response_metadata,
        )
        pooled = stratified._replace(
            products=stratified.products.sum(axis=-1, keepdims=True),
            degrees_of_freedom=stratified.degrees_of_freedom.sum(keepdims=True),
            is_between=np.zeros(1, bool),
        )
        return stratified, pooled

    def _evaluate_terms(self, column: int) -> np.ndarray:
        """Return the column's terms by [term, row].

        A continuous variable's first term is its exact value, not its level's mean, since a
        non-stationary series moves by less than one level per time step.
        """
        column_terms = self._terms[column]
        values = np.pad(column_terms.basis, ((0, 0), (0, 1)))[:, column_terms.levels]
        numeric_values = self._data.values.get(self._data.names[column])
        if column_terms.response_type == CONTINUOUS:
            raw_index = column_terms.raw_scale_index
            values[[0, raw_index]] = values[[raw_index, 0]]
            if numeric_values is not None:
                is_numeric = np.isfinite(numeric_values)
                centred = numeric_values[is_numeric] - numeric_values[is_numeric].mean()
                values[0, is_numeric] = centred / centred.std()
        return values

    @cached_property
    def _response_metadata(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The last four fields of `StratifiedProducts`, by [column]."""
        response_counts = np.array([len(column_terms.scales) for column_terms in self._terms])
        losses, resolutions = np.zeros((2, len(response_counts), response_counts.max()))
        for column, column_terms in enumerate(self._terms):
            scales = list(column_terms.scales)
            if column_terms.response_type == CONTINUOUS:
                raw_index = column_terms.raw_scale_index
                scales[raw_index] = scales[0]
                scales[0] = ResponseScale(loss=column_terms.scales[raw_index].loss)
            losses[column, : len(scales)] = [scale.loss for scale in scales]
            resolutions[column, : len(scales)] = [scale.resolution for scale in scales]
        return (
            np.array([column_terms.response_type for column_terms in self._terms]),
            response_counts,
            losses,
            resolutions,
        )

    @cached_property
    def _design_effects(self) -> np.ndarray:
        """By [column], the largest variance inflation of its cross-product with any variable under
        the null hypothesis: Kish's 1 + (m − 1)ρρ′ for clusters, and Bartlett's formula for time."""
        variance_proportions = np.array(
            [self._compute_variance_proportions(column) for column in range(len(self._terms))]
        )
        degrees_of_freedom = np.array(
            [
                stratum.degrees_of_freedom
                for stratum in self._strata.decompose_columns(np.zeros((self._data.row_count, 1)))
            ]
        )
        design_effects = (
            (
                degrees_of_freedom.sum()
                * (variance_proportions / degrees_of_freedom)
                @ variance_proportions.T
            )
            .max(axis=1)
            .clip(1)
            .round(9)
        )
        design_effects[self._term_counts == 0] = design_effects.max()
        if self._data.design.lagged_variables:
            nonstationary_columns = [
                self._data.column_index[name]
                for name in find_nonstationary_series(self._variable_data)
            ]
            design_effects[nonstationary_columns] = np.inf
        return design_effects

    def _compute_variance_proportions(self, column: int) -> np.ndarray:
        """Return the proportion of the column's variance in each stratum."""
        values = self._evaluate_terms(column)[: len(self._terms[column].scales)].T
        sums_of_squares = np.array(
            [(stratum.components**2).sum() for stratum in self._strata.decompose_columns(values)]
        )
        return sums_of_squares / (sums_of_squares.sum() or 1)


def _fit_stratified(
    products: StratifiedProducts, families: np.ndarray, workers: WorkerPool
) -> FamilyFits:
    fits = FamilyFits.create_unfitted(len(families))
    stratum_count = len(products.degrees_of_freedom)

    def fit_chunk(chunk: slice) -> None:
        workspace = StrataWorkspace(
            allocate_selection(MAX_TERMS),
            term_indices=np.empty(MAX_TERMS, int),
            residual_squares=np.empty(stratum_count),
            precisions=np.empty(stratum_count),
            losses=np.empty((2, stratum_count)),
        )
        fit_strata(
            products,
            families[chunk],
            workspace,
            FamilyFits(*(statistic[chunk] for statistic in fits)),
        )

    workers.map_items(fit_chunk, workers.split_range(len(families), 50))
    return fits


def _combine_fits(
    fits: FamilyFits,
    stratified_fits: FamilyFits,
    pooled_fits: FamilyFits,
    inverse_design_effects: np.ndarray,
) -> FamilyFits:
    """Add the discounted excess of `fits` over `pooled_fits` to `stratified_fits`.

    With a design effect of 1 and a single stratum, the result equals `fits`.
    """
    is_applicable = np.isfinite(fits.log_bayes_factor)
    excess = np.where(is_applicable, fits.log_bayes_factor, 0) - pooled_fits.log_bayes_factor
    extra_log_likelihood = fits.log_likelihood_ratio - pooled_fits.log_likelihood_ratio
    extra_penalty = (extra_log_likelihood - excess).clip(0)
    retained_excess = inverse_design_effects * excess - np.clip(
        inverse_design_effects * excess, 0, (1 - inverse_design_effects) * extra_penalty
    )
    retained_proportion = np.divide(
        retained_excess, excess, out=inverse_design_effects.copy(), where=excess != 0
    )
    tie_break = 1e-7 * (1 - inverse_design_effects) * fits.parameter_count
    return fits._replace(
        log_likelihood_ratio=stratified_fits.log_likelihood_ratio
        + retained_proportion * extra_log_likelihood,
        log_bayes_factor=np.where(
            is_applicable, stratified_fits.log_bayes_factor + retained_excess - tie_break, -np.inf
        ),
        parameter_count=stratified_fits.parameter_count
        + retained_proportion * (fits.parameter_count - pooled_fits.parameter_count),
    )
