"""Finds non-sample rows below the header: captions, spacers, totals and footnotes.

A row that could be a sample is never marked, however atypical it is.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli.data import numbers
from bnlearn_cli.data.column import Column
from bnlearn_cli.data.missing_tokens import find_missing_tokens
from bnlearn_cli.data.options import PreprocessingOptions, ReadOptions
from bnlearn_cli.data.state_order import NONRESPONSE_LABELS
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import BnlearnError, format_count, format_list
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.readers.layout import is_header_row

_MAX_NON_SAMPLE_ROWS = 3  # at either end
_MAX_SAMPLE_SIZE = 200  # columns, and labels of each
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totale?|合计|总计|合計|итого):?")
_CAPTION = re.compile(r"^[(\[{].*[^\W\d].*[)\]}]$|\w.*[?:]$")
_FOOTNOTE = re.compile(r"^[*#†]|\w: |(\S+ ){5}|(\S+ ){2}\S+\.$")
_RANGE = re.compile(r"[<>≤≥=~ ]*[\d.,]+ *(\+|[-–] *[\d.,]+| or \w+)?")


def mark_non_sample_rows(table: DataTable, options: ReadOptions) -> DataTable:
    """Merge any additional header rows into the names, and mark the other non-sample rows."""
    samples = _sample_columns(table)
    caption_count = (options.header_rows or 1) - 1
    while (
        not options.header_rows and caption_count < _MAX_NON_SAMPLE_ROWS and table.row_count >= 10
    ):
        if not _is_caption(table.get_row(caption_count), samples, table.notes):
            break
        caption_count += 1
    caption_count = min(caption_count, table.row_count)
    notes: list[Note] = []
    if caption_count and (options.header_rows or _needs_second_row(table)):
        table, caption_count = _merge_header_rows(table, caption_count), 0
        samples = _sample_columns(table)
    non_sample_mask = _find_spacer_rows(table, samples)
    if interior_count := int(
        (non_sample_mask & ~np.logical_and.accumulate(non_sample_mask[::-1])[::-1]).sum()
    ):
        notes.append(NoteKind.EMPTY_ROWS(rows=format_count(interior_count, "empty row")))
    if caption_count:
        non_sample_mask[:caption_count] = True
        notes.append(NoteKind.CAPTIONS())
    if options.header is None and not options.header_rows and table.row_count > 1:
        is_repeated_header = _find_repeated_headers(table, samples)
        non_sample_mask |= is_repeated_header
        if is_repeated_header.any():
            notes.append(
                NoteKind.REPEATED_HEADER(rows=format_count(int(is_repeated_header.sum()), "row"))
            )
    for row_index in np.flatnonzero(~non_sample_mask)[1:][
        : -_MAX_NON_SAMPLE_ROWS - 1 : -1
    ].tolist():
        if not (_is_total(table, row_index) or _is_footnote(table.get_row(row_index), samples)):
            break
        non_sample_mask[row_index] = True
        notes.append(NoteKind.TOTALS(row=row_index + 1))
    return (
        replace(table, non_sample_mask=non_sample_mask, non_sample_notes=notes)
        if non_sample_mask.any()
        else table
    )


class _ColumnSample:
    """Summary statistics of a column's first distinct labels."""

    def __init__(self, column: Column) -> None:
        self.label_counts = column.label_counts
        sampled_labels = dict(zip(column.label_counts, range(_MAX_SAMPLE_SIZE), strict=False))
        self.values = sampled_labels.keys() - find_missing_tokens(
            sampled_labels, PreprocessingOptions()
        )
        self.blank_count = sum(
            self.label_counts[label] for label in sampled_labels if not label.strip()
        )
        non_numeric_labels = [label for label in self.values if not numbers.is_number(label)]
        self.is_numeric = sum(
            self.label_counts[label] for label in non_numeric_labels
        ) <= _MAX_NON_SAMPLE_ROWS and len(non_numeric_labels) < len(self.values)
        self.singleton_count = sum(self.label_counts[label] == 1 for label in self.values)

    def is_atypical(self, label: str) -> bool | None:
        """Test whether `label` is atypical of the column. Return None if that is inconclusive."""
        if (
            not label.strip()
            or len(self.values) < 2
            or find_missing_tokens([label], PreprocessingOptions())
        ):
            return None
        if label.strip().casefold() in NONRESPONSE_LABELS:
            return False
        if self.is_numeric:
            return not (numbers.is_number(label) or _RANGE.fullmatch(label.strip()))
        return (
            self.label_counts[label] == 1 if self.singleton_count <= _MAX_NON_SAMPLE_ROWS else None
        )

    def is_plausible_value(self, name: str) -> bool | None:
        """Test whether the column's `name` resembles its values. Return None if inconclusive."""
        if len(self.values) < 2:  # A checkbox column often has its name as its value.
            return None
        if name in self.label_counts or (self.is_numeric and re.fullmatch(r"-?\d+\.\d+", name)):
            return True
        return (
            None
            if 2 * self.singleton_count > len(self.values) and re.search(r"\d", name)
            else False
        )


def _sample_columns(table: DataTable) -> list[_ColumnSample]:
    return [_ColumnSample(column) for column in table.columns[:_MAX_SAMPLE_SIZE]]


def _is_caption(cells: Sequence[str], samples: Sequence[_ColumnSample], notes: list[Note]) -> bool:
    """Test whether all informative `cells` are atypical.

    Two rare answers could coincide by chance, so that case only appends to `notes`.
    """
    votes = [sample.is_atypical(cell) for cell, sample in zip(cells, samples, strict=False)]
    atypical_cells = [
        (cells[column_index].strip(), samples[column_index])
        for column_index, vote in enumerate(votes)
        if vote
    ]
    if False in votes or len(atypical_cells) < 2:
        return False
    if len(atypical_cells) > 2 or any(
        _CAPTION.search(cell)
        or cell == "Response"
        or (sample.is_numeric and len(sample.values) > 20)
        for cell, sample in atypical_cells
    ):
        return True
    notes.append(NoteKind.POSSIBLE_CAPTION())
    return False


def _needs_second_row(table: DataTable) -> bool:
    """Test whether the first header row alone fails to identify the columns."""
    second_row = zip(table.names[1:], table.get_row(0)[1:], strict=True)
    return not is_header_row(table.names) or any(
        cell.strip() and not name.strip() for name, cell in second_row
    )


def _merge_header_rows(table: DataTable, count: int) -> DataTable:
    """Drop the first `count` rows, merging the first into the column names if necessary."""
    names, second_row, notes = (
        [name.strip() for name in table.names],
        table.get_row(0),
        [*table.notes],
    )
    is_complete_header = (
        all(second_row)
        and is_header_row(second_row)
        and not any(cell.endswith("Response") for cell in second_row)
    )
    if _needs_second_row(table) and is_complete_header and not names[-1]:
        notes.append(NoteKind.TITLES())
        names = second_row
    elif _needs_second_row(table):
        spanning_names = [
            next(filter(None, names[column_index::-1]), "") for column_index in range(len(names))
        ]
        span_widths = Counter(
            name for name, cell in zip(spanning_names, second_row, strict=True) if cell.strip()
        )
        names = [
            f"{spanning_name} {cell}".strip()
            if cell.strip() and (span_widths[spanning_name] > 1 or not name)
            else name
            for name, spanning_name, cell in zip(names, spanning_names, second_row, strict=True)
        ]
        notes.append(NoteKind.TWO_HEADER_ROWS())
    return replace(table.filter_rows(np.arange(table.row_count) >= count), names=names, notes=notes)


def _find_spacer_rows(table: DataTable, samples: Sequence[_ColumnSample]) -> np.ndarray:
    """Return a mask of the empty rows, unless they may be samples because every column is
    sparse."""
    is_blank, nonempty_samples = (
        _match_rows(table, [""] * len(table.names)),
        [sample for sample in samples if sample.values],
    )
    are_checkboxes = len(nonempty_samples) > 1 and all(
        len(sample.values) == 1 for sample in nonempty_samples
    )
    are_samples = nonempty_samples and (
        are_checkboxes or all(sample.blank_count > is_blank.sum() for sample in nonempty_samples)
    )
    return is_blank & (not are_samples)


def _find_repeated_headers(table: DataTable, samples: Sequence[_ColumnSample]) -> np.ndarray:
    """Return a mask of the rows that repeat the header, as in concatenated files.

    Raises BnlearnError if the header looks like a data row.
    """
    names, is_repeated_header = table.names, _match_rows(table, table.names)
    repeat_count = int(is_repeated_header.sum())
    occurs_only_in_repeats = all(
        sample.label_counts[name] <= repeat_count
        for name, sample in zip(names, samples, strict=False)
    )
    if (
        0 < repeat_count < table.row_count / 10
        and occurs_only_in_repeats
        and len(set(names)) == len(names) > 1
    ):
        return is_repeated_header
    are_numbered = len(names) > 2 and all(
        name == str(column_number) for column_number, name in enumerate(names, names[0] == "1")
    )
    votes = Counter(
        sample.is_plausible_value(name) for name, sample in zip(names, samples, strict=False)
    )
    if not are_numbered and (votes[True] > votes[False] or votes[True] == votes[False] > 1):
        raise BnlearnError(
            f"the first row ({format_list(names, 4)}) looks like data, not names; "
            "add `header=False`, or `header=True` if these are the names"
        )
    return np.zeros(table.row_count, bool)


def _is_footnote(cells: Sequence[str], samples: Sequence[_ColumnSample]) -> bool:
    """Test for a row whose only cell is a sentence, in a column without other sentences."""
    first_cell, *other_cells = cells
    if (
        not other_cells
        or any(map(str.strip, other_cells))
        or samples[0].label_counts[first_cell] > 1
    ):
        return False
    is_atypical = (
        samples[0].is_numeric and " " in first_cell.strip() and samples[0].is_atypical(first_cell)
    )
    sentence_count = sum(bool(_FOOTNOTE.search(label)) for label in samples[0].values)
    return bool(
        is_atypical or (_FOOTNOTE.search(first_cell) and sentence_count <= _MAX_NON_SAMPLE_ROWS)
    )


def _is_total(table: DataTable, row_index: int) -> bool:
    """Test for a row labelled as a total, whose numbers are column sums or far above the rest."""
    nonempty_cells = [
        (column, cell.strip())
        for column, cell in zip(table.columns, table.get_row(row_index), strict=True)
        if cell.strip()
    ]
    text_cells = [(column, cell) for column, cell in nonempty_cells if not numbers.is_number(cell)]
    if not text_cells or not all(
        _TOTAL.fullmatch(cell) and column.match_text(cell).sum() <= 1 for column, cell in text_cells
    ):
        return False
    parsed_columns = (
        [column.parse_numbers(decimal)[: row_index + 1] for decimal in ".,"]
        for column, cell in nonempty_cells
        if numbers.is_number(cell)
    )
    return all(
        any(
            values[-1] > 2 * np.fmax.reduce(values[:-1])
            or np.isclose(values[-1], np.nansum(values[:-1]), 0.01)
            for values in candidate_parses
        )
        for candidate_parses in parsed_columns
    )


def _match_rows(table: DataTable, cells: Sequence[str]) -> np.ndarray:
    is_match = np.ones(table.row_count, bool)
    for column, cell in zip(table.columns, map(str.strip, cells), strict=True):
        if is_match.any():
            is_match &= column.match_text(cell)
    return is_match
