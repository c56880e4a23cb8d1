"""The table as a workbook for a colleague: the answers, and what they rest on."""

import re
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from contrastive.textfiles import printable
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.columns import Basis, Columns

_SHEET_ROWS, _CELL_LENGTH, _EXCEL_DIGITS = 2**20, 32_767, 15
_CUT = "… (cut off)"
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_WIDTHS = {
    "outcome": 48, "changes": 60, "bare_changes": 60, "factors": 40, "because": 60, "instead": 40,
    "cause": 40, "assumptions": 60,
}  # fmt: skip
_OF_FORMULAS = ("size", "shared_size", "lower_bound")
"""For a change, they count the conditions on the whole row, and would read as its size."""


def write_workbook(
    basis: Callable[[], Basis], file: BinaryIO, columns: Columns, records: Iterable[Record]
) -> None:
    """`basis` is asked for after the last record."""
    book, names = Workbook(write_only=True), list(columns.types)
    is_blank = [columns.has_differences and name in _OF_FORMULAS for name in names]
    for count, row in enumerate(columns.rows(records)):
        full_sheets, place = divmod(count, _SHEET_ROWS - 1)
        if not place:
            sheet = book.create_sheet(f"answers {full_sheets + 1}" if full_sheets else "answers")
            sheet.freeze_panes = "B2"
            for number, name in enumerate(names, start=1):
                own = sheet.column_dimensions[get_column_letter(number)]
                own.width = _WIDTHS.get(name, min(max(len(name) + 4, 12), 40))
                own.hidden = name not in columns.main
                own.outline_level = int(own.hidden)
            sheet.append([_heading(sheet, name) for name in names])
        sheet.append(
            [None if out else _cell(sheet, x) for x, out in zip(row, is_blank, strict=True)]
        )
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(names))}{place + 2}"
    _add_basis(book.create_sheet("basis"), basis())
    book.save(file)


def _add_basis(sheet: Any, basis: Basis) -> None:
    for letter, width in zip("ABC", (18, 24, 100), strict=True):
        sheet.column_dimensions[letter].width = width
    sheet.append([_heading(sheet, "What these answers rest on")])
    for heading, facts in basis.items():
        for term, text in (fact for fact in facts if fact[1]):
            cells = [_heading(sheet, heading), _cell(sheet, term), _cell(sheet, text)]
            for cell in cells:
                cell.alignment = Alignment(vertical="top", wrap_text=True)
            sheet.append(cells)


def _heading(sheet: Any, text: str) -> Any:
    (cell := _cell(sheet, text)).font = Font(bold=True)
    return cell


def _cell(sheet: Any, value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    is_text = isinstance(value, str) or (type(value) is int and abs(value) >= 10**_EXCEL_DIGITS)
    # openpyxl would take "=..." for a formula, and round a float to 16 digits.
    made = WriteOnlyCell(sheet, _cell_text(str(value)) if is_text else repr(value))
    made.data_type = "s" if is_text else "n"
    return made


def _cell_text(text: str) -> str:
    text = _LIKE_AN_ESCAPE.sub("_x005F_", printable(text))
    units = text.encode("utf-16-le")  # Excel counts these.
    if len(units) <= 2 * _CELL_LENGTH:
        return text
    return units[: 2 * (_CELL_LENGTH - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
