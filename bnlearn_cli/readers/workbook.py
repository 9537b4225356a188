"""Reads a sheet of an Excel or OpenDocument workbook."""

import posixpath
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bnlearn_cli.data.column import format_cell
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable, check_size
from bnlearn_cli.errors import BnlearnError, build_unknown_name_error, format_list
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.readers.layout import MAX_HEAD_ROWS, find_layout

_XLSX_VALUE = re.compile(rb"(?:[^>]</(?:\w+:)?v|</(?:\w+:)?is)>")  # the end tag of a cell's value


def read_workbook(path: Path, options: ReadOptions) -> DataTable:
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if options.sheet and options.sheet not in book.sheet_names:
            raise build_unknown_name_error("sheet", options.sheet, book.sheet_names)
        visible = [
            metadata.name
            for metadata in book.sheets_metadata
            if metadata.visible == SheetVisibleEnum.Visible
            and metadata.typ == SheetTypeEnum.WorkSheet
        ]
        if not (names := [options.sheet] if options.sheet else visible):
            raise BnlearnError(
                f"no sheet is visible; pick among {format_list(book.sheet_names)} with `sheet`"
            )
        if len(names) > 1:
            counts = _count_xlsx_cells(path) or {name: _count_cells(book, name) for name in names}
        else:
            counts = {}
        sheet, merged_ranges = _load_sheet(book, max(names, key=lambda name: counts.get(name, 0)))
    except CalamineError as error:
        raise BnlearnError(f"cannot read the workbook ({error})") from None
    check_size(sheet.height, sheet.width)
    rows = [
        [_format_workbook_cell(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    layout = find_layout(list(enumerate(rows[:MAX_HEAD_ROWS], 1)), options)
    for (top, left), (bottom, _) in merged_ranges:
        for row in rows[top + 1 : bottom + 1] if top >= layout.first_data_index else ():
            # A merged cell's value applies to each row that it spans.
            row[left : left + 1] = rows[top][left : left + 1]
    table = DataTable.from_names(list(map(str, layout.names)))
    for column, cells in zip(
        table.columns, zip(*rows[layout.first_data_index :], strict=True), strict=False
    ):
        column.append_cells(cells)
    if len(names) > 1:
        table.notes.append(NoteKind.LARGEST_SHEET(sheet=sheet.name, names=names))
    table.notes += layout.notes
    return table


def _count_xlsx_cells(path: Path) -> dict[str, int] | None:
    """Count each sheet's non-empty cells in its XML. Return None for another format.

    calamine would allocate the whole rectangle that a sheet's cells span.
    """
    with (
        suppress(zipfile.BadZipFile, KeyError, ElementTree.ParseError),
        zipfile.ZipFile(path) as archive,
    ):
        relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {relation.attrib["Id"]: relation.attrib["Target"] for relation in relations}
        counts = {}
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(
            ".//{*}sheet"
        ):
            attributes = {key.rpartition("}")[2]: value for key, value in sheet.items()}
            with archive.open(posixpath.join("/xl", targets[attributes["id"]])[1:]) as part:
                chunks = iter(lambda: part.read(1 << 24), b"")
                counts[attributes["name"]] = sum(
                    len(_XLSX_VALUE.findall(chunk)) for chunk in chunks
                )
        return counts
    return None


def _count_cells(book: CalamineWorkbook, name: str) -> int:
    """Count a sheet's non-empty cells. Return 0 if calamine rejects it, as for its extent."""
    with suppress(CalamineError):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        return sum(len(row) - row.count("") for row in sheet.iter_rows()) if sheet.height else 0
    return 0


def _load_sheet(
    book: CalamineWorkbook, name: str
) -> tuple[CalamineSheet, list[tuple[tuple[int, int], tuple[int, int]]]]:
    """Return a sheet and its merged ranges, which calamine does not support for OpenDocument."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []


def _format_workbook_cell(cell: object) -> str:
    """Format a cell as a label, with booleans in upper case as spreadsheets display them."""
    return str(cell).upper() if isinstance(cell, bool) else format_cell(cell)
