"""Extracts a column of frequency weights or survey weights from a table."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.data import numbers
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.sampling_design import SamplingDesign
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import BnlearnError, build_unknown_name_error
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.headings import ColumnNameHints

_MAX_CROSS_TABLE_ROWS = 100


@dataclass(frozen=True)
class WeightedDataTable:
    table: DataTable  # without the rows of weight 0
    design: SamplingDesign
    weight_column: str | None = None
    has_positive_weight: np.ndarray | bool = True  # by [row] of the unfiltered table


def extract_weights(table: DataTable, options: ReadOptions) -> WeightedDataTable:
    """Read the weights, and expand a frequency table unless it would be too large.

    An expanded table gives exactly the results of the equivalent unweighted file.
    """
    weighted = read_row_weights(table, options)
    table = weighted.table
    if not weighted.design.has_frequencies:
        return weighted
    counts = weighted.design.frequencies
    if counts.sum() * len(table.columns) <= limits.MAX_EXPANDED_CELLS:
        columns = [column.repeat_rows(counts.astype(int)) for column in table.columns]
        design = weighted.design.take_rows(np.arange(table.row_count).repeat(counts.astype(int)))
        table = replace(table, columns=columns)
        return WeightedDataTable(table, replace(design, weights=None), weighted.weight_column)
    columns = [replace(column, frequencies=counts) for column in table.columns]
    return replace(weighted, table=replace(table, columns=columns))


def read_row_weights(table: DataTable, options: ReadOptions) -> WeightedDataTable:
    """Read the weight column. File-declared weights are frequencies if integer, else survey
    weights."""
    if (name := options.weight or options.sampling_weight or table.weight_column) is None:
        return WeightedDataTable(table, SamplingDesign(table.row_count))
    if table.weight_column not in (None, name):
        raise BnlearnError("the file gives its rows weights of its own, so it takes no others")
    if name not in table.names:
        raise build_unknown_name_error("column", name, table.names)
    column_index = table.names.index(name)
    column = table.columns[column_index]
    decimal = table.infer_decimal_marks(options)[column_index]
    is_survey = not options.weight
    if not (options.weight or options.sampling_weight):
        is_survey = bool((column.parse_numbers(".") % 1).any())
        decimal = "."
        table = replace(table, notes=[*table.notes, NoteKind.FILE_WEIGHTS()])
    if decimal is None and is_survey:
        raise numbers.build_ambiguous_decimal_error(name, column.label_counts)
    # Counts are integers, so an ambiguous mark is a thousands separator.
    weights = column.parse_numbers(decimal or ("." if "," in "".join(column.label_counts) else ","))
    is_invalid = (
        ~np.isfinite(weights) | (weights < 0) | (not is_survey and weights != np.rint(weights))
    )
    if is_invalid.any():
        row_index = int(is_invalid.argmax())
        requirement = (
            "`sampling_weight` needs numbers" if is_survey else "`weight` needs whole counts"
        )
        hint = "; for survey weights, use `sampling_weight`" if weights[row_index] > 0 else ""
        raise BnlearnError(
            f"{requirement} of 0 or more in {name!r}, but row {row_index + 1} has "
            f"{column.get_cell(row_index)!r}{hint}"
        )
    if not weights.any() or len(table.names) == 1:
        raise BnlearnError(f"the weights in {name!r} are all zero, which leaves no data")
    if not is_survey and weights.sum() > limits.MAX_CASES:
        raise BnlearnError(
            f"the counts in {name!r} sum to more than the limit of {limits.MAX_CASES:,}"
        )
    is_positive = weights > 0
    if not is_positive.all():
        table = table.filter_rows(is_positive)
        weights = weights[is_positive]
    design = SamplingDesign(table.row_count, weights, source_rows=np.flatnonzero(is_positive))
    if not is_survey:
        return WeightedDataTable(table, design, name, is_positive)
    design = design.apply_survey_weights(weights)
    note = NoteKind.SURVEY_WEIGHTS(
        name=name, rows=design.case_count, worth=design.effective_sample_size
    )
    return WeightedDataTable(replace(table, notes=[*table.notes, note]), design, name, is_positive)


def check_frequency_table(table: DataTable, undeclared: Collection[str]) -> DataTable:
    """Search `undeclared` for a count column whose rows are unique combinations of factors.

    A factorial experiment has that shape too. So BnlearnError is raised only if the column is named
    as a count and there is no other response. Otherwise the returned table has a note.
    """
    columns = dict(zip(table.display_names, table.columns, strict=True))
    max_levels = max(table.row_count / 2, 12 * (len(columns) == 2))
    factors = [name for name, column in columns.items() if len(column.label_counts) <= max_levels]
    for name in sorted(undeclared) if len(factors) <= 64 else ():
        is_named = ColumnNameHints(name).is_frequency
        keys = [columns[factor] for factor in factors if factor != name]
        cell_count = prod(len(key.label_counts) for key in keys)
        max_cells = (
            20 * table.row_count if is_named else min(table.row_count, _MAX_CROSS_TABLE_ROWS)
        )
        min_keys = 1 if is_named and len(columns) == 2 else 2
        if len(keys) < min_keys or not table.row_count <= cell_count <= max_cells:
            continue
        counts = columns[name].parse_numbers(".")
        if (counts != np.abs(np.rint(counts))).any() or _is_serial(counts):
            continue
        if counts.max() <= (1 if is_named else 10):
            continue
        codes = np.array([key.factorize_labels()[1] for key in keys])
        if not _has_unique_rows(codes):
            continue
        other_columns = [
            columns[other_name].parse_numbers(".")
            for other_name in columns.keys() - {name, *factors}
        ]
        # A factor that is not needed to identify the rows may be a second response.
        other_columns += [
            key.parse_numbers(".")
            for index, key in enumerate(keys)
            if len(keys) > 1 and _has_unique_rows(np.delete(codes, index, axis=0))
        ]
        if is_named and not any(_is_other_measurement(values, counts) for values in other_columns):
            raise BnlearnError(
                f"no two rows are alike apart from {name!r}, so that may say how often "
                f"each occurs; if so add `weight={name!r}`, and if not give its type with "
                "`numeric` or `schema`"
            )
        return replace(table, notes=[*table.notes, NoteKind.POSSIBLE_FREQUENCIES(name=name)])
    return table


def _has_unique_rows(codes: np.ndarray) -> bool:
    return np.unique(codes, axis=1).shape == codes.shape


def _is_serial(values: np.ndarray) -> bool:
    return bool((np.diff(np.sort(values)) == 1).all())


def _is_other_measurement(values: np.ndarray, counts: np.ndarray) -> bool:
    """Test that `values` are numbers, but neither row numbers nor proportions of `counts`."""
    if not np.isfinite(values).all() or _is_serial(values):
        return False
    return bool(values @ counts < 0.999 * np.linalg.norm(values) * np.linalg.norm(counts))
