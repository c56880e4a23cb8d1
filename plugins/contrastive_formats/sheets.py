"""The cells of a decision table in CSV or Excel, before any is given a meaning.

`contrastive.grids` reads the file. Here the texts are cleaned, merged cells are spread over the
rules that they cover, and cells that cannot be a test or an outcome get a `defect`.
"""

import re
from collections.abc import Iterator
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
MAX_CELL_LENGTH = 131_072
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_FORMULA = "it holds a formula; type a plain value"
_DEFECTS = {
    None: "",
    Mark.FORMULA: _FORMULA,
    Mark.UNCALCULATED: _FORMULA,
    Mark.ERROR: "it holds an error; type a plain value",
    Mark.DATE: "it holds a date; type a plain value",
    Mark.STRUCK_THROUGH: "it is struck through; delete the rule if it no longer holds",
}


class Cell(NamedTuple):
    """A text and its place. A merged cell has the row and column of its top left corner."""

    text: str
    row: int
    column: int
    defect: str = ""
    """Why it cannot be a test or an outcome. That does no harm in a title or a remark."""

    @property
    def address(self) -> str:
        """Its name in a spreadsheet, such as B3."""
        return cell_address(self.row, self.column)


class SheetRow(NamedTuple):
    """A row that is not empty. A merged cell stands in each place that it covers."""

    line: int
    cells: list[Cell]
    follows_gap: bool
    """Whether an empty row stands above it."""

    @property
    def filled(self) -> list[Cell]:
        """Its cells that have a text, a merged one once."""
        return [cell for cell in dict.fromkeys(self.cells) if cell.text]


class Sheet(NamedTuple):
    """A table's rows, all of one length. Empty rows and columns are left out."""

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
    return _sheet(read_csv_grid(path, read_text(path)))


def read_excel_sheet(path: Path) -> Sheet:
    """Reads the one visible sheet of a workbook that holds a table."""
    return _sheet(read_excel_grid(path, read_bytes(path), LIMITS))


def _sheet(grid: Grid) -> Sheet:
    """Returns a grid's filled rows and columns, with each merged cell in all its places."""
    cells = {(cell.row, cell.column): cell for cell in _filled_cells(grid)}
    columns = sorted({column for _, column in cells})
    lines = {line for line, _ in cells}
    empty_lines = grid.rows.keys() - lines - {merge.bottom for merge in grid.merges}
    # A row that only merged cells fill can differ from the one above just where a range has begun
    # or ended. The others are left out, so a range's size costs nothing.
    for merge in grid.merges:
        if merge.bottom > merge.top:
            lines.update((merge.top + 1, merge.bottom + 1))
    LIMITS.check(grid.path, cells=len(lines) * len(columns))
    for place, merge in grid.merged_places(sorted(lines)).items():
        if corner := cells.get((merge.top, merge.left)):
            cells[place] = corner

    rows = []
    filled_above: list[Cell] = []
    for line in sorted(lines):
        row_cells = [cells.get((line, column)) or Cell("", line, column) for column in columns]
        row = SheetRow(line, row_cells, follows_gap=line - 1 in empty_lines)
        if grid.merges:
            if row.filled in ([], filled_above):
                continue
            filled_above = row.filled
        rows.append(row)
    return Sheet(grid.path, rows, grid.delimiter)


def _filled_cells(grid: Grid) -> Iterator[Cell]:
    """Yields the cells that have a text once it is cleaned."""
    for line, row in grid.rows.items():
        for column, stored in zip(grid.columns, row, strict=False):
            defect = _DEFECTS[grid.marks.get((line, column))]
            if defect == _FORMULA:  # Its result must not pass for a test, or for an empty cell.
                text = f"formula {cell_address(line, column)}"
            elif isinstance(stored, StoredNumber):
                text = stored.removesuffix(".0")
            else:
                text = normalize("NFC", _INVISIBLE.sub("", stored)).strip()
            if len(text) > MAX_CELL_LENGTH:
                cause = f"a cell is longer than the limit of {MAX_CELL_LENGTH:,} characters"
                raise InputError(f"{grid.path}:{line}: {cause}")
            if text:
                yield Cell(text, line, column, defect)
