"""Encodes a column, either as a new variable or with the states of an existing one."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.data import labels, numbers
from bnlearn_cli.data.column import MAX_LABELS, Column
from bnlearn_cli.data.column_reason import ColumnReason
from bnlearn_cli.data.dataset import get_code_dtype
from bnlearn_cli.data.options import PreprocessingOptions
from bnlearn_cli.data.schema import ColumnType
from bnlearn_cli.data.state_order import has_order, sort_states
from bnlearn_cli.data.variable import BLANK_STATE, MISSING_CODE, Variable
from bnlearn_cli.errors import BnlearnError, format_list
from bnlearn_cli.preprocessing.bins import apply_bin_edges, compute_quantile_edges
from bnlearn_cli.preprocessing.missing_codes import check_new_codes
from bnlearn_cli.preprocessing.privacy import POOLED_STATE, pool_private_labels
from bnlearn_cli.preprocessing.profile import ColumnProfile, parse_numeric_values


@dataclass(frozen=True)
class ColumnInterpretation:
    """The type assigned to a column, with its reason and diagnostics."""

    name: str
    type: ColumnType
    reason: ColumnReason | str
    variable: Variable | None = None  # None if the column is excluded
    gaps: Mapping[str, int] = field(default_factory=dict)  # count by missing-value token
    merged: Sequence[str] = ()  # the states that have several label variants
    has_far_value: bool = False


@dataclass(frozen=True)
class EncodedColumn:
    """A column encoded with the states of an existing variable."""

    interpretation: ColumnInterpretation
    codes: np.ndarray
    values: np.ndarray | None  # the numeric values, if the variable is binned
    new_states: tuple[str, ...]


def encode_categorical(
    interpretation: ColumnInterpretation, profile: ColumnProfile
) -> tuple[ColumnInterpretation, np.ndarray]:
    """Encode with the profile's declared states or, if it has none, one state per label."""
    name, declared_states = interpretation.name, profile.states
    if not profile.has_complete_counts:
        raise _build_state_limit_error(name)
    if (
        declared_states
        and interpretation.reason is not ColumnReason.REQUESTED
        and not profile.column.is_ordered
    ):
        pooled_states = pool_private_labels(
            name, {state: state for state in declared_states}, Counter(profile.label_counts)
        )
        if POOLED_STATE in pooled_states.values():  # The file's levels are free text.
            declared_states = ()
    if declared_states:
        matches = Variable(name, declared_states).match_labels(
            profile.label_counts, profile.preprocessing, profile.decimal
        )
        if unknown := profile.label_counts.keys() - matches.keys():
            raise BnlearnError(
                f"column {name!r} has {format_list(sorted(unknown))}, which its states lack; "
                "add that to the schema's states, or to its missing"
            )
        state_by_label = {label: declared_states[code] for label, code in matches.items()}
    else:
        state_by_label = (
            profile.state_by_label
            if interpretation.type == "ordered"
            else profile.get_public_states()
        )
    variable = _build_variable(
        interpretation, declared_states or sort_states(set(state_by_label.values())), profile
    )
    code_by_state = {state: code for code, state in enumerate(variable.states)}
    code_by_label = {label: code_by_state[state] for label, state in state_by_label.items()}
    missing_code, dtype = (
        code_by_state.get(variable.gap_state or "", len(code_by_state)),
        get_code_dtype(len(code_by_state)),
    )
    codes = profile.column.map_labels(
        lambda block: [code_by_label.get(label, missing_code) for label in block], dtype
    )
    merged = sorted(
        state
        for state, count in Counter(state_by_label.values()).items()
        if count > 1 and state != POOLED_STATE
    )
    return replace(
        interpretation,
        variable=variable,
        gaps=_count_missing_tokens(profile.missing_token_counts),
        merged=merged,
    ), codes


def encode_continuous(
    interpretation: ColumnInterpretation,
    profile: ColumnProfile,
    bins: Sequence[float] | int,
    weights: np.ndarray | None,
) -> tuple[ColumnInterpretation, np.ndarray]:
    """Discretize by `bins`, the bin edges or a bin count. Non-numeric labels become extra
    states."""
    if profile.decimal is None:
        raise numbers.build_ambiguous_decimal_error(interpretation.name, profile.label_counts)
    values, is_finite = profile.numeric_values, np.isfinite(profile.numeric_values)
    if not is_finite.any():
        raise BnlearnError(f"column {interpretation.name!r} has no numbers to cut into bins")
    bins = compute_quantile_edges(values, weights, bins) if isinstance(bins, int) else bins
    if not bins:
        return encode_categorical(
            replace(interpretation, type="category", reason="only one value"), profile
        )
    non_numeric = profile.column.filter_rows(np.isnan(values))
    label_profile = ColumnProfile(
        profile.name, non_numeric, profile.preprocessing, profile.decimal, ("0",)
    )
    if not label_profile.has_complete_counts:
        raise _build_state_limit_error(interpretation.name)
    label_variable = _build_variable(
        interpretation,
        sort_states(set(label_profile.get_public_states(["0"]).values())),
        label_profile,
    )
    codes = np.zeros(len(values), get_code_dtype(len(label_variable.states)))
    codes[np.isnan(values)] = _encode_labels(
        label_variable,
        label_profile.column,
        profile.preprocessing,
        profile.decimal,
        label_profile.missing_token_counts,
    )
    variable, codes = apply_bin_edges(label_variable, codes, values, weights, bins)
    if len(variable.states) > limits.MAX_STATES:
        raise _build_state_limit_error(interpretation.name)
    return replace(
        interpretation,
        variable=variable,
        gaps=_count_missing_tokens(label_profile.missing_token_counts),
    ), codes


def encode_with_variable(
    variable: Variable,
    column: Column,
    preprocessing: PreprocessingOptions,
    decimal: str | None,
    extend: bool,
) -> EncodedColumn:
    """Encode `column` with the states of `variable`.

    If `extend`, unknown labels become new states. Otherwise they are missing values, except that a
    number maps to a nearby numeric state.
    """
    preprocessing = preprocessing.add_missing_tokens(
        [*variable.missing, *get_declared_missing_tokens(column, preprocessing)]
    )
    label_column = column
    values = None
    if variable.bins:
        if decimal is None:
            raise numbers.build_ambiguous_decimal_error(variable.name, column.label_counts)
        values = parse_numeric_values(column, preprocessing, decimal)
        label_column = column.filter_rows(np.isnan(values))
    code_by_label = variable.match_labels(
        label_column.label_counts, preprocessing, decimal, nearest=not extend
    )
    unknown_counts = {
        label: count
        for label, count in label_column.label_counts.items()
        if label not in code_by_label
    }
    new_states: tuple[str, ...] = ()
    if unknown_counts:
        normalizer = labels.LabelNormalizer(
            [*variable.states, *unknown_counts], preprocessing.verbatim, decimal
        )
        state_by_label = normalizer.merge_variants(unknown_counts)
        if extend:
            state_by_label = pool_private_labels(
                variable.name, state_by_label, unknown_counts, variable.states
            )
        new_states = sort_states(set(state_by_label.values()).difference(variable.states))
    if not extend and POOLED_STATE in variable.states:
        new_states = ()
    if extend and variable.is_numeric:
        added_values = (
            np.array([*map(numbers.parse_state_value, new_states)]) if values is None else values
        )
        check_new_codes(variable, added_values, preprocessing.not_missing)
    if new_states and extend:
        states = variable.states + new_states
        if len(states) > limits.MAX_STATES or len(label_column.label_counts) > MAX_LABELS:
            raise _build_state_limit_error(variable.name)
        is_sorted = variable.states == sort_states(variable.states) and not variable.bins
        is_ordered = variable.ordered and is_sorted and has_order(states)
        variable = replace(
            variable, states=sort_states(states) if is_sorted else states, ordered=is_ordered
        )
    codes = _encode_labels(variable, label_column, preprocessing, decimal)
    if values is not None:
        codes, label_codes = (
            np.searchsorted(variable.bins, values, "right").astype(codes.dtype),
            codes,
        )
        codes[np.isnan(values)] = label_codes
    missing_counts = _count_missing_tokens(
        {
            label: label_column.label_counts[label]
            for label, code in code_by_label.items()
            if code == MISSING_CODE
        }
    )
    return EncodedColumn(
        ColumnInterpretation(
            variable.name, "category", "as in the model", variable, missing_counts
        ),
        codes,
        values,
        new_states,
    )


def get_declared_missing_tokens(column: Column, preprocessing: PreprocessingOptions) -> list[str]:
    return [label for label in column.missing_tokens if label not in preprocessing.not_missing]


def _encode_labels(
    variable: Variable,
    column: Column,
    preprocessing: PreprocessingOptions,
    decimal: str | None,
    missing_tokens: Collection[str] = (),
) -> np.ndarray:
    """Return each row's state code, treating `missing_tokens` as missing values.

    An unknown label maps to POOLED_STATE if the variable has it, and is otherwise missing.
    """
    missing_code, code_by_label = (
        len(variable.states),
        variable.match_labels(column.label_counts, preprocessing, decimal, nearest=True),
    )
    code_by_label |= dict.fromkeys(
        missing_tokens,
        variable.states.index(variable.gap_state) if variable.gap_state else MISSING_CODE,
    )

    fallback_code = (
        variable.states.index(POOLED_STATE) if POOLED_STATE in variable.states else MISSING_CODE
    )

    def encode_block(block: list[str]) -> list[int]:
        has_complete_counts = len(column.label_counts) <= MAX_LABELS
        block_codes = (
            code_by_label
            if has_complete_counts
            else variable.match_labels(block, preprocessing, decimal, nearest=True)
        )
        return [block_codes.get(label, fallback_code) % (missing_code + 1) for label in block]

    return column.map_labels(encode_block, get_code_dtype(missing_code))


def _build_variable(
    interpretation: ColumnInterpretation, states: tuple[str, ...], profile: ColumnProfile
) -> Variable:
    """Build the variable, with a state for missing values if `missing_as_state` is set.

    A single-valued column also gets one if it is a checkbox, or if its token is `NA` and its value
    is a similar region code, such as `EU`.
    """
    token_counts = _count_missing_tokens(profile.missing_token_counts)
    is_checkbox = token_counts.keys() <= {"", "-"} or (
        token_counts.keys() == {"NA"} and states[:1] != () and _is_region(states[0])
    )
    missing_state = None
    if token_counts and (
        profile.preprocessing.missing_as_state
        or (is_checkbox and len(states) == 1 and not profile.states)
    ):
        missing_state = max(sorted(token_counts), key=token_counts.__getitem__) or BLANK_STATE
        states += (missing_state,) * (missing_state not in states)
    if len(states) > limits.MAX_STATES:
        raise _build_state_limit_error(interpretation.name)
    return Variable(
        interpretation.name,
        tuple(map(str, states)),
        (),
        missing_state,
        interpretation.type == "ordered" and not missing_state,
    )


def _is_region(state: str) -> bool:
    return state.isupper() and 2 <= len(state) <= 5 and state not in ("NO", "YES", "TRUE", "FALSE")


def _count_missing_tokens(missing_counts: Mapping[str, int]) -> dict[str, int]:
    token_counts = Counter[str]()
    for label, count in missing_counts.items():
        token_counts[str(labels.normalize_label(label))] += count
    return dict(sorted(token_counts.items()))


def _build_state_limit_error(name: str) -> BnlearnError:
    return BnlearnError(
        f"column {name!r} exceeds the limit of {limits.MAX_STATES:,} states; group its values, or "
        "exclude it"
    )
