"""Estimates an effect from a dataset if there is one, and otherwise from the network's CPTs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.causal import row_selection
from bnlearn_cli.causal.contrasts import ContrastBuilder
from bnlearn_cli.causal.data_estimation import (
    EstimationPlan,
    estimate_means_from_rows,
    get_numeric_values,
)
from bnlearn_cli.causal.imputation import iter_imputations
from bnlearn_cli.causal.means import ArmMeans, list_outcomes, pool_imputations
from bnlearn_cli.causal.question import EffectQuery
from bnlearn_cli.causal.result import EffectEstimate, Subgroup
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import PreprocessingOptions
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.applicability import (
    may_be_unrecorded,
    select_applicable_rows,
)
from bnlearn_cli.preprocessing.notes import strip_missing_value_advice
lazy from bnlearn_cli.causal.network_estimation import estimate_means_from_tables
lazy from bnlearn_cli.preprocessing.duplicate_columns import find_variable_duplicates

_IMPUTATION_COUNTS = 5, 12  # for large datasets, and for others
_LARGE_ROW_COUNT = 10_000
_POOR_OVERLAP_THRESHOLD = 0.05  # the fraction of rows that triggers an overlap-restricted estimate
_WEAK_INSTRUMENT_F = 10  # a first-stage F statistic (Staiger and Stock 1997)


class EffectEstimator:
    """Estimates one effect under any adjustment set.

    Attributes:
        notes: The caveats accumulated by the estimates so far.
    """

    def __init__(self, source: Dataset | Network, query: EffectQuery) -> None:
        if isinstance(source, Dataset):
            row_selection.check_outcome_applies(source, query)
            for name in (query.x, query.y):
                source = select_applicable_rows(source, name)
                # A column that is the treatment or the outcome is not a cluster ID.
                if name == source.design.group_column:
                    source = row_selection.remove_clusters(source)
            source = row_selection.discretize_treatment(source, query.x)
        self._source = source
        self._query = query
        variables = {variable.name: variable for variable in source.variables}
        self._treatment = x = variables[query.x]
        self._outcome = y = variables[query.y]
        if not 2 <= len(x.states) <= limits.MAX_TREATMENT_STATES:
            raise BnlearnError(
                f"a treatment needs 2 to {limits.MAX_TREATMENT_STATES} states, and {x.name} has "
                f"{len(x.states):,}"
            )
        baseline = x.baseline_index
        if query.baseline is not None:
            baseline = x.get_state_index(str(query.baseline), PreprocessingOptions())
        self._arms = [baseline, *(arm for arm in range(len(x.states)) if arm != baseline)]
        self._contrasts = ContrastBuilder(x, y, self._arms, query.level)
        self.notes = strip_missing_value_advice(source.notes if isinstance(source, Dataset) else ())
        if y.is_numeric and None not in list_outcomes(y):
            self.notes.append(NoteKind.NO_MEAN(y=y.name, names=y.states[y.ordinal_state_count :]))

    def __call__(self, adjustment_set: Sequence[str] | None) -> EffectEstimate:
        """Estimate with `adjustment_set`. None means that the graph rules out an effect."""
        if adjustment_set is None:
            return EffectEstimate(effects=self._contrasts.build_null_contrasts())
        if isinstance(self._source, Network):
            means = estimate_means_from_tables(
                self._source, self._query, adjustment_set
            ).select_arms(self._arms)
            return self._compare_arms(means, adjustment_set)
        adjustment_set = self._drop_duplicate_covariates(self._source, adjustment_set)
        estimate = self._estimate_from_rows(self._source, self._query, adjustment_set)
        is_default_query = self._query.estimand is None and not self._query.auxiliary_variables
        if is_default_query and (estimate.poor_overlap or 0) >= _POOR_OVERLAP_THRESHOLD:
            return replace(
                estimate,
                better_founded=self._estimate_overlap_restricted(self._source, adjustment_set),
            )
        return estimate

    def _estimate_overlap_restricted(
        self, dataset: Dataset, adjustment_set: Sequence[str]
    ) -> EffectEstimate:
        """Estimate the ATT if the treated have comparable controls, and otherwise the ATO."""
        if len(self._arms) == 2:
            treated = self._estimate_from_rows(
                dataset, replace(self._query, estimand="treated"), adjustment_set
            )
            if (treated.poor_overlap or 0) < _POOR_OVERLAP_THRESHOLD:
                return treated
        return self._estimate_from_rows(
            dataset, replace(self._query, estimand="overlap"), adjustment_set
        )

    def _drop_duplicate_covariates(
        self, dataset: Dataset, adjustment_set: Sequence[str]
    ) -> list[str]:
        candidates = [name for name in adjustment_set if name in dataset.column_index]
        duplicates = {
            name
            for variable in (self._treatment, self._outcome)
            for name in find_variable_duplicates(dataset, variable.name, candidates)
        }
        self.notes += NoteKind.DUPLICATES_NOT_ADJUSTED.build_notes(sorted(duplicates))
        return [name for name in adjustment_set if name not in duplicates]

    def _estimate_from_rows(
        self, dataset: Dataset, query: EffectQuery, adjustment_set: Sequence[str]
    ) -> EffectEstimate:
        is_within_cluster = dataset.design.group_column in adjustment_set
        # A group column that is also a variable may be either a cluster ID or a covariate.
        if is_within_cluster and dataset.design.group_column in dataset.column_index:
            is_within_cluster = query.estimand in (None, "overlap") and not query.instrument
            is_within_cluster &= row_selection.varies_within_clusters(dataset, query.x)
        if is_within_cluster and not query.instrument:
            if query.estimand not in (None, "overlap"):
                raise BnlearnError(
                    f"`among` must be 'overlap' within clusters, got {query.estimand!r}"
                )
            query = replace(query, estimand="overlap")
        absorbed_column = dataset.design.group_column if is_within_cluster else None
        confounders = [
            name
            for name in adjustment_set
            if name in dataset.column_index and name != absorbed_column
        ]
        for name in confounders:  # An unrecorded confounder would leave its rows unadjusted.
            if may_be_unrecorded(dataset.variables[dataset.column_index[name]]):
                dataset = select_applicable_rows(dataset, name)
                self.notes.append(dataset.notes[-1])
        confounders += (
            [query.subgroup_variable]
            if query.subgroup_variable and query.subgroup_variable not in adjustment_set
            else []
        )
        has_slope = self._has_slope(dataset, query)
        if query.mediator and not (
            (has_slope or len(self._arms) == 2) and self._contrasts.has_main_outcome
        ):
            raise BnlearnError(
                "`through` requires a numeric treatment and outcome, or ones with two states"
            )
        requires_outcome = has_slope or bool(query.mediator) or query.estimand == "overlap"
        usable_data = row_selection.select_usable_rows(
            dataset, query, confounders, requires_outcome
        )
        self.notes += usable_data.notes
        if not query.instrument:
            row_selection.check_arm_sizes(usable_data, query.x, query.y)
        if is_within_cluster:
            row_selection.check_within_cluster_variation(usable_data, query.x)
            self.notes.append(
                NoteKind.WITHIN_CLUSTERS(name=str(dataset.design.group_column), x=query.x)
            )
        arms = [] if query.instrument else self._arms
        plan = EstimationPlan(
            query,
            confounders,
            arms,
            self._select_subgroups(usable_data),
            has_slope,
            is_within_cluster,
        )
        means = self._estimate_means(usable_data, plan)
        if not means.converged:
            self.notes.append(NoteKind.REGRESSION_NOT_CONVERGED())
        estimate = (
            self._compare_arms(means.select_arms(range(len(arms))), adjustment_set)
            if arms
            else EffectEstimate()
        )
        estimate = replace(
            estimate,
            among="compliers" if query.instrument else query.estimand or "all",
            adjusted_for=list(adjustment_set),
            rows=usable_data.design.case_count,
        )
        return self._add_secondary_estimates(estimate, means, plan, usable_data)

    def _has_slope(self, dataset: Dataset, query: EffectQuery) -> bool:
        is_observed = dataset.select_columns([query.x]).get_complete_mask()
        is_numeric = (
            self._treatment.is_numeric
            and np.isfinite(get_numeric_values(dataset, query.x)[is_observed]).all()
        )
        if not query.instrument:
            return bool(is_numeric) and len(self._arms) > 2 and self._contrasts.has_main_outcome
        if not (is_numeric or len(self._arms) == 2) or not self._contrasts.has_main_outcome:
            raise BnlearnError(
                "`instrument` requires a numeric treatment and outcome, or ones with two states"
            )
        return True

    def _select_subgroups(self, usable_data: Dataset) -> list[int]:
        if (subgroup_variable := self._query.subgroup_variable) is None:
            return []
        states = usable_data.variables[usable_data.column_index[subgroup_variable]].states
        if len(states) > limits.MAX_TREATMENT_STATES:
            raise BnlearnError(
                f"`by` must have at most {limits.MAX_TREATMENT_STATES} states, got {len(states):,}"
            )
        codes = usable_data.codes[usable_data.column_index[subgroup_variable]]
        endpoint_names = self._treatment.name, self._outcome.name
        selected = [
            state_index
            for state_index in range(len(states))
            if not row_selection.find_small_arms(usable_data, *endpoint_names, codes == state_index)
        ]
        if not selected:
            raise BnlearnError(f"no state of {subgroup_variable} has enough rows in every arm")
        self.notes += NoteKind.SPARSE_SUBGROUPS.build_notes(
            state for state_index, state in enumerate(states) if state_index not in selected
        )
        return selected

    def _estimate_means(self, usable_data: Dataset, plan: EstimationPlan) -> ArmMeans:
        incomplete_columns = [
            name
            for name in usable_data.names[2:]
            if usable_data.has_missing_by_column[usable_data.column_index[name]]
        ]
        if not incomplete_columns:
            return estimate_means_from_rows(usable_data, plan)
        imputation_count = _IMPUTATION_COUNTS[usable_data.row_count <= _LARGE_ROW_COUNT]
        self.notes.append(NoteKind.IMPUTED(names=incomplete_columns, count=imputation_count))
        rng = np.random.default_rng(plan.query.seed)
        imputations = iter_imputations(
            usable_data.split_frequency_rows(only_incomplete=True),
            incomplete_columns,
            self._treatment.name,
            self._outcome.name,
            imputation_count,
            rng,
        )
        return pool_imputations(
            [estimate_means_from_rows(imputed_data, plan) for imputed_data in imputations]
        )

    def _compare_arms(self, means: ArmMeans, adjustment_set: Sequence[str]) -> EffectEstimate:
        return EffectEstimate(
            effects=self._contrasts.compare_arms(means),
            curve=self._contrasts.compute_dose_response(means),
            adjusted_for=list(adjustment_set),
            poor_overlap=means.poor_overlap_fraction,
        )

    def _add_secondary_estimates(
        self, estimate: EffectEstimate, means: ArmMeans, plan: EstimationPlan, usable_data: Dataset
    ) -> EffectEstimate:
        """Add subgroup, slope and mediation estimates. `estimate_means_from_rows` orders
        `means`."""
        query = plan.query
        mean_count = len(plan.arms)
        if query.subgroup_variable:
            states = usable_data.variables[usable_data.column_index[query.subgroup_variable]].states
            mean_indices = mean_count + np.arange(mean_count * len(plan.subgroups)).reshape(
                -1, mean_count
            )
            groups = [
                Subgroup(states[state], self._contrasts.compare_arms(means.select_arms(indices)))
                for state, indices in zip(plan.subgroups, mean_indices, strict=True)
            ]
            p_value = self._contrasts.compute_homogeneity_p_value(means, mean_indices)
            estimate = replace(
                estimate, by=query.subgroup_variable, groups=groups, groups_p_value=p_value
            )
            mean_count += mean_indices.size
        selectors = np.eye(means.values.shape[1]) / means.treatment_scale
        differences = selectors[1:] - selectors[:-1]
        total_weights = differences[mean_count] if plan.has_slope else differences[0]
        if plan.has_slope:
            slope = self._contrasts.compute_linear_contrast(means, total_weights)
            estimate = replace(estimate, slope=slope.difference, slope_interval=slope.interval)
        if query.mediator:
            indirect_weights = differences[-3] - differences[-1]
            direct = self._contrasts.compute_linear_contrast(
                means, total_weights - indirect_weights
            )
            estimate = replace(
                estimate,
                direct=direct,
                indirect=self._contrasts.compute_linear_contrast(means, indirect_weights),
            )
            self.notes.append(NoteKind.MEDIATOR_ASSUMED(name=query.mediator, y=query.y))
        if means.first_stage_f is not None:
            self.notes.append(
                NoteKind.INSTRUMENT_ASSUMED(name=str(query.instrument), x=query.x, y=query.y)
            )
            if means.first_stage_f < _WEAK_INSTRUMENT_F:
                self.notes.append(
                    NoteKind.WEAK_INSTRUMENT(name=str(query.instrument), f=means.first_stage_f)
                )
        return replace(estimate, first_stage_f=means.first_stage_f)
