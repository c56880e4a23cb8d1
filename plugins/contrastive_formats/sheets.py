"""Reads the cells of a decision table in CSV or Excel, before any is given a meaning.

`contrastive.grids` reads the file. Here the texts are cleaned, merged cells are spread over the
rules that they cover, and cells that cannot be a test or an outcome get a `defect`.
"""

import re
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from contrastive import InputError
from contrastive.grids import (
    Grid,
    Mark,
    SizeLimits,
    StoredNumber,
    cell_address,
    read_csv_grid,
    read_excel_grid,
)
from contrastive.textfiles import read_bytes, read_text

LIMITS = SizeLimits(max_bytes=256 * 2**20, max_cells=5_000_000)
"""The largest decision table that is read."""
MAX_CELL_LENGTH = 131_072
"""The most characters in one cell."""
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_FORMULA = "it holds a formula; type a plain value"
DATE_DEFECT = "it holds a date; type a plain value, or head an input's column 'NAME: date'"
"""A spreadsheet also makes a date of `1-5`, so only a column of dates takes one."""
_DEFECTS = {
    None: "",
    Mark.FORMULA: _FORMULA,
    Mark.UNCALCULATED: _FORMULA,
    Mark.ERROR: "it holds an error; type a plain value",
    Mark.DATE: DATE_DEFECT,
    Mark.STRUCK_THROUGH: "it is struck through; delete the rule if it no longer holds",
}


class Cell(NamedTuple):
    """A text and its place. A merged cell has the row and column of its top left corner."""

    text: str
    row: int
    column: int
    defect: str = ""
    """Why the cell cannot be a test or an outcome. That does no harm in a title or a remark."""

    @property
    def address(self) -> str:
        """The cell's name in a spreadsheet, such as B3."""
        return cell_address(self.row, self.column)


class SheetRow(NamedTuple):
    """A row that is not empty. A merged cell stands in each place that it covers."""

    line: int
    """The row's number in the file."""
    cells: list[Cell]
    follows_gap: bool
    """Whether an empty row stands above this one."""

    @property
    def texts(self) -> list[str]:
        """The text of each cell."""
        return [cell.text for cell in self.cells]

    @property
    def filled(self) -> list[Cell]:
        """The row's cells that have a text, a merged one once."""
        return [cell for cell in dict.fromkeys(self.cells) if cell.text]


class Sheet(NamedTuple):
    """A table's rows, all of one length. Empty rows and columns are left out."""

    path: Path
    rows: list[SheetRow]
    delimiter: str | None
    """The character between the cells of a CSV file. None for Excel."""

    def error(self, cell: Cell, message: object, column_name: str = "") -> InputError:
        """Returns the error for a cell, which begins with its place."""
        column = f" ({column_name})" if column_name else ""
        return InputError(f"{self.path}:{cell.row}: cell {cell.address}{column}: {message}")


def read_sheet(path: Path) -> Sheet:
    """Reads a CSV file, or the one visible sheet of a workbook that holds a table."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        grid = read_excel_grid(path, read_bytes(path), LIMITS)
    else:
        grid = read_csv_grid(path, read_text(path))
    cells = {line: _filled_cells(grid, line) for line in grid.rows}
    columns = sorted(set().union(*cells.values()))
    lines = {line for line in cells if cells[line]}
    empty_lines = cells.keys() - lines - {merge.bottom for merge in grid.merges}

    # A row that only merged cells fill can differ from the one above just where a range has begun
    # or ended. The others are left out, so a range's size costs nothing.
    for merge in grid.merges:
        if merge.bottom > merge.top:
            lines.update((merge.top + 1, merge.bottom + 1))
    LIMITS.check(path, cells=len(lines) * len(columns))
    for (line, column), merge in grid.merged_places(sorted(lines)).items():
        if corner := cells[merge.top].get(merge.left):
            cells.setdefault(line, {})[column] = corner

    rows = []
    filled_above: set[Cell] = set()
    for line in sorted(lines & cells.keys()):
        filled = set(cells[line].values())
        if filled and filled != filled_above:
            row = [cells[line].get(column) or Cell("", line, column) for column in columns]
            rows.append(SheetRow(line, row, follows_gap=line - 1 in empty_lines))
            filled_above = filled
    return Sheet(path, rows, grid.delimiter)


def _filled_cells(grid: Grid, line: int) -> dict[int, Cell]:
    """Returns by column the cells of a row that have a text once it is cleaned."""
    cells = {}
    for column, text in zip(grid.columns, grid.rows[line], strict=False):
        defect = _DEFECTS[grid.marks.get((line, column))] if grid.marks else ""
        if defect == _FORMULA:  # Its result must not pass for a test, or for an empty cell.
            text = f"formula {cell_address(line, column)}"
        elif isinstance(text, StoredNumber):
            text = text.removesuffix(".0")
        elif not text.isascii():
            text = normalize("NFC", _INVISIBLE.sub("", text))
        if len(text) > MAX_CELL_LENGTH:
            cause = f"a cell is longer than the limit of {MAX_CELL_LENGTH:,} characters"
            raise InputError(f"{grid.path}:{line}: {cause}")
        if text := text.strip():
            cells[column] = Cell(text, line, column, defect)
    return cells
