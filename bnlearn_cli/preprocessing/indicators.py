"""Joins one-hot columns, such as R_a, R_b and R_c, into one categorical variable.

As separate variables, they would appear to cause each other, and no intervention could set only one
of them.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli.data.column import Column
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import BnlearnError, format_list
from bnlearn_cli.notes import NoteKind

BASELINE_STATE = "(none)"  # the state of a row in which no column is 1
_BOOLEAN_CODES = {"0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1}
_SEPARATORS = "_=.: "
_BOUNDARY = re.compile(rf"(?<=.)[{_SEPARATORS}](?=.)|(?<=[^\W\d_])(?=\d+$)|(?<=[a-z])(?=[A-Z])")
_PREDICATES = "is", "was", "has", "had", "did", "got"  # prefixes of separate binary variables
# The expected overlap count under independence, from which no overlap implies mutual exclusion.
_MIN_EXPECTED_OVERLAPS = 10

IndicatorGroups = Mapping[str, Sequence[str]]
"""The indicator columns of each variable."""


def find_indicators(table: DataTable, excluded_names: Collection[str]) -> IndicatorGroups:
    """Find one-hot groups named like reg_east, regEast or reg1, other than `excluded_names`.

    A group of three or more may omit its baseline column. Two mutually exclusive columns could
    instead be cause and effect.
    """
    candidates: dict[str, list[str]] = {}
    for name, column in zip(table.names, table.columns, strict=True):
        if len(column.label_counts) == 2 and all(
            label.lower() in _BOOLEAN_CODES for label in column.label_counts
        ):
            for stem in (name[: match.start()] for match in _BOUNDARY.finditer(name)):
                candidates.setdefault(stem, []).append(name)
    return dict(_iter_exclusive_groups(table, candidates, set(excluded_names)))


def join_indicators(table: DataTable, groups: IndicatorGroups) -> DataTable:
    names, columns, notes = list(table.names), list(table.columns), [*table.notes]
    for stem, members in groups.items():
        indicator_matrix = _build_indicator_matrix(table, members)
        if (indicator_matrix.sum(axis=0) > 1).any():
            raise BnlearnError(
                f"{format_list(members)} are one variable, but a row has 1 in two of them"
            )
        column_index, column = (
            names.index(members[0]),
            Column(frequencies=table.columns[0].frequencies),
        )
        states = [
            BASELINE_STATE,
            *(member[len(stem) :].lstrip(_SEPARATORS) for member in members),
            "",
        ]
        column.append_block(
            states,
            np.nan_to_num(
                np.arange(1, len(members) + 1) @ indicator_matrix, nan=len(states) - 1
            ).astype(int),
        )
        column.is_text = True  # so that 1, 2 and 3 have no order
        names[column_index], columns[column_index] = stem, column
        remaining_indices = [index for index, name in enumerate(names) if name not in members]
        names, columns = (
            [names[index] for index in remaining_indices],
            [columns[index] for index in remaining_indices],
        )
        notes.append(NoteKind.INDICATORS(names=members, stem=stem))
    return replace(table, names=names, columns=columns, notes=notes)


def _iter_exclusive_groups(
    table: DataTable, candidates: IndicatorGroups, unavailable: set[str]
) -> Iterator[tuple[str, Sequence[str]]]:
    for stem, members in sorted(
        candidates.items(), key=lambda candidate: (len(candidate[0]), candidate[0])
    ):
        is_available = stem not in table.names and unavailable.isdisjoint(members)
        if len(members) < 2 or not is_available or stem.casefold() in _PREDICATES:
            continue
        columns = [table.columns[table.names.index(name)] for name in members]
        if sum(map(_count_ones, columns)) > columns[0].label_counts.total():
            continue
        indicator_matrix = _build_indicator_matrix(table, members)
        row_sums, proportions = indicator_matrix.sum(axis=0), indicator_matrix.mean(axis=1)
        expected_overlaps = table.row_count * (proportions.sum() ** 2 - (proportions**2).sum()) / 2
        lacks_baseline = len(members) > 2 and expected_overlaps >= _MIN_EXPECTED_OVERLAPS
        if row_sums.max() == 1 and (row_sums.min() == 1 or lacks_baseline):
            unavailable.update(members)
            yield stem, members


def _count_ones(column: Column) -> int:
    return sum(
        count for label, count in column.label_counts.items() if _BOOLEAN_CODES[label.lower()]
    )


def _build_indicator_matrix(table: DataTable, members: Sequence[str]) -> np.ndarray:
    """Return the indicator values by [member, row]: 1, 0 or NaN."""
    columns = (table.columns[table.names.index(name)] for name in members)
    return np.array(
        [
            column.map_labels(
                lambda labels: [_BOOLEAN_CODES.get(label.lower(), np.nan) for label in labels],
                np.float32,
            )
            for column in columns
        ]
    )
