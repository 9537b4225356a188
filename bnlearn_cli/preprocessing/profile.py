"""Summarizes a column's values, and infers its type if none is declared."""

import math
import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from itertools import islice

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.data import dates, numbers
from bnlearn_cli.data.column import MAX_LABELS, Column
from bnlearn_cli.data.column_reason import ColumnReason
from bnlearn_cli.data.labels import LabelNormalizer
from bnlearn_cli.data.missing_tokens import find_missing_tokens
from bnlearn_cli.data.options import PreprocessingOptions
from bnlearn_cli.data.schema import ColumnType
from bnlearn_cli.data.state_order import has_order
from bnlearn_cli.preprocessing.headings import ColumnNameHints
from bnlearn_cli.preprocessing.privacy import is_personal_column, pool_private_labels

_MAX_DISCRETE_INTEGERS, _MAX_DISCRETE_FRACTIONS = 20, 10  # distinct values
_MAX_ORDINAL_STATES = 200
_SAMPLE_SIZE = 200
_MIN_UNIQUE_LABELS = 10  # for a text column to be treated as row identifiers


class ColumnProfile:
    """A column's labels, partitioned into missing-value tokens and values."""

    def __init__(
        self,
        name: str,
        column: Column,
        preprocessing: PreprocessingOptions,
        decimal: str | None,
        states: tuple[str, ...] = (),
    ) -> None:
        self.name, self.column, self.states = name, column, states
        self.preprocessing, self.decimal = preprocessing, decimal
        self.has_complete_counts = len(column.label_counts) <= MAX_LABELS

    @cached_property
    def name_hints(self) -> ColumnNameHints:
        return ColumnNameHints(self.name)

    @cached_property
    def missing_token_counts(self) -> Counter[str]:
        tokens = find_missing_tokens(
            self.column.label_counts, self.preprocessing, self.decimal, self.states
        )
        return Counter({token: self.column.label_counts[token] for token in tokens})

    @cached_property
    def label_counts(self) -> Counter[str]:
        return (
            self.column.label_counts - self.missing_token_counts
            if self.missing_token_counts
            else self.column.label_counts
        )

    @cached_property
    def normalizer(self) -> LabelNormalizer:
        return LabelNormalizer(self.label_counts, self.preprocessing.verbatim, self.decimal)

    @cached_property
    def state_by_label(self) -> dict[str, str]:
        """Each label's state, after merging label variants."""
        return self.normalizer.merge_variants(self.label_counts)

    def get_public_states(self, known_states: Collection[str] = ()) -> dict[str, str]:
        """Return `state_by_label`, with private labels pooled."""
        return pool_private_labels(self.name, self.state_by_label, self.label_counts, known_states)

    @cached_property
    def is_personal(self) -> bool:
        return is_personal_column(self.name, self.label_counts)

    @cached_property
    def numeric_values(self) -> np.ndarray:
        """Each row's number; NaN for a non-numeric label or a missing value."""
        return parse_numeric_values(self.column, self.preprocessing, self.decimal)

    @cached_property
    def distinct_values(self) -> np.ndarray:
        """The finite values, sorted and unique."""
        if self.has_complete_counts and len(self.label_counts) <= _MAX_DISCRETE_INTEGERS:
            values = np.array(
                [numbers.parse_number(label, self.decimal or ".") for label in self.label_counts]
            )
        else:
            values = self.numeric_values
        return np.unique(values[np.isfinite(values)])

    @cached_property
    def sample_labels(self) -> list[str]:
        labels = list(islice(self.column.label_counts, _SAMPLE_SIZE))
        tokens = find_missing_tokens(labels, self.preprocessing, self.decimal, self.states)
        return [label for label in labels if label not in tokens]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether four fifths of the labels are numbers."""
        values = [numbers.parse_number(label, self.decimal or ".") for label in self.sample_labels]
        return len(values) > 1 and 5 * sum(map(math.isnan, values)) <= len(values)

    @cached_property
    def is_integer(self) -> bool:
        return self.is_numeric and bool(
            (self.distinct_values == np.rint(self.distinct_values)).all()
        )

    @cached_property
    def has_dates(self) -> bool:
        return dates.has_dates(self.sample_labels)

    @cached_property
    def is_temporal(self) -> bool:
        """Whether its values or its name indicate times."""
        is_time = (
            self.has_dates or self.name_hints.is_time or dates.has_compact_dates(self.sample_labels)
        )
        return is_time and len(self.label_counts) > 2

    @cached_property
    def has_repeats(self) -> bool:
        """Whether at least half of the rows share their value with another."""
        return (
            2 * sum(count == 1 for count in self.label_counts.values()) <= self.label_counts.total()
        )

    def infer_type(self, is_unnamed: bool, is_requested: bool) -> tuple[ColumnType, str]:
        """Return the type and the reason. A column that `is_requested` is skipped only if empty."""
        if not is_requested and (reason := self._find_exclusion_reason(is_unnamed)):
            return "skip", reason
        has_leading_zeros = any(
            re.fullmatch(r"0\d+", label.strip()) for label in self.sample_labels
        )
        can_be_category = self.has_repeats and len(self.label_counts) <= limits.MAX_STATES
        is_identifier = self.name_hints.is_identifier and (can_be_category or not is_requested)
        is_code = (has_leading_zeros or is_identifier) and self.is_integer
        is_digit_text = self.column.is_text and all(map(str.isdigit, self.sample_labels))
        if not is_code and self._is_continuous(is_digit_text):
            return "number", f"{len(self.distinct_values):,} different numbers"
        if not (is_code or is_digit_text) and self._is_ordinal:
            return "ordered", "numbers, ranges or a verbal scale"
        exceeds_state_limit = len(self.label_counts) > limits.MAX_STATES and (
            not self.has_complete_counts
            or len(set(self.state_by_label.values())) > limits.MAX_STATES
        )
        if exceeds_state_limit and not is_requested:
            return "skip", f"over {limits.MAX_STATES:,} different labels"
        return "category", "labels that repeat" if len(
            self.label_counts
        ) > 20 else "few different labels"

    def _find_exclusion_reason(self, is_unnamed: bool) -> ColumnReason | None:
        """Return the reason if the column only identifies rows. Numbers need an identifier's
        name."""
        is_identifier = is_unnamed or self.name_hints.is_identifier
        reason = ColumnReason.UNNAMED_INDEX if is_unnamed else ColumnReason.IDENTIFIER
        if self.is_numeric:
            is_named = is_identifier or self.name_hints.is_serial_number
            if not (is_named or self.name_hints.ends_in_id) or not self.is_integer:
                return None
            values = self.numeric_values[np.isfinite(self.numeric_values)]
            is_serial = bool(((np.diff(values) == 1) | (values[1:] == 0)).all())
            is_unique = (
                len(self.distinct_values) >= 0.99 * len(values) and self.column.frequencies is None
            )
            is_dense = np.ptp(self.distinct_values) < 1.25 * len(self.distinct_values)
            if is_identifier:
                return reason if not self.has_repeats or (is_unnamed and is_serial) else None
            is_serial = is_unique and is_dense and (is_named or is_serial)
            return ColumnReason.SERIAL_NUMBERS if is_serial else None
        if is_identifier or (
            self.name_hints.is_person_role and max(self.label_counts.values()) == 1
        ):
            return reason if len(self.label_counts) >= 3 and not self.has_repeats else None
        if (
            len(self.label_counts) < _MIN_UNIQUE_LABELS
            or 2 * len(self.label_counts) <= self.label_counts.total()
        ):
            return None
        if self.has_dates:
            return ColumnReason.TIMESTAMPS
        return None if self._is_ordinal else ColumnReason.FREE_TEXT

    def _is_continuous(self, is_digit_text: bool) -> bool:
        if not self.is_numeric or (len(self.sample_labels) < 50 and self.normalizer.has_versions):
            return False
        if is_digit_text and self.has_repeats and len(self.distinct_values) <= limits.MAX_STATES:
            return False
        max_count = _MAX_DISCRETE_INTEGERS if self.is_integer else _MAX_DISCRETE_FRACTIONS
        return len(self.distinct_values) > max_count

    @cached_property
    def _is_ordinal(self) -> bool:
        states = (
            set(self.state_by_label.values())
            if len(self.label_counts) <= _MAX_ORDINAL_STATES
            else set()
        )
        is_padded = any(re.fullmatch(r"0\d+", state) for state in states)
        return len(states) > 2 and not is_padded and has_order(states)


def parse_numeric_values(
    column: Column, preprocessing: PreprocessingOptions, decimal: str | None
) -> np.ndarray:
    """Return each row's number; NaN for a non-numeric label or a missing value such as -999."""
    values = column.parse_numbers(decimal or ".")
    values[
        np.isin(values, [numbers.parse_number(token, ".") for token in preprocessing.missing])
    ] = np.nan
    return values
