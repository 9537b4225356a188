"""Encodes a table's variables. User options override file metadata, which overrides inference."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.data.column import Column
from bnlearn_cli.data.column_reason import ColumnReason
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.missing_tokens import find_missing_tokens
from bnlearn_cli.data.options import PreprocessingOptions, ReadOptions
from bnlearn_cli.data.schema import ColumnRule, ColumnType
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import (
    BnlearnError,
    build_unknown_name_error,
    check_names,
    format_list,
    split_names,
)
from bnlearn_cli.preprocessing.bins import DEFAULT_BIN_COUNT
from bnlearn_cli.preprocessing.columns import (
    ColumnInterpretation,
    encode_categorical,
    encode_continuous,
    get_declared_missing_tokens,
)
from bnlearn_cli.preprocessing.dependence import assign_clusters_and_times
from bnlearn_cli.preprocessing.indicators import find_indicators, join_indicators
from bnlearn_cli.preprocessing.interventions import attach_interventions
from bnlearn_cli.preprocessing.missing_codes import find_extreme_values, find_missing_codes
from bnlearn_cli.preprocessing.notes import describe_columns
from bnlearn_cli.preprocessing.profile import ColumnProfile
from bnlearn_cli.preprocessing.weights import check_frequency_table, extract_weights


def encode_table(
    table: DataTable,
    options: ReadOptions,
    required_columns: Collection[str] = (),
    only_required: bool = False,
    may_be_group: Collection[str] = (),
    preferred: Collection[str] = (),
) -> Dataset:
    """Encode the table's columns as discrete variables.

    Args:
        required_columns: Columns that become variables, even if inference would exclude them.
        only_required: Whether to suppress notes and errors for the other columns.
        may_be_group: Required columns that are not variables if they hold the cluster labels.
        preferred: Columns that become variables unless they have too many distinct labels.
    """
    table, interpretations, dataset = encode_columns(
        table, options, required_columns, only_required, may_be_group, preferred
    )
    check_names(table.display_names, needed=required_columns)
    for name in sorted(
        set(required_columns).difference(
            dataset.names, {dataset.design.group_column}.intersection(may_be_group)
        )
    ):
        reason = dataset.excluded_columns.get(name, ColumnReason.EMPTY)
        raise BnlearnError(f"column {name!r} is left out ({reason})")
    if not dataset.names:
        reasons = format_list(
            f"{name}: {reason}" for name, reason in dataset.excluded_columns.items()
        )
        raise BnlearnError(f"no column is left to learn from ({reasons}); `categorical` keeps one")
    column_notes = describe_columns(
        [
            interpretation
            for interpretation in interpretations
            if not only_required or interpretation.name in required_columns
        ]
    )
    return attach_interventions(
        replace(dataset, notes=[*dataset.notes, *column_notes]), table, options
    )


def encode_columns(
    table: DataTable,
    options: ReadOptions,
    required_columns: Collection[str],
    only_required: bool,
    may_be_group: Collection[str] = (),
    preferred: Collection[str] = (),
) -> tuple[DataTable, list[ColumnInterpretation], Dataset]:
    """Return the table of sample rows, each column's interpretation, and the dataset.

    With `only_required`, any other column that cannot be encoded is excluded, with its error
    message as the reason.
    """
    weighted = extract_weights(table.drop_non_sample_rows(), options)
    name_lists = (options.columns, options.exclude, options.categorical, options.numeric)
    mentioned_columns = {
        *required_columns,
        *preferred,
        *options.rules,
        *(name for names in name_lists for name in split_names(names, table.display_names)),
    }
    groups = find_indicators(weighted.table, mentioned_columns)
    table = join_indicators(weighted.table, groups)
    weighted, (rules, selected) = (
        replace(weighted, table=table),
        _resolve_rules(table.display_names, options),
    )
    if weighted.weight_column is None:
        untyped = {
            display_name for display_name in table.display_names if not rules[display_name].type
        }
        table = check_frequency_table(table, untyped - selected - {*required_columns, *preferred})
    required = {*required_columns, *selected}.difference(may_be_group)
    interpretations, codes, values = [], {}, {}
    columns = zip(
        table.display_names,
        table.names,
        table.columns,
        table.infer_decimal_marks(options),
        strict=True,
    )
    for display_name, name, column, decimal in columns:
        rule = rules[display_name]
        try:
            if display_name == options.intervened:
                interpretation = ColumnInterpretation(
                    display_name, "skip", ColumnReason.INTERVENTIONS
                )
            elif display_name == weighted.weight_column:
                interpretation = ColumnInterpretation(display_name, "skip", ColumnReason.WEIGHTS)
            elif rule.type == "skip":
                interpretation = ColumnInterpretation(display_name, "skip", ColumnReason.REQUESTED)
            else:
                infer_type = partial(
                    _infer_type, display_name, not name, column, rule, options, decimal
                )
                interpretation, profile = infer_type(display_name in required)
                if interpretation.type == "skip" and display_name in (*preferred, *may_be_group):
                    has_few_labels = (
                        profile.has_repeats and len(profile.label_counts) <= limits.MAX_STATES
                    )
                    if has_few_labels or profile.is_numeric:
                        interpretation, profile = infer_type(True)
                if interpretation.type == "number":
                    bins = rule.cuts or options.bins or DEFAULT_BIN_COUNT
                    interpretation, codes[display_name] = encode_continuous(
                        interpretation, profile, bins, weighted.design.weights
                    )
                elif interpretation.type != "skip":
                    interpretation, codes[display_name] = encode_categorical(
                        interpretation, profile
                    )
        except BnlearnError as error:
            if not only_required or display_name in required_columns:
                raise
            interpretation = ColumnInterpretation(display_name, "skip", str(error))
        if variable := interpretation.variable:
            column_tokens = tuple(profile.preprocessing.missing[len(options.missing) :])
            variable = replace(
                variable, missing=column_tokens, indicators=tuple(groups.get(display_name, ()))
            )
            interpretation = replace(interpretation, variable=variable)
            if variable.bins:
                values[display_name] = profile.numeric_values
        if (
            name or interpretation.reason is not ColumnReason.EMPTY
        ):  # skips the column of a trailing comma
            interpretations.append(interpretation)
    variables = [entry.variable for entry in interpretations if entry.variable]
    stacked = np.array(list(codes.values())).reshape(-1, table.row_count)
    dataset = Dataset(variables, stacked, weighted.design, table.notes, values=values)
    declared = (
        display_name for display_name, rule in rules.items() if rule.type not in (None, "skip")
    )
    dataset, roles = assign_clusters_and_times(dataset, table, options, required.union(declared))
    roles = {name: role for name, role in roles.items() if name not in preferred}
    if roles:
        dataset = dataset.select_columns([name for name in dataset.names if name not in roles])
    interpretations = [
        ColumnInterpretation(entry.name, "skip", roles[entry.name])
        if entry.name in roles
        else entry
        for entry in interpretations
    ]
    excluded_columns = {entry.name: entry.reason for entry in interpretations if not entry.variable}
    return table, interpretations, replace(dataset, excluded_columns=excluded_columns)


def _resolve_rules(
    display_names: list[str], options: ReadOptions
) -> tuple[dict[str, ColumnRule], set[str]]:
    """Return each column's rule, with options overriding the schema, and the `columns`
    selection."""
    rules = dict.fromkeys(display_names, ColumnRule()) | dict(options.rules)
    selected, excluded, categorical, numeric = (
        split_names(names, set(display_names))
        for names in (options.columns, options.exclude, options.categorical, options.numeric)
    )
    check_names(display_names, columns=selected, exclude=excluded)
    check_names(display_names, categorical=categorical, numeric=numeric)
    for name in options.rules.keys() - set(display_names):
        raise build_unknown_name_error("column in the schema", name, display_names)
    rules |= {name: replace(rules[name], type="category", cuts=None) for name in categorical}
    rules |= {name: replace(rules[name], type="number", states=None) for name in numeric}
    skipped = {*excluded, *(set(display_names).difference(selected) if selected else ())}
    return rules | dict.fromkeys(skipped, ColumnRule("skip")), set(selected)


def _infer_type(
    display_name: str,
    is_unnamed: bool,
    column: Column,
    rule: ColumnRule,
    options: ReadOptions,
    decimal: str | None,
    is_requested: bool,
) -> tuple[ColumnInterpretation, ColumnProfile]:
    """Return the column's type, and its profile with every missing-value token removed."""
    preprocessing = options.add_missing_tokens(
        [*(rule.missing or ()), *get_declared_missing_tokens(column, options)]
    )
    profile = _build_profile(display_name, column, rule, preprocessing, decimal)
    column_type, reason = _choose_type(profile, rule, is_unnamed, is_requested)
    if column_type not in ("number", "ordered") or profile.states:
        return ColumnInterpretation(display_name, column_type, reason), profile
    codes = [code for code in find_missing_codes(profile) if code not in preprocessing.not_missing]
    if codes:
        profile = _build_profile(
            display_name, column, rule, preprocessing.add_missing_tokens(codes), decimal
        )
        column_type, reason = _choose_type(profile, rule, is_unnamed, is_requested)
    values = profile.distinct_values
    is_extreme = len(values) > 3 and any(
        len(find_extreme_values(other_values, values)) for other_values in (values[:-1], values[1:])
    )
    return ColumnInterpretation(
        display_name, column_type, reason, has_far_value=is_extreme
    ), profile


def _build_profile(
    display_name: str,
    column: Column,
    rule: ColumnRule,
    preprocessing: PreprocessingOptions,
    decimal: str | None,
) -> ColumnProfile:
    levels = tuple(rule.states or column.levels or ())
    missing_tokens = (
        find_missing_tokens(levels, preprocessing, decimal, levels) if levels else set()
    )
    is_too_long = len(levels) > limits.MAX_STATES
    states = tuple(
        level
        for level in levels
        if level not in missing_tokens and (level in column.label_counts or not is_too_long)
    )
    return ColumnProfile(
        display_name, column, preprocessing, decimal, () if rule.type == "number" else states
    )


def _choose_type(
    profile: ColumnProfile, rule: ColumnRule, is_unnamed: bool, is_requested: bool
) -> tuple[ColumnType, str]:
    if not profile.label_counts:
        return "skip", ColumnReason.EMPTY
    if rule.type or rule.states:
        return rule.type or "category", ColumnReason.REQUESTED
    if not is_requested and profile.is_personal:
        return "skip", ColumnReason.PERSONAL
    if 0 < len(profile.states) <= limits.MAX_STATES:
        return "ordered" if profile.column.is_ordered else "category", "declared by the file"
    return profile.infer_type(is_unnamed, is_requested)
