"""Workbooks and Parquet files give what the same table gives as CSV."""

import gzip
import re
import zipfile

import openpyxl
import pandas as pd
import pytest

from contrastive import InputError
from contrastive.grids import SizeLimits
from contrastive_trees.app.tables import raw_tables, reading
from contrastive_trees.app.tables.reading import TableFormat
from files import for_model, read_table

TABLE = pd.DataFrame(
    {
        "size": [1.234, None, -0.125, 2.5],
        "count": pd.array([1200, 2, None, 7], dtype="Int64"),
        "colour": ["rød", "None", None, "blå"],
        "sold": [True, False, True, True],
        "day": pd.to_datetime(["2026-05-01", "2026-05-02", "2026-05-02", "2026-06-01"]),
    }
)


def saved(table, path, **options):
    getattr(table, {".xlsx": "to_excel", ".csv": "to_csv"}.get(path.suffix, "to_parquet"))(
        path, **options
    )
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.pq"])
@pytest.mark.parametrize("index", [None, pd.Index([5, 3, 9, 1]), pd.RangeIndex(1, 5, name="no")])
def test_same_as_csv(tmp_path, name, index):
    table = TABLE if index is None else TABLE.set_axis(index)
    form = TableFormat(missing=["7"], categorical=["day"])
    pd.testing.assert_frame_equal(
        read_table(saved(table, tmp_path / name), form),
        read_table(saved(table, tmp_path / "t.csv"), form),
    )


def test_a_stored_number_has_no_decimal_sign_to_guess(tmp_path):
    path = workbook(tmp_path / "t.xlsx", s=[["a", "b"], [1.234, "x"], ["2,5", "y"], ["3,5", "y"]])
    for decimal in (None, ","):
        assert read_table(path, TableFormat(decimal=decimal))["a"].tolist() == [1.234, 2.5, 3.5]


def test_float32_stays_float32(tmp_path):
    table = pd.DataFrame({"a": [0.1, None, 1e-7], "b": [1, 2, 3]}).astype({"a": "float32"})
    pd.testing.assert_frame_equal(read_table(saved(table, tmp_path / "t.parquet")), table)


def test_a_title_and_a_margin_are_skipped(tmp_path):
    rows = [["Sales"], [], [None, None, "a", "b"], [None, None, 1, "x"], [None, None, 2, "y"]]
    table = read_table(workbook(tmp_path / "t.xlsx", s=rows))
    assert table.to_dict("list") == {"a": [1, 2], "b": ["x", "y"]}


def test_several_sheets_are_listed(tmp_path):
    path = workbook(tmp_path / "t.xlsx", May=[["a", "b"], [1, 2]], June=[["a", "b"], [3, 4]])
    with pytest.raises(InputError, match="'May', 'June'; choose one with --sheet"):
        read_table(path)
    with pytest.raises(InputError, match="unknown sheet 'Juny'"):
        read_table(path, TableFormat(sheet="Juny"))
    assert read_table(path, TableFormat(sheet="June"))["a"].tolist() == [3]


@pytest.mark.parametrize(
    ("cell", "cause"), [("=1+1", "A4 was never calculated"), ("#DIV/0!", "not a plain number")]
)
def test_a_cell_with_no_value_is_not_taken_for_missing(tmp_path, cell, cause):
    path = workbook(tmp_path / "t.xlsx", s=[["a", "b"], [1, "x"], [2, "x"], [cell, "y"]])
    with pytest.raises(InputError, match=f":4: .*{cause}"):
        read_table(path)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_labels_are_as_typed(tmp_path, name):
    ids = ["007", "7", "7", "NA", "1e5", "12345678901234567890123"]
    path = saved(pd.DataFrame({"id": ids, "x": range(6)}), tmp_path / name)
    labels = reading.read_table(path, TableFormat(drop=["id"], labels=["id", "x"])).labels
    assert (labels["id"].tolist(), labels["x"].tolist()) == (ids, list(range(6)))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save it as .xlsx"),
        ("t.ods", b"PK\x03\x04", "save it as .xlsx"),
        ("t.xlsx", b"PK\x03\x04 cut off", "not an Excel workbook that can be read"),
        ("t.parquet", b"PAR1 cut off", "not a Parquet file that can be read"),
    ],
)
def test_other_files_are_refused_by_name(write, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(write(name, content))


def test_limits_hold_for_what_is_packed(tmp_path, monkeypatch):
    monkeypatch.setattr(raw_tables, "LIMITS", SizeLimits(max_bytes=2**20, max_cells=10_000))
    with zipfile.ZipFile(saved(TABLE, tmp_path / "t.xlsx"), "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/more.xml", " " * 2**21)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MiB"):
        read_table(tmp_path / "t.xlsx")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n" * 2**19))
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MiB"):
        read_table(tmp_path / "t.csv.gz")
    halves = pd.DataFrame({"a": 0, "b": [0, 1] * 3_000})
    with pytest.raises(InputError, match="limit of 10,000 cells"):
        read_table(saved(halves, tmp_path / "parts", partition_cols=["b"]))
    wide = workbook(tmp_path / "wide.xlsx", s=[{column: 1} for column in range(1, 102)])
    for path in (wide, saved(pd.DataFrame({"a": [0] * 10_001}), tmp_path / "t.parquet")):
        with pytest.raises(InputError, match="limit of 10,000 cells"):
            read_table(path)


def test_a_sheet_of_notes_is_no_table(tmp_path):
    path = workbook(tmp_path / "t.xlsx", About=[["Exported"], ["in May"]], s=[["a", "b"], [1, 2]])
    assert read_table(path).to_dict("list") == {"a": [1], "b": [2]}
    with pytest.raises(InputError, match="choose one with --sheet"):
        read_table(path, for_model(["a"]))


def test_bytes_periods_and_intervals_read_as_they_print(tmp_path):
    table = pd.DataFrame(
        {
            "city": ["Köln".encode(), None, b"Oslo"],
            "month": pd.PeriodIndex(["2026-01", None, "2026-03"], freq="M"),
            "band": pd.arrays.IntervalArray.from_tuples([(0.5, 1.5), None, (1.5, 2.5)]),
        }
    )
    assert read_table(saved(table, tmp_path / "t.parquet")).dropna().to_dict("list") == {
        "city": ["Köln", "Oslo"],
        "month": ["2026-01", "2026-03"],
        "band": ["(0.5, 1.5]", "(1.5, 2.5]"],
    }


def test_a_folder_of_parquet_files(tmp_path):
    table = pd.DataFrame({"city": ["A/B ö", "A/B ö", "Oslo", None], "x": [1, 2, 3, 4]})
    folder = saved(table, tmp_path / "t.parquet", partition_cols=["city"])
    (folder / "_SUCCESS").touch()
    pd.testing.assert_frame_equal(read_table(folder), read_table(saved(table, tmp_path / "t.csv")))
    saved(table.rename(columns={"x": "y"}), folder / "more.parquet")
    with pytest.raises(InputError, match=r"more\.parquet has other columns"):
        read_table(folder)
    (folder / "_delta_log").mkdir()
    with pytest.raises(InputError, match="is a Delta table"):
        read_table(folder)
    with pytest.raises(InputError, match="no Parquet file"):
        read_table(folder / "_delta_log")


def test_parquet_is_not_guessed_at_again(tmp_path):
    table = pd.DataFrame({"code": ["01", "NA", "?", " a"], "flag": ["true", "false"] * 2})
    assert read_table(saved(table, tmp_path / "t.parquet")).to_dict("list") == table.to_dict("list")


def test_dasks_index_and_another_order_of_columns(tmp_path):
    (folder := tmp_path / "t").mkdir()
    table = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, pd.Index([7, 9], name="__null_dask_index__"))
    table[:1].to_parquet(folder / "0.parquet")
    table[1:][["b", "a"]].to_parquet(folder / "1.parquet")
    assert read_table(folder).to_dict("list") == {"a": [1, 2], "b": [3, 4]}


def edited(path, edits):
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, text in parts.items():
            for old, new in edits:
                text = re.sub(old, new, text)
            book.writestr(name, text)
    return path


def test_formulas_saved_as_zero_are_refused_where_they_are_used(tmp_path):
    path = workbook(tmp_path / "t.xlsx", s=[["a", "b", "c"], [1, "=A2", 5], [2, "=A3", 6]])
    edited(path, [(r"</f><v ?(/>|></v>)", "</f><v>0</v>")])
    with pytest.raises(InputError, match=":2: the formula in B2 was never calculated"):
        read_table(path)
    assert read_table(path, for_model(["a", "c"]))["c"].tolist() == [5, 6]
    calculated = edited(path, [('fullCalcOnLoad="1"', "")])
    assert read_table(calculated)["b"].tolist() == [0, 0]


def test_merged_cells_hold_for_each_row_and_for_no_other_column(tmp_path):
    table = pd.DataFrame({"region": ["north", "north", "south"], "age": [1, 2, 1], "x": [3, 4, 5]})
    path = saved(table.set_index(["region", "age"]), tmp_path / "t.xlsx")
    assert read_table(path).to_dict("list") == table.to_dict("list")
    (book := openpyxl.load_workbook(path)).active.merge_cells("B3:C3")
    book.save(path)
    with pytest.raises(InputError, match=":3: the cells B3:C3 are merged across columns"):
        read_table(path)


def test_text_is_unescaped_once_and_a_strict_workbook_is_named(tmp_path):
    path = workbook(tmp_path / "t.xlsx", s=[["a", "b"], ["HERE", 1], ["THERE", 2]])
    edited(path, [(">HERE", ">p_x005F_x1024_y"), ("THERE", "a_x0020_b")])
    assert read_table(path)["a"].tolist() == ["p_x1024_y", "a b"]
    edited(path, [(r"schemas.openxmlformats.org/(spreadsheetml)/2006", r"purl.oclc.org/ooxml/\1")])
    with pytest.raises(InputError, match="Strict Open XML"):
        read_table(path)
