"""Fit a dynamic network's regression equations by least squares, selecting terms by BIC."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_cli.data.clock import argsort_by_time
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.network.equation import NORMAL_PROBABILITIES, Equation, EquationForm, EquationTerm
from bnlearn_cli.preprocessing.dynamics import parse_lagged_name
from bnlearn_cli.preprocessing.lags import find_nonstationary_series
from bnlearn_cli.regression.least_squares import compute_covariance_factor, solve_least_squares

_KNOT_COUNTS = 1, 3, 7  # candidates for a linear spline
# In nats. Levels must beat differences by about the 5% critical value of the Dickey-Fuller test.
_UNIT_ROOT_MARGIN = 5
_LOG_TRANSFORM_PENALTY = 5  # nats by which the log scale must beat the linear scale
_RANK_TOLERANCE = 1e-10  # relative, for singular values of the normalized design matrix


@dataclass(frozen=True)
class _EquationFit:
    form: EquationForm
    coefficients: np.ndarray
    residual_sum_of_squares: float
    log_marginal_likelihood: float


def fit_equations(data: Dataset, dag: Dag[str]) -> dict[str, Equation]:
    """Fit an equation per unlagged continuous variable. `data` must include the lagged ones."""
    fitter = _EquationFitter(data)
    unlagged_names = [name for name in data.values if name not in data.design.lagged_variables]
    return {name: fitter.select_equation(name, list(dag[name])) for name in unlagged_names}


class _EquationFitter:
    def __init__(self, data: Dataset) -> None:
        assert data.design.time_steps is not None
        order, is_first = argsort_by_time(data.design.time_steps, data.design.cluster_ids)
        self._data = data.take_rows(order)
        self._is_consecutive = ~is_first & (np.diff(data.design.time_steps[order], prepend=0) == 1)
        self._nonstationary_series = set(find_nonstationary_series(data))

    def select_equation(self, name: str, parents: Sequence[str]) -> Equation:
        """Select levels or, for a non-stationary series, differences, on a linear or log scale."""
        can_difference = name in self._nonstationary_series and self._is_consecutive.mean() > 0.5
        is_usable = np.ones(self._data.row_count, bool)
        for member in (name, *parents):
            for lag in range(1 + can_difference):
                is_usable &= np.isfinite(self._get_lagged_values(member, lag))
        if is_usable.sum() < 3 and parents:
            return self.select_equation(name, parents[:-1])
        row_indices = np.flatnonzero(is_usable)
        is_positive = np.nanmin(self._data.values[name]) > 0
        scored_fits = []
        for is_log in (False, True)[: 1 + is_positive]:
            for is_differenced in (False, True)[: 1 + can_difference]:
                fitted = self._select_terms(
                    name, parents, EquationForm((), is_log, is_differenced), row_indices
                )
                scored_fits.append(
                    (
                        fitted.log_marginal_likelihood
                        + _UNIT_ROOT_MARGIN * is_differenced
                        - _LOG_TRANSFORM_PENALTY * is_log,
                        fitted,
                    )
                )
        return self._build_equation(
            name, max(scored_fits, key=lambda scored_fit: scored_fit[0])[1], row_indices
        )

    def _select_terms(
        self, name: str, parents: Sequence[str], form: EquationForm, row_indices: np.ndarray
    ) -> _EquationFit:
        """Select each parent's terms greedily, in one pass over `parents`."""
        alternatives = {
            parent: list(self._iter_candidate_terms(name, parent, form)) for parent in parents
        }
        selected_terms = {parent: candidates[0] for parent, candidates in alternatives.items()}

        def fit_terms(terms_by_parent: dict[str, list[EquationTerm]]) -> _EquationFit:
            terms = [term for parent_terms in terms_by_parent.values() for term in parent_terms]
            return self._fit_equation(name, replace(form, terms=terms), row_indices)

        best = fit_terms(selected_terms)
        for parent, candidates in alternatives.items():
            for terms in candidates[1:]:
                if (
                    candidate_fit := fit_terms(selected_terms | {parent: terms})
                ).log_marginal_likelihood > best.log_marginal_likelihood:
                    best = candidate_fit
                    selected_terms[parent] = terms
        return best

    def _iter_candidate_terms(
        self, name: str, parent: str, form: EquationForm
    ) -> Iterator[list[EquationTerm]]:
        """Yield term lists, simplest first. A parent that may be extrapolated gets no spline."""
        data = self._data
        series = parse_lagged_name(parent)[0]
        if parent not in data.values:
            states = np.unique(data.codes[data.column_index[parent]])
            states = states[states < data.state_counts[data.column_index[parent]]]
            yield [EquationTerm(parent, state=state) for state in states[1:].tolist()]
            return
        linear_term = EquationTerm(parent, is_log=form.is_log and series == name)
        # The differenced time column is collinear with the intercept.
        if not (form.is_differenced and parent == data.design.time_column):
            yield [linear_term]
        if form.is_differenced:
            yield []
        if series not in (name, data.design.time_column, *self._nonstationary_series):
            values = data.values[parent][np.isfinite(data.values[parent])]
            for knot_count in _KNOT_COUNTS:
                knots = np.unique(
                    np.quantile(values, np.arange(1, knot_count + 1) / (knot_count + 1))
                )
                yield [linear_term, *(EquationTerm(parent, knot) for knot in knots.tolist())]

    def _fit_equation(self, name: str, form: EquationForm, row_indices: np.ndarray) -> _EquationFit:
        columns, norms, response = self._build_regression(name, form, row_indices)
        coefficients = solve_least_squares(columns, response, rank_tolerance=_RANK_TOLERANCE)
        residuals = response - columns @ coefficients
        row_count = len(row_indices)
        residual_sum_of_squares = residuals @ residuals + 1e-20 * (response @ response) + 1e-300
        log_jacobian = (
            np.log(self._get_lagged_values(name, 0)[row_indices]).sum() if form.is_log else 0
        )
        log_marginal_likelihood = (
            -row_count / 2 * math.log(residual_sum_of_squares)
            - log_jacobian
            - len(form.terms) / 2 * math.log(row_count)
        )
        return _EquationFit(
            form, coefficients / norms, residual_sum_of_squares, log_marginal_likelihood
        )

    def _build_equation(self, name: str, fit: _EquationFit, row_indices: np.ndarray) -> Equation:
        """Add the coefficients' covariance and the noise quantiles to the selected `fit`."""
        columns, norms, response = self._build_regression(name, fit.form, row_indices)
        factor, rank = compute_covariance_factor(columns, _RANK_TOLERANCE)
        degrees_of_freedom = max(len(row_indices) - rank, 1)
        noise_scale = math.sqrt(fit.residual_sum_of_squares / degrees_of_freedom)
        residuals = response - columns @ (fit.coefficients * norms)
        quantiles = np.quantile(residuals, NORMAL_PROBABILITIES, method="weibull")
        return Equation(
            fit.form,
            fit.coefficients.tolist(),
            (factor / norms[:, None] * noise_scale).tolist(),
            (quantiles * math.sqrt(len(row_indices) / degrees_of_freedom)).tolist(),
            float(max(degrees_of_freedom, 3)),
            0.0
            if np.nanmin(self._get_lagged_values(name, 0)) >= 0
            and name not in self._nonstationary_series
            else None,
        )

    def _build_regression(
        self, name: str, form: EquationForm, row_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the design matrix with unit-norm columns, the original norms and the response."""
        response = form.compute_response(
            self._get_lagged_values(name, 0), self._get_lagged_values(name, 1)
        )[row_indices]
        columns = form.build_design_matrix(self._get_lagged_values, self._data.row_count)[
            row_indices
        ]
        norms = np.linalg.norm(columns, axis=0).clip(1e-300)
        return columns / norms, norms, response

    def _get_lagged_values(self, name: str, lag: int) -> np.ndarray:
        values = self._data.get_values_or_codes(name)
        return np.where(self._is_consecutive, np.roll(values, 1), np.nan) if lag else values
