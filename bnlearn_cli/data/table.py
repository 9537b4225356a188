"""A raw table, before any binning, label merging or column exclusion."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.data import numbers
from bnlearn_cli.data.column import Column
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.notes import Note


@dataclass
class DataTable:
    names: list[str]
    columns: list[Column]
    notes: list[Note] = field(default_factory=list)
    # A mask of the non-sample rows, such as totals, and the notes to add when they are dropped.
    non_sample_mask: np.ndarray | None = None
    non_sample_notes: list[Note] = field(default_factory=list)

    weight_column: str | None = None  # the column of weights that the file declares

    @classmethod
    def from_names(cls, names: Sequence[str]) -> DataTable:
        check_size(0, len(names))
        return cls(list(names), [Column() for _ in names])

    @property
    def row_count(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def display_names(self) -> list[str]:
        """The column names, with a generated name for each unnamed column."""
        return [
            name or f"column {column_number}" for column_number, name in enumerate(self.names, 1)
        ]

    def infer_decimal_marks(
        self, options: ReadOptions, default: str | None = None
    ) -> list[str | None]:
        if options.decimal:
            return [options.decimal] * len(self.columns)
        return numbers.infer_decimal_marks(
            [column.label_counts for column in self.columns], default
        )

    def get_row(self, row_index: int) -> list[str]:
        return [column.get_cell(row_index) for column in self.columns]

    def filter_rows(self, row_mask: np.ndarray) -> DataTable:
        columns = [column.filter_rows(row_mask) for column in self.columns]
        return DataTable(self.names, columns, self.notes, weight_column=self.weight_column)

    def drop_non_sample_rows(self) -> DataTable:
        """Drop the rows in `non_sample_mask`, and add their notes."""
        if self.non_sample_mask is None:
            return self
        return replace(
            self.filter_rows(~self.non_sample_mask), notes=[*self.notes, *self.non_sample_notes]
        )


def check_size(row_count: float, column_count: int) -> None:
    if column_count > limits.MAX_COLUMNS:
        raise BnlearnError(f"{column_count:,} columns exceed the limit of {limits.MAX_COLUMNS:,}")
    if row_count * column_count > limits.MAX_DATA_CELLS:
        size = f"{row_count:,.0f} rows of {column_count:,} columns"
        raise BnlearnError(f"{size} exceed the limit of {limits.MAX_DATA_CELLS:,} cells")
