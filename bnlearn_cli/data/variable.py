"""A discrete variable, and the matching of cells and user input to its states."""

import math
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bnlearn_cli.data import labels, numbers
from bnlearn_cli.data.missing_tokens import find_missing_tokens
from bnlearn_cli.data.options import PreprocessingOptions
from bnlearn_cli.data.state_order import has_order, has_version_labels, sort_states
from bnlearn_cli.errors import build_unknown_name_error

MISSING_CODE = -1
BLANK_STATE = "(blank)"  # the state of empty cells, if they are treated as a state
NOT_APPLICABLE = "(not applicable)"  # the state of a structurally missing value
_MAX_SHORT_SCALE_STATES = 7
_BASELINE_LABELS = (
    "placebo", "control", "sham", "none", "no", "never", "untreated", "unexposed", "usual care",
    "standard", "false", "absent", "negative", "0",
)  # fmt: skip


@dataclass(frozen=True)
class Applicability:
    """The values of a filter `variable` at which another variable can be observed.

    A categorical filter lists the `excluded_states`, and a continuous one has bounds.
    """

    variable: str
    excluded_states: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None


@dataclass(frozen=True)
class Variable:
    name: str
    states: tuple[str, ...]
    bins: tuple[float, ...] = ()  # Bin edges. The first len(bins) + 1 states are the bins.
    gap_state: str | None = None  # the state of missing values, if they are treated as a state
    ordered: bool = False  # whether the states are ordinal
    missing: tuple[str, ...] = ()  # missing-value tokens specific to this variable
    indicators: tuple[str, ...] = ()  # the one-hot columns that it was joined from, if any
    means: tuple[float, ...] = field(default=(), compare=False)  # of the values in each bin
    applicability: Applicability | None = None  # outside which its state is NOT_APPLICABLE

    def match_labels(
        self,
        cells: Collection[str],
        preprocessing: PreprocessingOptions,
        decimal: str | None = ".",
        nearest: bool = False,
    ) -> dict[str, int]:
        """Map each label to its state index, or to MISSING_CODE.

        Unknown labels are omitted, unless `nearest` is true and they are numbers near a state.
        """
        missing_tokens = find_missing_tokens(
            cells, preprocessing.add_missing_tokens(self.missing), decimal, self.states
        )
        code_by_label = dict.fromkeys(
            missing_tokens, self._state_index.get(self.gap_state or "", MISSING_CODE)
        )
        code_by_label |= {
            label: self._state_index[label]
            for label in cells
            if label in self._state_index and label not in missing_tokens
        }
        if not (unmatched := [label for label in cells if label not in code_by_label]):
            return code_by_label
        normalizer = labels.LabelNormalizer(
            [*self.states, *unmatched], preprocessing.verbatim, decimal
        )
        index_by_key = {
            normalizer.compute_key(state): state_index
            for state_index, state in enumerate(self.states)
        }
        for label in unmatched:
            if self.bins and not math.isnan(value := numbers.parse_number(label, decimal)):
                code_by_label[label] = bisect_right(self.bins, value)
            elif (
                state_index := self._state_index.get(
                    normalizer.get_display_label(label),
                    index_by_key.get(normalizer.compute_key(label)),
                )
            ) is not None or (
                nearest
                and (state_index := self._find_nearest_state(numbers.parse_number(label, decimal)))
                is not None
            ):
                code_by_label[label] = state_index
        return code_by_label

    def find_state_index(self, text: str, preprocessing: PreprocessingOptions) -> int | None:
        """Return the index of the state that the user input `text` denotes, or None."""
        state_index = self._state_index.get(
            text, self.match_labels([text], preprocessing, nearest=True).get(text, MISSING_CODE)
        )
        if state_index == MISSING_CODE and not math.isnan(value := numbers.parse_number(text, ".")):
            matches = [
                index
                for index, state in enumerate(self.states)
                if numbers.parse_state_value(state) == value
            ]
            return matches[0] if len(matches) == 1 and "," in self.states[matches[0]] else None
        return None if state_index == MISSING_CODE else state_index

    def get_state_index(self, text: str, preprocessing: PreprocessingOptions) -> int:
        if (state_index := self.find_state_index(text, preprocessing)) is None:
            raise build_unknown_name_error(f"state of {self.name}", text, self.states)
        return state_index

    def _find_nearest_state(self, value: float) -> int | None:
        """Return the index of the numeric state nearest to `value`, or None.

        Short rating scales accept only their exact values.
        """
        if not self.is_numeric or self.bins or len(self.states) <= _MAX_SHORT_SCALE_STATES:
            return None
        values = self.state_values[: self.ordinal_state_count]
        distances = np.abs(values - value)
        return int(distances.argmin()) if distances.min() <= np.ptp(values) else None

    @cached_property
    def is_numeric(self) -> bool:
        """Whether its states have numeric values, so that a mean is defined."""
        return bool(self.means) or (
            self.ordered
            and not math.isnan(sum(map(numbers.parse_state_value, self._applicable_states)))
            and not has_version_labels(self.states)
        )

    @property
    def ordinal_state_count(self) -> int:
        """The number of leading states that are ordered."""
        if self.bins:
            return len(self.bins) + 1
        return len(self.states) - bool(self.gap_state or self.applicability) if self.ordered else 0

    @property
    def baseline_index(self) -> int:
        """The index of the reference state: one named like `placebo`, or else the first."""
        names = [] if self.is_numeric else [state.casefold() for state in self.states]
        return next((names.index(label) for label in _BASELINE_LABELS if label in names), 0)

    @property
    def order_sign(self) -> int:
        """1 if the states run from absent or low to high, -1 if reversed, and 0 if neither their
        labels nor `ordered` determine that."""
        starts_at_baseline, ends_at_baseline = (
            self.states[end].casefold() in _BASELINE_LABELS for end in (0, -1)
        )
        if starts_at_baseline != ends_at_baseline:
            return 1 if starts_at_baseline else -1
        if has_order(self.states) and sort_states(self.states) in (self.states, self.states[::-1]):
            return 1 if sort_states(self.states) == self.states else -1
        return int(self.ordered or bool(self.bins))

    @property
    def event_index(self) -> int:
        """The index of the event state: the non-baseline state if binary, or else the last."""
        return 1 - self.baseline_index if len(self.states) == 2 else len(self.states) - 1

    def describe_shift(self, is_later: bool) -> str:
        """Describe a shift to later states if `is_later`, or else to earlier states."""
        if self.bins or len(self.states) > 2:
            return f"{'higher' if is_later else 'lower'} {self.name}"
        return f"{self.name} = {self.states[is_later]}"

    def get_labels(self, as_numbers: bool) -> tuple[str, ...]:
        """Return the state labels. If `as_numbers`, each bin's label is its mean."""
        means = tuple(f"{mean:.8g}" for mean in self.means if as_numbers)
        return means + self.states[len(means) :]

    def is_bin(self, state: int) -> bool:
        return bool(self.bins) and state <= len(self.bins)

    @cached_property
    def state_values(self) -> np.ndarray:
        """Each state's numeric value if all are increasing numbers, and otherwise its rank.

        A bin's value is its mean, and a non-numeric state of a binned variable has NaN.
        """
        if self.means:
            return np.append(self.means, [np.nan] * (len(self.states) - len(self.means)))
        values = np.array(list(map(numbers.parse_state_value, self.states)))
        applicable = values[: len(self._applicable_states)]
        is_increasing = np.isfinite(applicable).all() and (np.diff(applicable) > 0).all()
        return values if is_increasing else np.arange(len(values), dtype=float)

    @property
    def _applicable_states(self) -> tuple[str, ...]:
        return tuple(state for state in self.states if state != NOT_APPLICABLE)

    @cached_property
    def _state_index(self) -> dict[str, int]:
        return {state: index for index, state in enumerate(self.states)}
