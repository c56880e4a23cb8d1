"""CSV files and Excel sheets as rows of texts with their places."""

import datetime
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font

from contrastive import InputError
from contrastive.grids import Mark, SizeLimits, StoredNumber, read_csv_grid, read_excel_grid

LIMITS = SizeLimits(max_bytes=2**20, max_cells=1000)


def grid_of(book, folder, **options):
    book.save(folder / "t.xlsx")
    return read_excel_grid(Path("t.xlsx"), (folder / "t.xlsx").read_bytes(), LIMITS, **options)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a, m;b, kg\n1,5;2,5\n", {1: ["a, m", "b, kg"], 2: ["1,5", "2,5"]}),
        ("a,\tb\n1,\t2\n", {1: ["a", "\tb"], 2: ["1", "\t2"]}),
        ("\nsep=|\na,b|c\n", {1: [], 2: [], 3: ["a,b", "c"]}),
        ('a,"b\nc"\n1, 2\n', {1: ["a", "b\nc"], 3: ["1", " 2"]}),
        ('a, b\n1, "x,""y"" z"\n', {1: ["a", "b"], 2: ["1", 'x,"y" z']}),
    ],
)
def test_rows_of_csv_by_their_first_lines(text, rows):
    assert read_csv_grid(Path("t.csv"), text).rows == rows


def test_an_open_quote_is_reported_where_its_row_starts():
    with pytest.raises(InputError, match=r"t\.csv:2: broken CSV"):
        read_csv_grid(Path("t.csv"), 'a,b\n1,"2\n3,4\n5,6\n')


def test_a_sheet_keeps_places_and_marks(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append([None, 1.5, "=B1", "#DIV/0!", datetime.date(2026, 5, 1)])
    sheet["XFD900"] = "a_x0020_b"
    sheet["XFD900"].font = Font(strike=True)
    grid = grid_of(book, tmp_path)
    assert grid.columns == [2, 3, 4, 5, 16384]
    assert grid.rows == {
        1: ["1.5", "", "#DIV/0!", "2026-05-01", ""],
        899: [""] * 5,
        900: ["", "", "", "", "a b"],
    }
    assert isinstance(grid.rows[1][0], StoredNumber)
    assert grid.marks == {
        (1, 3): Mark.UNCALCULATED,
        (1, 4): Mark.ERROR,
        (1, 5): Mark.DATE,
        (900, 16384): Mark.STRUCK_THROUGH,
    }


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = openpyxl.Workbook()
    hidden = book.create_sheet("old")
    hidden.append(["a", "b"])
    hidden.sheet_state = "hidden"
    with pytest.raises(InputError, match="no visible sheet holds any data"):
        grid_of(book, tmp_path)
    assert grid_of(book, tmp_path, sheet="old").rows == {1: ["a", "b"]}


def test_reading_csv_imports_no_large_library():
    code = (
        "import sys, contrastive.grids as grids; grids.read_csv_grid('t.csv', 'a,b');"
        "assert not {'openpyxl', 'numpy', 'pandas'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
