"""Reads a CSV file or an Excel sheet as a `Grid`: rows of texts, with their places in the file.

Nothing here knows what the cells mean. The readers of decision tables and of data build on it.
"""

from contrastive.grids.csv_files import read_csv_grid
from contrastive.grids.data_files import (
    Unreadable,
    filled_rows,
    read_excel_grid,
    refuse_sheet,
    workbook_grid,
)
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
    "Unreadable",
    "cell_address",
    "cell_text",
    "damage_errors",
    "filled_rows",
    "read_csv_grid",
    "read_excel_grid",
    "refuse_sheet",
    "workbook_grid",
]
