"""Reads a CSV file or an Excel sheet as a `Grid`: rows of texts, with their places in the file.

Nothing here knows what the cells mean. The readers of decision tables and of data build on it.
"""

from pathlib import Path

from contrastive.grids.csv_files import read_csv_grid
from contrastive.grids.grid import (
    Grid,
    Mark,
    SizeLimits,
    StoredNumber,
    cell_address,
    cell_text,
    damage_errors,
)

__all__ = [
    "Grid",
    "Mark",
    "SizeLimits",
    "StoredNumber",
    "cell_address",
    "cell_text",
    "damage_errors",
    "read_csv_grid",
    "read_excel_grid",
]


def read_excel_grid(
    path: Path,
    content: bytes,
    limits: SizeLimits,
    *,
    sheet: str | None = None,
    least_width: int = 2,
    how_to_choose: str = "hide all but one",
) -> Grid:
    """Returns the named `sheet` of the workbook in `content`, or else its one visible table.

    Beside a table, a sheet that fills fewer than `least_width` cells in every row is taken for
    notes. If several sheets hold tables, the InputError ends with `how_to_choose`.
    """
    from contrastive.grids.workbooks import Workbook  # Importing openpyxl takes a while.

    with damage_errors(path, "an Excel workbook"):
        workbook = Workbook(path, content, limits)
        if sheet is None:
            sheet = workbook.only_table(least_width, how_to_choose)
        return workbook.grid(sheet)
