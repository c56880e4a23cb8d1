"""What the readers of tables of data share: telling a workbook from text, and finding its values.

In a table of data, each row below a header is one record, such as a customer or a case.
"""

from pathlib import Path

from contrastive.errors import InputError
from contrastive.grids.grid import Grid, Mark, SizeLimits, cell_address, damage_errors

OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
"""The suffixes of workbooks that can be neither read nor written."""
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


class Unreadable(str):
    """An empty cell in the place of a value that the file does not hold.

    It is refused, with its `cause`, only if its column is used.
    """

    __slots__ = ("cause",)
    cause: str

    def __new__(cls, cause: str) -> "Unreadable":
        cell = super().__new__(cls, "")
        cell.cause = cause
        return cell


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


def workbook_grid(
    path: Path, content: bytes, limits: SizeLimits, sheet: str | None, least_width: int
) -> Grid | None:
    """Returns what `read_excel_grid` does, or None if the file's first bytes show no workbook."""
    is_zip = content.startswith(_ZIP_SIGNATURE)
    is_other_workbook = is_zip and path.suffix.lower() in OTHER_WORKBOOKS
    if is_other_workbook or content.startswith(_OLD_OFFICE_SIGNATURE):
        raise InputError(
            f"{path}: {', '.join(OTHER_WORKBOOKS)} and workbooks with a password cannot be read; "
            "save it as .xlsx with no password, or as CSV"
        )
    if not is_zip:
        refuse_sheet(path, sheet)
        return None
    how_to_choose = "choose one with --sheet"
    return read_excel_grid(
        path, content, limits, sheet=sheet, least_width=least_width, how_to_choose=how_to_choose
    )


def refuse_sheet(path: Path | str, sheet: str | None) -> None:
    """Raises InputError if the user named a `sheet`. It is called for data that has no sheets."""
    if sheet is not None:
        raise InputError(f"--sheet is for Excel workbooks, and {path} is none")


def filled_rows(grid: Grid) -> dict[int, list[str]]:
    """Returns the rows that hold anything, by line. A merged cell fills each row that it covers."""
    rows = {line: row for line, row in grid.rows.items() if any(map(str.strip, row))}
    _blank_uncalculated(grid, rows)
    _spread_merged(grid, rows)
    return rows


def _blank_uncalculated(grid: Grid, rows: dict[int, list[str]]) -> None:
    """Makes each formula with no result `Unreadable`. One that is alone in its row is refused."""
    positions = {column: position for position, column in enumerate(grid.columns)}
    for (line, column), mark in grid.marks.items():
        if mark is Mark.UNCALCULATED:
            cause = (
                f"the formula in {cell_address(line, column)} was never calculated; "
                "open the workbook in a spreadsheet program and save it"
            )
            if line not in rows:
                raise InputError(f"{grid.path}:{line}: {cause}")
            rows[line][positions[column]] = Unreadable(cause)


def _spread_merged(grid: Grid, rows: dict[int, list[str]]) -> None:
    """Copies a merged cell's value down its first column, and makes the others `Unreadable`."""
    positions = {column: position for position, column in enumerate(grid.columns)}
    for (line, column), merge in grid.merged_places(list(rows)).items():
        value = grid.rows[merge.top][positions[merge.left]]
        if column != merge.left:
            value = Unreadable(f"the cells {merge.name} are merged across columns; unmerge them")
        rows[line][positions[column]] = value
