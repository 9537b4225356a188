"""Locates the header and the first data row of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.notes import Note, NoteKind

NumberedRow = tuple[int, list[str]]
"""A row's line number, and its cells."""

MAX_HEAD_ROWS = 100


@dataclass(frozen=True)
class HeaderLayout:
    names: list[str]
    first_data_index: int  # index into the head rows
    notes: list[Note]


def find_layout(head: Sequence[NumberedRow], options: ReadOptions) -> HeaderLayout:
    """Infer the column names and the first data row from the leading rows in `head`."""
    rows = [cells for _, cells in head]
    nonempty_counts = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    if not any(nonempty_counts):
        raise BnlearnError("the file is empty")
    width = max(sorted(count for count in nonempty_counts if count)[:-1] or nonempty_counts)

    def is_title(row_index: int) -> bool:
        cells = rows[row_index]
        if not nonempty_counts[row_index] or (
            nonempty_counts[row_index] < width and cells[0].startswith("#")
        ):
            return True
        is_padded = len(cells) >= width
        is_header_with_index = (
            row_index == 0 and nonempty_counts[row_index] == width - 1 and not cells[0].strip()
        )
        if (options.header is False and is_padded) or is_header_with_index:
            return False
        # A short row is a title if it is mostly empty, is a label, or precedes an empty row.
        short_row_counts = takewhile(lambda count: count < width, nonempty_counts[row_index:])
        is_label = nonempty_counts[row_index] < width and cells[0].endswith(":")
        return 2 * nonempty_counts[row_index] <= width or is_label or 0 in short_row_counts

    start = next(
        row_index
        for row_index in range(len(rows))
        if nonempty_counts[row_index] >= width or not is_title(row_index)
    )
    # The line above may be the first of two header rows, whose names each span several columns.
    is_spanning = start > 0 and nonempty_counts[start - 1] >= 2 and len(rows[start - 1]) >= width
    if (
        is_spanning
        and options.header is not False
        and (options.header_rows or not is_header_row(rows[start]))
    ):
        start -= 1
    titles = [str(head[row_index][0]) for row_index in range(start) if nonempty_counts[row_index]]
    notes = NoteKind.LINES_ABOVE_TABLE.build_notes(titles)
    if options.header is False:
        return HeaderLayout(
            [f"V{column_index + 1}" for column_index in range(len(rows[start]))], start, notes
        )
    return HeaderLayout(rows[start], start + 1, notes)


def is_header_row(cells: Sequence[str]) -> bool:
    """Test for unique, non-empty names. The first column may be an unnamed index."""
    names = [cell.strip() for cell in cells[: count_named_columns(cells)]]
    return all(names[1:]) and len(set(names)) == len(names)


def count_named_columns(cells: Sequence[str]) -> int:
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)
