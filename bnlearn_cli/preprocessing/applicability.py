"""Structural missingness: values that are missing because of another variable, the filter.

A reason for leaving is missing for everyone who stayed. Imputing it would invent values, so in
those rows the variable has the state NOT_APPLICABLE.
"""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset, get_code_dtype
from bnlearn_cli.data.variable import NOT_APPLICABLE, Applicability, Variable
from bnlearn_cli.notes import NoteKind

_MAX_OBSERVED_PROPORTION = 0.02  # in an excluded state; it allows for data-entry errors
_MIN_LOG_BAYES_FACTOR = 7  # against values that are missing completely at random
_MIN_ROW_COUNT = 10
_ANSWERS = frozenset(("no", "n", "never", "none", "false", "0", "yes", "y", "true"))
_SCREENING_ROW_COUNT = 48


def mark_not_applicable(dataset: Dataset, names: Collection[str] | None = None) -> Dataset:
    """Find a filter for each of `names` (by default all variables), and apply those found."""
    variables, descriptions = list(dataset.variables), []
    codes = dataset.codes
    for index in np.flatnonzero(dataset.has_missing_by_column).tolist():
        variable, is_missing = variables[index], dataset.codes[index] == dataset.state_counts[index]
        if (names is not None and variable.name not in names) or NOT_APPLICABLE in variable.states:
            continue
        if not (rule := _find_filter(dataset, variable.name, is_missing)):
            continue
        is_excluded, is_included = _evaluate_filter(dataset, rule)
        variables[index] = replace(
            variable,
            states=(*variable.states, NOT_APPLICABLE),
            gap_state=None if (is_missing & is_included).any() else NOT_APPLICABLE,
            applicability=rule,
        )
        dtype = np.promote_types(codes.dtype, get_code_dtype(len(variable.states) + 1))
        codes = codes.astype(dtype, copy=codes is dataset.codes)
        if not variables[index].gap_state:
            codes[index, is_missing & ~is_excluded] += 1
        descriptions.append(f"{variable.name} (by {rule.variable})")
    notes = [*dataset.notes, *NoteKind.NOT_APPLICABLE.build_notes(descriptions)]
    return replace(dataset, variables=variables, codes=codes, notes=notes)


def apply_filters(dataset: Dataset, unobserved: Collection[str] = ()) -> Dataset:
    """Apply each variable's stored filter to new rows, except where that is `unobserved`."""
    codes = dataset.codes
    for index, variable in enumerate(dataset.variables):
        rule = variable.applicability
        if rule and rule.variable in dataset.column_index and rule.variable not in unobserved:
            codes = codes.copy() if codes is dataset.codes else codes
            state, missing = variable.states.index(NOT_APPLICABLE), len(variable.states)
            is_excluded, is_included = _evaluate_filter(dataset, rule)
            is_blank = np.isin(codes[index], [state, missing])
            codes[index, is_blank & is_excluded] = state
            codes[index, is_blank & is_included] = missing
    return replace(dataset, codes=codes)


def select_applicable_rows(dataset: Dataset, name: str) -> Dataset:
    """Drop the rows in which the variable `name` is not applicable, and that state."""
    index = dataset.column_index[name]
    if not (variable := dataset.variables[index]).applicability:
        return dataset
    state = variable.states.index(NOT_APPLICABLE)
    dataset = dataset.take_rows(np.flatnonzero(dataset.codes[index] != state))
    dataset.codes[index] -= dataset.codes[index] > state
    variables = list(dataset.variables)
    states = variable.states[:state] + variable.states[state + 1 :]
    variables[index] = replace(variable, states=states, gap_state=None, applicability=None)
    return replace(
        dataset, variables=variables, notes=[*dataset.notes, NoteKind.APPLICABLE_ROWS(name=name)]
    )


def may_be_unrecorded(variable: Variable) -> bool:
    """Test whether the values that are not applicable may exist, as those of a site that did not
    record them do. They cannot if the filter is a yes-or-no answer, or a count of zero."""
    rule = variable.applicability
    return rule is not None and _ANSWERS.isdisjoint(map(str.casefold, rule.excluded_states))


def _find_filter(dataset: Dataset, name: str, is_missing: np.ndarray) -> Applicability | None:
    """Return the rule that best predicts `is_missing`, if it explains most missing values."""
    frequencies = dataset.design.frequencies

    def compute_log_likelihood(is_selected: np.ndarray) -> float:
        counts = np.bincount(is_missing[is_selected], frequencies[is_selected], 2)
        return float(sum(count * math.log(count / counts.sum()) for count in counts if count))

    best_rule, best_score = None, _MIN_LOG_BAYES_FACTOR + math.log(len(dataset.names))
    for candidate in _screen_filters(dataset, name, is_missing):
        rule, penalty = _fit_filter(dataset, candidate, is_missing)
        if rule == Applicability(candidate.name):  # It excludes nothing.
            continue
        is_excluded, is_included = _evaluate_filter(dataset, rule)
        explained_count = frequencies[is_missing & is_excluded].sum()
        if explained_count < max(frequencies[is_missing].sum() / 2, _MIN_ROW_COUNT):
            continue
        score = compute_log_likelihood(is_excluded) + compute_log_likelihood(is_included)
        score -= compute_log_likelihood(is_excluded | is_included) + penalty
        if score > best_score:
            best_rule, best_score = rule, score
    return best_rule


def _screen_filters(dataset: Dataset, name: str, is_missing: np.ndarray) -> list[Variable]:
    """Return the variables whose values differ enough between some missing and observed rows."""
    samples = [
        rows[:: len(rows) // _SCREENING_ROW_COUNT + 1]
        for rows in (np.flatnonzero(is_missing), np.flatnonzero(~is_missing))
    ]
    sizes = dataset.state_counts + 1
    offsets = (np.cumsum(sizes) - sizes)[:, None]
    missing_codes, observed_codes = (dataset.codes[:, rows] + offsets for rows in samples)
    match_counts = np.bincount(observed_codes.ravel(), minlength=sizes.sum())[missing_codes]
    is_novel = match_counts < 0.1 * len(samples[1])
    if dataset.values:
        rows = np.concatenate(samples)
        values = np.array([column[rows] for column in dataset.values.values()])
        missing_values, observed_values = np.split(values, [len(samples[0])], axis=1)
        is_outside = missing_values < np.fmin.reduce(observed_values, axis=1, keepdims=True)
        is_outside |= missing_values > np.fmax.reduce(observed_values, axis=1, keepdims=True)
        is_series = dataset.design.time_steps is not None  # Any trend predicts where one starts.
        indices = [dataset.column_index[column_name] for column_name in dataset.values]
        is_novel[indices] = is_outside & (not is_series)
    is_candidate = 4 * is_novel.sum(axis=1) >= len(samples[0])
    is_candidate[dataset.column_index[name]] = False
    candidates = (dataset.variables[index] for index in np.flatnonzero(is_candidate).tolist())
    return sorted(candidates, key=lambda candidate: candidate.name)


def _fit_filter(
    dataset: Dataset, candidate: Variable, is_missing: np.ndarray
) -> tuple[Applicability, float]:
    """Return the values of `candidate` at which nothing is observed, and their penalty in nats."""
    if (values := dataset.values.get(candidate.name)) is not None:
        minimum, maximum = np.nanmin(values[~is_missing]), np.nanmax(values[~is_missing])
        rule = Applicability(
            candidate.name,
            minimum=float(minimum) if (values < minimum).any() else None,
            maximum=float(maximum) if (values > maximum).any() else None,
        )
        return rule, 2 * math.log(dataset.row_count)
    codes, state_count = dataset.codes[dataset.column_index[candidate.name]], len(candidate.states)
    row_counts, observed_counts = (
        np.bincount(codes, dataset.design.frequencies * mask, state_count + 1)[:state_count]
        for mask in (True, ~is_missing)
    )
    is_excluded = observed_counts < _MAX_OBSERVED_PROPORTION * row_counts
    states = tuple(candidate.states[state] for state in np.flatnonzero(is_excluded))
    return Applicability(candidate.name, states), state_count * math.log(2)


def _evaluate_filter(dataset: Dataset, rule: Applicability) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the rows that `rule` excludes and includes. A missing filter does neither."""
    index = dataset.column_index[rule.variable]
    if (values := dataset.values.get(rule.variable)) is not None:
        is_observed = ~np.isnan(values)
        is_excluded = values < (-np.inf if rule.minimum is None else rule.minimum)
        is_excluded |= values > (np.inf if rule.maximum is None else rule.maximum)
    else:
        states = dataset.variables[index].states
        is_observed = dataset.codes[index] < len(states)
        is_excluded_state = [state in rule.excluded_states for state in states]
        is_excluded = np.array([*is_excluded_state, False])[dataset.codes[index]]
    return is_excluded, is_observed & ~is_excluded
