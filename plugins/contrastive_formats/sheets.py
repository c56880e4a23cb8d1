"""Reads a CSV file or an Excel sheet as a grid of texts, with no thought of what they mean."""

import csv
import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from contrastive import InputError
from contrastive.textfiles import read_bytes, read_text
from contrastive.variables import number_text

MAX_UNPACKED_BYTES = 256 * 2**20
MAX_CELLS = 5_000_000
"""The rows times the columns in which something is written."""
_SAMPLED_CHARACTERS = 20_000
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_UNREADABLE_TYPES = {"f": "a formula", "e": "an error", "d": "a date"}


class Cell(NamedTuple):
    """A merged cell stands in each place that it covers, with the row and column of its corner."""

    text: str
    row: int
    column: int
    defect: str = ""
    """Why it cannot be a test or an outcome. That does no harm in a title or a remark."""

    @property
    def address(self) -> str:
        """Its name in a spreadsheet, such as B3."""
        letters, number = "", self.column
        while number:
            number, letter = divmod(number - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}{self.row}"


class SheetRow(NamedTuple):
    line: int
    cells: list[Cell]
    follows_gap: bool
    """Whether an empty row stands above it."""

    @property
    def filled(self) -> list[Cell]:
        """Its cells that have a text, a merged one once."""
        return [cell for cell in dict.fromkeys(self.cells) if cell.text]


class Sheet(NamedTuple):
    """Rows of equal length. Empty rows and columns are left out."""

    path: Path
    rows: list[SheetRow]
    delimiter: str | None
    """None for Excel."""

    def error(self, cell: Cell, message: object, column_name: str = "") -> InputError:
        """Returns the error for a cell, which begins with its place."""
        column = f" ({column_name})" if column_name else ""
        return InputError(f"{self.path}:{cell.row}: cell {cell.address}{column}: {message}")


def read_csv_sheet(path: Path) -> Sheet:
    """Reads a file whose cells are separated by commas, semicolons or tabs."""
    text = read_text(path)
    first_line = text.lstrip("\n").partition("\n")[0]
    if hint := re.fullmatch("sep=(.)", first_line):  # Excel's own way to name the delimiter.
        text = text.replace(first_line, "", 1)
        delimiter = hint[1]
    else:
        delimiter = max(",;\t", key=partial(_regularity, text))

    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    cells: list[Cell] = []
    lines_after_gap = set()
    line = 1
    try:
        for record in reader:
            texts = list(map(_cleaned, record))
            cells += [Cell(text, line, column) for column, text in enumerate(texts, 1) if text]
            line = reader.line_num + 1
            if not any(texts):
                lines_after_gap.add(line)
    except csv.Error as error:
        raise InputError(f"{path}:{line}: broken CSV: {error}") from None
    grid = _grid(path, cells, {cell.row for cell in cells})
    rows = [SheetRow(line, row, line in lines_after_gap) for line, row in grid.items()]
    return Sheet(path, rows, delimiter)


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """Returns the most lines that a delimiter splits into equally many cells, and that width."""
    lines = text[:_SAMPLED_CHARACTERS].split("\n")
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _cleaned(text: str) -> str:
    return normalize("NFC", _INVISIBLE.sub("", text)).strip()


def _grid(path: Path, cells: list[Cell], lines: set[int]) -> dict[int, list[Cell]]:
    """Returns a row for each of the lines, with a cell for each column that has any text."""
    columns = sorted({cell.column for cell in cells})
    if len(lines) * len(columns) > MAX_CELLS:
        size = f"{len(lines):,} rows and {len(columns):,} columns"
        raise InputError(f"{path} has {size}, which is over the limit of {MAX_CELLS:,} cells")
    by_place = {(cell.row, cell.column): cell for cell in cells}
    return {
        line: [by_place.get((line, column)) or Cell("", line, column) for column in columns]
        for line in sorted(lines)
    }


def read_excel_sheet(path: Path) -> Sheet:
    """Reads the one visible sheet of a workbook that has more than one column."""
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    tables = {}
    try:
        unpacked_bytes = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
        if unpacked_bytes > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20} MiB")
        with warnings.catch_warnings(action="ignore"):  # About styles and such.
            for worksheet in openpyxl.load_workbook(content, read_only=True):
                if worksheet.sheet_state == "visible":
                    cells, ranges = _stored_cells(worksheet)
                    if len({cell.column for cell in cells}) > 1:
                        tables[worksheet.title] = cells, ranges
    except Exception as error:
        raise InputError(f"{path} is not an Excel workbook that can be read: {error}") from None
    if len(tables) != 1:
        titles = ", ".join(map(repr, tables)) or "none"
        raise InputError(
            f"{path} must have one sheet with a table, and has {titles}; others may be hidden"
        )
    [(cells, ranges)] = tables.values()
    return Sheet(path, _merged_rows(path, cells, ranges), None)


def _stored_cells(worksheet: Any) -> tuple[list[Cell], list[Any]]:
    """Returns the cells of a worksheet that have a text, and its merged ranges.

    openpyxl's public ways make an object for each empty or covered cell, which is a million for
    one merged column. Its parser yields only what the file stores.
    """
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    workbook, cells = worksheet.parent, []
    with worksheet._get_source() as source:
        parser = WorkSheetParser(
            source, worksheet._shared_strings, date_formats=workbook._date_formats
        )
        for _, row in parser.parse():
            stored = (ReadOnlyCell(worksheet, **fields) for fields in row)
            cells += [_excel_cell(cell) for cell in stored if cell.value is not None]
    ranges = parser.merged_cells.mergeCell if parser.merged_cells else []
    return [cell for cell in cells if cell.text], list(ranges)


def _excel_cell(cell: Any) -> Cell:
    value = cell.value
    if type(value) is int and value >= 0 and re.fullmatch("00+", cell.number_format):
        text = str(value).zfill(len(cell.number_format))  # A postcode, as the sheet shows it.
    elif isinstance(value, float):
        text = number_text(value)
    elif cell.data_type == "f":
        text = str(value).removeprefix("=")  # With its sign it would pass for a test.
    else:
        text = _cleaned(str(value))
    defect = ""
    if cell.data_type in _UNREADABLE_TYPES:
        defect = f"it holds {_UNREADABLE_TYPES[cell.data_type]}; type a plain value"
    elif cell.font.strike:
        defect = "it is struck through; delete the rule if it no longer holds"
    return Cell(text, cell.row, cell.column, defect)


def _merged_rows(path: Path, cells: list[Cell], ranges: Iterable[Any]) -> list[SheetRow]:
    """Returns the rows, with each merged cell in all the places that it covers.

    Covered rows that only repeat the row above are left out, so a range's size costs nothing.
    """
    corners = {(cell.row, cell.column): cell for cell in cells}
    merges = [merge for merge in ranges if (merge.min_row, merge.min_col) in corners]
    lines = {cell.row for cell in cells}
    for merge in merges:
        if merge.max_row > merge.min_row:
            lines.update((merge.min_row + 1, merge.max_row + 1))
    grid = _grid(path, cells, lines)
    ordered_lines = list(grid)
    columns = sorted({cell.column for cell in cells})

    covered = set()
    for merge in merges:
        corner = corners[merge.min_row, merge.min_col]
        for row_index in _indices_within(ordered_lines, merge.min_row, merge.max_row):
            for column_index in _indices_within(columns, merge.min_col, merge.max_col):
                if (row_index, column_index) in covered:
                    raise InputError(f"{path}: the merged cells {merge.coord} overlap others")
                covered.add((row_index, column_index))
                grid[ordered_lines[row_index]][column_index] = corner

    rows: list[SheetRow] = []
    filled_lines = {merge.max_row for merge in merges} | {cell.row for cell in cells}
    for line, row_cells in grid.items():
        row = SheetRow(line, row_cells, follows_gap=line - 1 not in filled_lines)
        if row.filled and not (rows and row.filled == rows[-1].filled):
            rows.append(row)
    return rows


def _indices_within(ordered: list[int], first: int, last: int) -> range:
    return range(bisect_left(ordered, first), bisect_right(ordered, last))
