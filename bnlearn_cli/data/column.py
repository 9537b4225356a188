"""A dictionary-encoded raw column, which takes about one byte per cell."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from bnlearn_cli import limits
from bnlearn_cli.data import numbers
from bnlearn_cli.data.dataset import count_codes
from bnlearn_cli.data.numbers import NumericLabel

MAX_LABELS = 4 * limits.MAX_STATES  # Merging variants cannot bring more within the limit.
_MIN_ARROW_LABELS = 256  # Longer label lists stay in Arrow arrays, which use less memory.


@dataclass
class Column:
    """Blocks of rows, each a pair of its distinct labels and every row's index into them.

    An empty label is an empty cell. A cell with a numeric type in the file is a `NumericLabel`.
    """

    blocks: list[tuple[list[str] | pa.Array, np.ndarray]] = field(default_factory=list)
    levels: tuple[str, ...] | None = None  # the categories that the file declares, in its order
    is_ordered: bool = False  # whether the file declares the levels ordinal
    is_text: bool = False  # whether the file declares a string type
    missing_tokens: tuple[str, ...] = ()  # the labels that the file declares to be missing values
    frequencies: np.ndarray | None = None  # frequency weights by [row]; None if all are 1

    def __len__(self) -> int:
        return sum(len(indices) for _, indices in self.blocks)

    def __iter__(self) -> Iterator[tuple[list[str], np.ndarray]]:
        return ((_to_list(labels), indices) for labels, indices in self.blocks)

    def append_block(self, labels: list[str] | pa.Array, indices: np.ndarray) -> None:
        stored_labels = _to_list(labels) if len(labels) < _MIN_ARROW_LABELS else labels
        self.blocks.append((stored_labels, indices.astype(np.min_scalar_type(len(labels)))))

    def append_cells(self, cells: Iterable[object]) -> None:
        index_by_key: dict[tuple[str, bool], int] = {}
        keys = ((label, isinstance(label, NumericLabel)) for label in map(format_cell, cells))
        indices = np.fromiter(
            (index_by_key.setdefault(key, len(index_by_key)) for key in keys), np.int32
        )
        self.append_block([label for label, _ in index_by_key], indices)

    def append_encoded(self, array: pa.DictionaryArray) -> None:
        """Append a dictionary array, whose indices must be int32 and non-null."""
        self.append_block(array.dictionary, _view_as_numpy(array.indices, np.int32))

    def get_cell(self, row: int) -> str:
        for labels, indices in self.blocks:
            if row < len(indices):
                return _to_list(labels[indices[row] : int(indices[row]) + 1])[0]
            row -= len(indices)
        raise IndexError(row)

    @cached_property
    def label_counts(self) -> Counter[str]:
        """The count of each label. Counting stops once there are more than MAX_LABELS labels."""
        label_counts, start = Counter[str](), 0
        for labels, indices in self.blocks:
            frequencies = (
                None if self.frequencies is None else self.frequencies[start : start + len(indices)]
            )
            block_counts, start = (
                count_codes(indices, len(labels), frequencies).astype(int),
                start + len(indices),
            )
            used_indices = np.flatnonzero(block_counts)[: MAX_LABELS + 1]
            block_labels = _to_list(labels[: int(used_indices.max(initial=0)) + 1])
            for label_index, count in zip(
                used_indices.tolist(), block_counts[used_indices].tolist(), strict=True
            ):
                label_counts[block_labels[label_index]] += count
            if len(label_counts) > MAX_LABELS:
                break
        return label_counts

    def map_labels(self, convert: Callable[[list[str]], Any], dtype: Any) -> np.ndarray:
        """Return one value per row. `convert` maps a block's list of labels to their values."""
        chunks = [np.asarray(convert(labels), dtype).take(indices) for labels, indices in self]
        return np.concatenate(chunks) if chunks else np.empty(0, dtype)

    def factorize_labels(self) -> tuple[list[str], np.ndarray]:
        """Return the distinct labels, and each row's index into them."""
        index_by_label: dict[str, int] = {}
        codes = self.map_labels(
            lambda labels: [
                index_by_label.setdefault(label, len(index_by_label)) for label in labels
            ],
            np.int32,
        )
        return list(index_by_label), codes

    def parse_numbers(self, decimal: str | None) -> np.ndarray:
        """Return each row's numeric value, or NaN."""
        chunks = [_parse_numbers(labels, decimal).take(indices) for labels, indices in self.blocks]
        return np.concatenate(chunks) if chunks else np.empty(0)

    def match_predicate(self, predicate: Callable[[str], bool]) -> np.ndarray:
        return self.map_labels(lambda labels: [predicate(label) for label in labels], bool)

    def match_text(self, text: str) -> np.ndarray:
        """Return a mask of the rows that equal `text`, ignoring surrounding whitespace."""
        chunks = [np.zeros(0, bool)]
        for labels, indices in self.blocks:
            if isinstance(labels, list) or labels.type != pa.string() or labels.null_count:
                is_match = np.array([label.strip() == text for label in _to_list(labels)], bool)
            else:
                matches = pc.match_substring_regex(
                    labels, rf"^\s*{re.escape(text)}\s*$".replace("\\ ", " ")
                )
                is_match = _view_as_numpy(matches.cast(pa.uint8()), np.uint8) > 0
            chunks.append(is_match.take(indices))
        return np.concatenate(chunks)

    def repeat_rows(self, counts: np.ndarray) -> Column:
        """Return a copy in which row `i` is repeated `counts[i]` times."""
        counts_by_block = np.split(
            counts, np.cumsum([len(indices) for _, indices in self.blocks])[:-1]
        )
        blocks = [
            (labels, indices.repeat(block_counts))
            for (labels, indices), block_counts in zip(self.blocks, counts_by_block, strict=True)
        ]
        return replace(self, blocks=blocks)

    def filter_rows(self, row_mask: np.ndarray) -> Column:
        """Return a copy with only the rows where `row_mask` is true."""
        blocks, start = [], 0
        for labels, indices in self.blocks:
            selected_indices, start = (
                indices[row_mask[start : start + len(indices)]],
                start + len(indices),
            )
            if not isinstance(labels, list) and len(selected_indices) < len(labels) / 4:
                used_indices, selected_indices = np.unique(selected_indices, return_inverse=True)
                labels = [
                    format_cell(labels[label_index].as_py())
                    for label_index in used_indices.tolist()
                ]
            blocks.append((labels, selected_indices))
        return replace(
            self,
            blocks=blocks,
            frequencies=None if self.frequencies is None else self.frequencies[row_mask],
        )


def format_cell(cell: object) -> str:
    """Format a cell of any type as a label, as it would appear in a CSV file."""
    match cell:
        case str():
            return cell if type(cell) in (str, NumericLabel) else str(cell)
        case None:
            return ""
        case bool() | np.bool_():
            return str(cell)
        case int() | np.integer():
            return NumericLabel.from_number(int(cell))
        case float() | np.floating():
            number = float(
                cell if isinstance(cell, float) else str(cell)
            )  # Keeps float32 0.1 as 0.1.
            is_integer = number.is_integer() and abs(number) < 2**63
            return (
                ""
                if math.isnan(number)
                else NumericLabel.from_number(int(number) if is_integer else number)
            )
        case bytes():
            return cell.decode(errors="backslashreplace")
        case datetime.datetime():
            return str(cell).removesuffix(" 00:00:00")
    return NumericLabel.from_number(float(cell)) if hasattr(cell, "as_integer_ratio") else str(cell)  # type: ignore[arg-type]


def _to_list(labels: list[str] | pa.Array) -> list[str]:
    if isinstance(labels, list):
        return labels
    is_text = labels.type == pa.string() and not labels.null_count
    return labels.to_pylist() if is_text else list(map(format_cell, labels.to_pylist()))


def _parse_numbers(labels: list[str] | pa.Array, decimal: str | None) -> np.ndarray:
    """Parse labels as floats, using Arrow for numeric types and plain decimal notation."""
    if isinstance(labels, list):
        return np.fromiter(
            (numbers.parse_number(label, decimal) for label in labels), float, len(labels)
        )

    if pa.types.is_integer(labels.type) or pa.types.is_floating(labels.type):
        is_plain, plain_labels = labels.is_valid(), labels
    elif labels.type == pa.string() and not labels.null_count:
        is_plain = pc.match_substring_regex(
            labels, rf"^-?\d+([{decimal or '.'}]\d+)?([eE][-+]?\d{{1,3}})?$"
        )
        plain_labels = pc.replace_substring(labels, ",", ".") if decimal == "," else labels
    else:
        return _parse_numbers(_to_list(labels), decimal)
    values, plain_mask = (
        np.empty(len(labels)),
        _view_as_numpy(is_plain.cast(pa.uint8()), np.uint8) > 0,
    )
    values[plain_mask] = _view_as_numpy(
        plain_labels.filter(is_plain).cast(pa.float64(), safe=False), np.float64
    )
    values[~plain_mask] = _parse_numbers(_to_list(labels.filter(pc.invert(is_plain))), decimal)
    return values


def _view_as_numpy(array: pa.Array, dtype: type[np.generic]) -> np.ndarray:
    """Return a zero-copy view. `to_numpy` would import pandas, which is slower than most reads."""
    return np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))[
        array.offset :
    ]
