"""`--rows` with `--output`, `--id` and `--resume`."""

import csv
import json
import re
import signal
import subprocess

import openpyxl
import pandas as pd
import pytest
import skops.io
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from contrastive.grids import workbook_output
from contrastive_trees import Explainer, Limits, to_frame
from contrastive_trees.app.outputs.journal import Journal
from support import COMMAND, eventually

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
IDS = ["007", "007", "12345678901234567890", "Zoë", "=1+1", "#N/A", "a\x01b", "_x0041_"]
LOANS = pd.DataFrame(
    {
        "who": IDS,
        "balance": [-5.5, -4.5, -3.5, -2.5, 2.5, 3.5, 4.5, 0.1 + 0.2],
        "=age": [20, 30, 40, 50, 60, 70, 80, 90],
        "loan": ["@no"] * 4 + ["yes"] * 4,
    }
)
FEATURES = LOANS[["balance", "=age"]]
FORMATS = ["csv", "jsonl", "parquet", "tsv", "xlsx"]


@pytest.fixture
def loans(tmp_path):
    LOANS.to_csv(tmp_path / "loans.csv", index=False)
    return ["explain", tmp_path / "loans.csv", "--id", "who", "--rows", "all"]


def read(path):
    readers = {".csv": pd.read_csv, ".parquet": pd.read_parquet}
    readers[".tsv"] = pd.read_table
    readers[".xlsx"] = lambda path: pd.read_excel(path, engine="openpyxl")
    reader = readers.get(path.suffix, lambda path: pd.read_json(path, lines=True))
    return reader(path).drop(columns="seconds")


@pytest.fixture
def interrupted(cli, monkeypatch):
    def run(*arguments, after=3):
        add, left = Journal.add, iter(range(after))

        def add_some(journal, record):
            if next(left, None) is None:
                raise KeyboardInterrupt
            add(journal, record)

        with monkeypatch.context() as patch:
            patch.setattr(Journal, "add", add_some)
            assert cli(*arguments).code == 130

    return run


def test_ids_come_back_and_are_not_trained_on(cli, loans):
    records = cli(*loans, "--json").lines
    assert [record["id"] for record in records] == IDS
    assert list(records[0]["example"]) == ["balance", "=age"]
    assert cli(*loans).out.startswith("007 (row 0): @no now; for yes, change ")


@pytest.mark.parametrize("form", [lambda table: table, pd.DataFrame.to_numpy])
@pytest.mark.parametrize(("name", "drop"), [("who", []), ("=age", ["--drop", "who"])])
def test_a_loaded_model_keeps_an_id_that_it_takes(cli, loans, tmp_path, form, name, drop):
    model = DecisionTreeClassifier().fit(form(FEATURES), LOANS["loan"])
    skops.io.dump(model, tmp_path / "m.skops")
    options = ["--model", tmp_path / "m.skops", "--target", "loan", "--group-by", "loan"]
    outcome = cli(*loans[:2], "--rows", "all", *options, "--id", name, *drop, "--json")
    assert outcome.code == 0, outcome.err
    records = outcome.lines
    assert [(x["id"], x["predicted"]) for x in records] == list(
        zip(LOANS[name], LOANS["loan"], strict=True)
    )


def test_csv_for_excel(cli, loans, tmp_path):
    assert cli(*loans, "-o", tmp_path / "out.csv").code == 0
    text = (tmp_path / "out.csv").read_text(encoding="utf-8")
    rows = list(csv.DictReader(text.removeprefix("\ufeff").splitlines()))
    assert text.startswith("\ufeffid,")
    assert [row["id"] for row in rows[:5]] == [*IDS[:4], "'=1+1"]
    assert (rows[0]["predicted"], rows[0]["before: balance"]) == ("'@no", "-5.5")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["loans.csv", "out.csv"]


def test_a_workbook_opens_on_what_a_reader_needs_and_says_what_it_rests_on(cli, loans, tmp_path):
    asked = ["--kind", "difference", "--foil", "yes", "--threshold", 0.7, "--range", "balance=:4"]
    path, page = tmp_path / "out.xlsx", tmp_path / "out.html"
    assert cli(*loans, *asked, "-o", path, "--report", page).code == 0
    book = openpyxl.load_workbook(path)
    sheet, columns = book.active, book.active.column_dimensions
    shown = [each.value for each in sheet[1] if not columns[each.column_letter].hidden]
    assert shown == ["id", "row", "predicted", "outcome", "changes", "score", "example_score"]
    assert sheet.auto_filter.ref == sheet.dimensions
    assert read(path)["size"].isna().all()
    basis = {term: text for _, term, text in book["basis"].values}
    assert basis["Kind"].startswith("difference") and basis["Cut-off"].startswith("0.7")
    assert (basis["Name"], basis["Must end"]) == ("loans.csv", "balance: at most 4")
    assert {"Model", "Assumptions"} < {heading for heading, _, _ in book["basis"].values}
    words = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page.read_text()).lower()
    assert "skipped" not in words and "median effort" in words and "median cost" not in words


def test_text_stays_text_in_a_workbook(cli, loans, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook_output, "_SHEET_ROWS", 6)
    assert cli(*loans, "-o", tmp_path / "out.xlsx").code == 0
    *sheets, _ = (list(sheet.rows) for sheet in openpyxl.load_workbook(tmp_path / "out.xlsx"))
    assert list(map(len, sheets)) == [6, 4]
    rows = [row for sheet in sheets for row in sheet[1:]]
    assert {cell.data_type for row in rows for cell in row} == {"s", "n"}
    assert [row[0].value for row in rows] == [*IDS[:6], "a\\x01b", "_x005F_x0041_"]
    place = [cell.value for cell in sheets[0][0]].index("before: balance")
    assert [row[place].value for row in rows] == LOANS["balance"].tolist()


def test_a_cell_too_long_for_excel_says_that_it_is_cut(cli, write, tmp_path):
    path = write("t.csv", f"id,x,y\n{'😀' * 20_000},1,a\n" + "b,2,b\nc,1,a\n" * 5)
    cli("explain", path, "--id", "id", "--rows", "0:1", "-o", tmp_path / "out.xlsx")
    text = read(tmp_path / "out.xlsx")["id"][0]
    assert text.endswith("😀… (cut off)")
    assert len(text.encode("utf-16-le")) <= 2 * 32_767


@pytest.mark.parametrize(
    ("question", "outcome"),
    [
        (["--foil", "virginica"], "already has the wanted outcome"),
        (["--kind", "separator"], "smallest reason, proved"),
        (["--other-row", 0], "smallest contrast, proved"),
        (["-n", 4, "--kind", "difference"], "smallest change, proved"),
        (["--only", "sepal width (cm)"], "no permitted change exists"),
        (
            ["--target", "sepal width (cm)", "--score", "3.3:", "--fee", 1],
            "smallest change, proved",
        ),
        ([], "smallest explanation, proved; a smaller change may exist"),
    ],
)
def test_every_kind_of_record_in_every_format(cli, tmp_path, question, outcome):
    command = ["explain", "iris", "--depth", 3, "--rows", "98:102", *question]
    for suffix in FORMATS:
        assert cli(*command, "-o", tmp_path / f"out.{suffix}").code == 0
    frame = to_frame(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert outcome in frame["outcome"].tolist()
    assert outcome in cli(*command).out
    for suffix in ("csv", "parquet", "tsv", "xlsx"):
        table = read(tmp_path / f"out.{suffix}")
        assert table["outcome"].tolist() == frame["outcome"].tolist()
        if frame["size"].notna().any():
            assert list(table) == list(frame.drop(columns="seconds"))


DAYS = pd.date_range("2026-01-01", periods=8)


@pytest.mark.parametrize(
    "index", [list("hgfedcba"), DAYS, DAYS.to_period(), pd.MultiIndex.from_product([["a"], DAYS])]
)
def test_a_frame_joins_with_the_data(index):
    data = FEATURES.set_axis(index)
    model = DecisionTreeClassifier(random_state=0).fit(data, LOANS["loan"])
    frame = to_frame(Explainer(model, data).explain_rows(foil="yes"))
    assert frame.index.tolist() == data.index.tolist()
    advised = pd.concat([data, frame], axis=1).query("status == 'optimal'")
    assert advised["before: balance"].tolist() == LOANS["balance"][:4].tolist()
    examples = advised[[f"example: {name}" for name in data]].set_axis(data.columns, axis=1)
    assert model.predict(examples).tolist() == ["yes"] * 4
    assert to_frame([]).empty


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("after", [1, 6])
def test_a_resumed_run_ends_as_one_in_one_go(cli, interrupted, tmp_path, write, suffix, after):
    command = ["explain", "wine", "--depth", 4, "--rows", "54:64", "--foil", "class_1"]
    command += ["--kind", "difference", "-n", 3]
    whole, out = tmp_path / f"whole.{suffix}", write(f"out.{suffix}", "old")
    expected = cli(*command, "-o", whole)
    interrupted(*command, "-o", out, after=after)
    with (tmp_path / f"out.{suffix}.partial").open("a") as file:
        file.write('{"row": 1')
    assert out.read_text() == "old"
    resumed = cli(*command, "-o", out, "--resume")
    assert resumed.code == 0
    assert resumed.err.endswith(expected.err.split("\n", 1)[1])
    pd.testing.assert_frame_equal(read(out), read(whole))
    assert read(out)["alternative"].max() > 1
    assert set(tmp_path.iterdir()) == {whole, out}


def test_only_the_same_run_is_resumed(cli, interrupted, loans, tmp_path):
    command = [*loans, "-o", tmp_path / "out.csv"]
    interrupted(*command)
    kept = (tmp_path / "out.csv.partial").read_bytes()
    assert "pass --resume" in cli(*command).err
    assert "the question (--freeze)" in cli(*command, "--resume", "--freeze", "balance").err
    assert "the model (--depth)" in cli(*command, "--resume", "--depth", 2).err
    LOANS[::-1].to_csv(tmp_path / "loans.csv", index=False)
    assert "differs in the data;" in cli(*command, "--resume").err
    assert (tmp_path / "out.csv.partial").read_bytes() == kept
    LOANS.to_csv(tmp_path / "loans.csv", index=False)
    assert "3 of 8 rows are done" in cli(*command, "--resume").err
    assert "no interrupted run" in cli(*command, "--resume").err


def test_a_killed_run_is_resumed(cli, tmp_path):
    command = ["explain", "digits", "--depth", "4", "--rows", "0:300", "-o", tmp_path / "out.csv"]
    partial = tmp_path / "out.csv.partial"
    with subprocess.Popen([*COMMAND, *command], stderr=subprocess.DEVNULL) as process:
        eventually(lambda: process.poll() is not None or (partial.exists() and partial.read_text()))
        process.kill()
    if partial.exists():  # Unless it was done first.
        assert cli(*command, "--resume").code == 0
    assert read(tmp_path / "out.csv")["row"].tolist() == list(range(300))


def test_pandas_reads_long_ids_back_beside_a_missing_one(cli, tmp_path):
    ids = pd.array([None, *range(2**60 + 1, 2**60 + 8)], dtype="Int64")
    LOANS.assign(who=ids).to_parquet(tmp_path / "in.parquet")
    options = ["--id", "who", "--rows", "all", "-o", tmp_path / "out.parquet"]
    assert cli("explain", tmp_path / "in.parquet", *options).code == 0
    assert read(tmp_path / "out.parquet")["id"].array.equals(ids)


@pytest.mark.parametrize("names", [["customer"], ["branch", "number"]])
def test_a_frame_keeps_the_names_of_the_index(names):
    data = FEATURES.assign(**dict.fromkeys(names, range(8))).set_index(names)
    model = DecisionTreeClassifier(random_state=0).fit(data, LOANS["loan"])
    frame = to_frame(Explainer(model, data).explain_rows())
    assert data.merge(frame, on=names)["row"].tolist() == list(range(8))


@pytest.mark.parametrize("question", [{"foil": "yes"}, {"score": (0.5, None)}])
def test_a_row_with_no_answer_keeps_its_class_its_score_and_its_values(question):
    model = RandomForestClassifier(9, random_state=0).fit(FEATURES, LOANS["loan"])
    stuck = Limits(frozen=list(FEATURES))
    frame = to_frame(Explainer(model, FEATURES).explain_rows(limits=stuck, **question))
    assert set(frame["status"]) == {"skipped", "unsolvable"}
    assert frame["predicted"].tolist() == model.predict(FEATURES).tolist()
    assert frame["score"].tolist() == model.predict_proba(FEATURES)[:, 1].tolist()
    for name, column in FEATURES.items():
        assert frame[f"before: {name}"].tolist() == column.tolist()
        assert frame[f"example: {name}"].isna().all()


@pytest.mark.parametrize("question", [{"kind": "separator"}, {"other_row": 7}, {"count": "tests"}])
def test_a_row_that_has_the_foil_is_skipped_by_every_kind(question):
    model = DecisionTreeClassifier(random_state=0).fit(FEATURES, LOANS["loan"])
    records = list(Explainer(model, FEATURES).explain_rows(foil="yes", **question))
    assert [each["status"] for each in records] == ["optimal"] * 4 + ["skipped"] * 4
    assert [each["score"] for each in records] == [0] * 4 + [1] * 4


def test_a_score_just_below_the_cut_off_does_not_read_as_the_cut_off(cli, write, tmp_path):
    data = pd.DataFrame({"x": [0] * 10_001 + [1]})
    target = [0] * 5001 + [1] * 5001
    skops.io.dump(DecisionTreeClassifier().fit(data, target), tmp_path / "m.skops")
    outcome = cli(
        "explain", write("t.csv", "x\n0\n"), "--model", tmp_path / "m.skops", "--rows", "all"
    )
    assert "score from 0.49995 to 1" in outcome.out


@pytest.mark.parametrize("column", ["a", "b"])
def test_a_word_among_numbers_spoils_only_its_row_for_a_booster(cli, tmp_path, column):
    lightgbm = pytest.importorskip("lightgbm")
    table = pd.DataFrame({"a": range(60), "b": [n % 7 / 2 for n in range(60)]})
    model = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1).fit(table, table["a"] >= 30)
    model.booster_.save_model(tmp_path / "m.txt")
    least = model.predict(table).argmax()
    table = table.astype(object)
    table.loc[0, column] = "unknown"
    table.to_csv(tmp_path / "t.csv", index=False)
    outcome = cli(
        "explain", tmp_path / "t.csv", "--model", tmp_path / "m.txt", "--rows", "0:2", "--json"
    )
    first, second = map(json.loads, outcome.out.splitlines())
    assert (first["status"], second["status"]) == ("error", "optimal")
    assert second["example"] == {"a": least, "b": 0.5}


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "sklearn"])
def test_a_blank_among_flags_is_a_missing_value(cli, tmp_path, library):
    flags = pd.array([True, False, None] * 30, dtype="boolean")
    table = pd.DataFrame({"owner": flags, "age": range(90)})
    model = {
        "lightgbm": lambda: pytest.importorskip("lightgbm").LGBMClassifier(verbose=-1),
        "xgboost": lambda: pytest.importorskip("xgboost").XGBClassifier(),
        "sklearn": DecisionTreeClassifier,
    }[library]().fit(table, [1, 0, 0] * 30)
    skops.io.dump(model, tmp_path / "m.skops")
    table.to_csv(tmp_path / "t.csv", index=False)
    options = ["--model", tmp_path / "m.skops", "--rows", "0:3", "--kind", "difference", "--json"]
    records = cli("explain", tmp_path / "t.csv", *options).lines
    assert [each["score"] for each in records] == model.predict_proba(table[:3])[:, 1].tolist()
    assert [each["before"]["owner"] for each in records] == [True, False, None]
    assert [each["example"]["owner"] for each in records] == [False, True, True]


def test_ids_that_count_from_zero_are_still_ids(cli, tmp_path):
    LOANS.assign(who=range(len(LOANS))).to_csv(tmp_path / "t.csv", index=False)
    records = cli("explain", tmp_path / "t.csv", "--id", "who", "--rows", "2:5", "--json").lines
    assert [each["id"] for each in records] == [2, 3, 4]


def test_a_folder_whose_target_changed_is_not_resumed(cli, tmp_path, monkeypatch):
    table = pd.DataFrame({"a": range(40), "y": ["no"] * 20 + ["yes"] * 20})
    (folder := tmp_path / "d").mkdir()
    table.to_parquet(folder / "0.parquet")
    line = ("explain", folder, "--rows", "all", "-o", tmp_path / "o.jsonl")
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "finish", lambda *_: signal.raise_signal(signal.SIGINT))
        assert cli(*line).code == 130
    table.assign(y=table.y[::-1].to_numpy()).to_parquet(folder / "0.parquet")
    outcome = cli(*line, "--resume")
    assert (outcome.code, "differs in the data" in outcome.err) == (2, True)
